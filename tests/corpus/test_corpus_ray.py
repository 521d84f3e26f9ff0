"""Ray's workers write the same bytes as local threads."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import END, TEMPLATE, chat_lines, chats, contents, json_lines, run_python, save, texts
from published_templates import write_tokenizer
from tokenwerk import get_tokenizer
from tokenwerk.corpus import pack, read

CLUSTER = """
import ray, sys
settings = {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
context = ray.init("local", num_cpus=2, object_store_memory=100 << 20, **settings)
print(context.address_info["address"], flush=True)
sys.stdin.read()
"""
DRIVER = """
import json, sys, tokenwerk.corpus
tokenwerk.corpus.pack(*sys.argv[1:4], **json.loads(sys.argv[4]))
"""
# Loaded by each process of the cluster. The first worker to put a second shard's file in place is killed instead.
SABOTEUR = """
import os, signal, sys
def kill_once(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("-0001.offsets.npy"):
        try:
            os.mkdir(os.path.dirname(arguments[1]) + ".killed")
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)
if any("default_worker" in word for word in sys.orig_argv):
    sys.addaudithook(kill_once)
"""


@pytest.fixture(scope="module")
def environment():
    """Settings under which Ray speaks to nothing beyond loopback."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        # Without this file, Ray asks the clouds' metadata services where it runs, even with usage statistics off.
        save(Path(home, "ray_bootstrap_config.yaml"), "{}")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        yield {**inherited, **loopback, "HOME": home, "RAY_TMPDIR": home}


@pytest.fixture(scope="module")
def address(environment):
    """A cluster whose workers have no vocabulary and may not download one."""
    home = environment["HOME"]
    save(Path(home, "site/sitecustomize.py"), SABOTEUR)
    path = os.pathsep.join(filter(None, [f"{home}/site", environment.get("PYTHONPATH")]))
    bare = {"TOKENWERK_OFFLINE": "1", "TOKENWERK_VOCAB_DIR": home, "TIKTOKEN_CACHE_DIR": home, "PYTHONPATH": path}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env={**environment, **bare}, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:"), Path(home, "ray/session_latest/logs/raylet.err").read_text()
        yield address
        cluster.communicate(timeout=60)


def test_a_run_that_loses_a_worker_gives_the_bytes_of_a_local_run(tmp_path, environment, address):
    save(tmp_path / "in/a.jsonl", json_lines(texts(2000)) + b"bad\n")
    save(tmp_path / "in/b.jsonl.gz", gzip.compress(json_lines(texts(2000, seed=1))))
    save(tmp_path / "in/c.txt", "some text")
    pq.write_table(pa.table({"text": texts(2000, seed=2)}), tmp_path / "in/d.parquet", row_group_size=500)
    options = {"shard_bytes": 100_000, "skip_bad": True, "eos": 100257}
    arguments = tmp_path / "in", tmp_path / "ray", "cl100k_base", json.dumps({**options, "ray": address})
    result = run_python(DRIVER, *arguments, env=environment)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "ray.killed").exists()
    assert contents(tmp_path / "ray") == contents(
        pack(tmp_path / "in", tmp_path / "here", "cl100k_base", **options).folder
    )


def test_chats_from_workers_have_the_bytes_of_a_local_run(tmp_path, environment, address):
    folder = tmp_path / "model"
    folder.mkdir()
    write_tokenizer(folder, "{{ bos_token }}{{ strftime_now('%Y') }}{{ mood }}" + TEMPLATE.replace(END, "</s>"))
    save(tmp_path / "in/a.jsonl", chat_lines(chats(200)) + b"{}\n")
    pq.write_table(pa.table({"messages": chats(200, seed=1)}), tmp_path / "in/b.parquet", row_group_size=50)
    options = {"chat": True, "chat_template_kwargs": {"mood": "calm"}, "date": "1999-01-01", "skip_bad": True}
    options["shard_bytes"] = 20_000
    arguments = tmp_path / "in", tmp_path / "ray", folder, json.dumps({**options, "ray": address})
    result = run_python(DRIVER, *arguments, env=environment)
    assert result.returncode == 0, result.stderr
    here = pack(tmp_path / "in", tmp_path / "here", folder, **options)
    assert contents(tmp_path / "ray") == contents(here.folder)
    assert len(here) == 400 and get_tokenizer(folder).decode(here[-1]).startswith("<s>1999calm")


def test_a_bad_record_on_a_worker_is_the_same_error_and_the_run_can_be_finished_locally(tmp_path, environment, address):
    path = save(tmp_path / "a.jsonl", json_lines(texts(500)) + b"bad\n" + json_lines(texts(500)))
    arguments = path, tmp_path / "out", "gpt2", json.dumps({"shard_bytes": 20_000, "ray": True})
    result = run_python(DRIVER, *arguments, env={**environment, "RAY_ADDRESS": address})
    assert f"\ntokenwerk.InputError: cannot read {str(path)!r}, line 501: " in result.stderr.split("direct cause")[-1]
    with pytest.raises(ValueError, match="unfinished"):
        read(tmp_path / "out")
    assert len(pack(path, tmp_path / "out", "gpt2", shard_bytes=20_000, skip_bad=True)) == 1000


def test_more_threads_than_any_node_has_are_refused_before_anything_is_overwritten(tmp_path, environment, address):
    path = save(tmp_path / "a.txt", "a")
    before = contents(pack(path, tmp_path / "out", "gpt2").folder)
    options = json.dumps({"ray": address, "threads": 3, "overwrite": True})
    result = run_python(DRIVER, path, tmp_path / "out", "gpt2", options, env=environment)
    assert "ArgumentError: threads is 3, but no node of the Ray cluster has more CPUs than 2" in result.stderr
    assert contents(tmp_path / "out") == before


def test_a_worker_with_another_version_is_refused(tmp_path, environment, address):
    newer = "import tokenwerk; tokenwerk._native.__version__ = '99.0'" + DRIVER
    arguments = save(tmp_path / "a.txt", "a"), tmp_path / "out", "gpt2", json.dumps({"ray": address})
    assert "install 99.0 on every node" in run_python(newer, *arguments, env=environment).stderr


# Ray is imported, but nothing of it is started: `ray.init` only notes what a cluster would be given.
MOCKED_DRIVER = """
import json, os, pathlib, sys, ray, tokenwerk.corpus
seen, before, cluster_mode = {}, dict(os.environ), ray._private.ray_constants.ENABLE_RAY_CLUSTER
def init(address=None, **options):
    config = pathlib.Path("~/ray_bootstrap_config.yaml").expanduser()
    changed = {name: value for name, value in os.environ.items() if before.get(name) != value}
    seen.update(address=address, options=options, changed=changed, config=str(config))
    seen["on_loopback"] = not ray._private.ray_constants.ENABLE_RAY_CLUSTER
ray.init, ray.nodes = init, lambda: [{"Alive": False, "Resources": {"CPU": 8}}, {"Alive": True, "Resources": {}}]
ray.shutdown = lambda: seen.update(config_at_the_end=os.path.exists(seen["config"]))
try:
    tokenwerk.corpus.pack(*sys.argv[1:3], "gpt2", ray=json.loads(sys.argv[3]))
except ValueError as error:
    seen["error"] = str(error)
seen["restored"] = (before, cluster_mode) == (dict(os.environ), ray._private.ray_constants.ENABLE_RAY_CLUSTER)
print(json.dumps(seen))
"""


def given_to_ray(tmp_path, ray, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment = {**inherited, "HOME": str(tmp_path), "RAY_TMPDIR": str(tmp_path), **variables}
    result = run_python(
        MOCKED_DRIVER, save(tmp_path / "a.txt", "a"), tmp_path / "out", json.dumps(ray), env=environment
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(("ray", "variables"), [(True, {}), ("local", {}), (True, {"RAY_ADDRESS": "local"})])
def test_a_cluster_that_pack_starts_is_told_to_stay_on_this_machine(tmp_path, ray, variables):
    token = save(tmp_path / ".ray/auth_token", "0" * 64)
    seen = given_to_ray(tmp_path, ray, RAY_USAGE_STATS_ENABLED="1", **variables)
    assert seen["address"] == "local"
    assert seen["options"] == {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}
    assert seen["changed"]["RAY_USAGE_STATS_ENABLED"] == seen["changed"]["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["changed"]["RAY_AUTH_TOKEN_PATH"] == str(token)
    assert seen["on_loopback"] and seen["config_at_the_end"] and seen["restored"]
    assert not Path(seen["config"]).parent.exists()
    assert "no node of the Ray cluster has a CPU" in seen["error"]


def test_a_cluster_that_runs_on_this_machine_is_joined_with_the_users_settings(tmp_path):
    save(tmp_path / "ray/ray_current_cluster", "127.0.0.1:6379")
    seen = given_to_ray(tmp_path, True, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    assert (seen["address"], seen["options"], seen["changed"]) == ("auto", {}, {})


@pytest.mark.parametrize("ray", ["ray://127.0.0.1:10001", True])
def test_a_client_address_without_rays_client_is_named(tmp_path, monkeypatch, ray):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(is_initialized=lambda: False))
    monkeypatch.setitem(sys.modules, "grpc", None)
    monkeypatch.setenv("RAY_ADDRESS", "ray://127.0.0.1:10001")
    with pytest.raises(ImportError, match=r'pip install "ray\[client\]"'):
        pack(save(tmp_path / "a.txt", "a"), tmp_path / "out", "gpt2", ray=ray)


@pytest.mark.parametrize(("module", "name", "extra"), [("ray", "a.txt", "ray"), ("pyarrow", "a.parquet", "arrow")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f'extra "{extra}", or run: pip install {module}$'):
        pack(save(tmp_path / name, "a"), tmp_path / "out", "gpt2", ray=module == "ray")
