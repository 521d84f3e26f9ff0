"""Ray's workers write the same bytes as local threads."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import contents, json_lines, run_python, save, texts
from tokenwerk.corpus import pack, read

CLUSTER = """
import ray, sys
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20)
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


def test_a_bad_record_on_a_worker_is_the_same_error_and_the_run_can_be_finished_locally(tmp_path, environment, address):
    path = save(tmp_path / "a.jsonl", json_lines(texts(500)) + b"bad\n" + json_lines(texts(500)))
    arguments = path, tmp_path / "out", "gpt2", json.dumps({"shard_bytes": 20_000, "ray": True})
    result = run_python(DRIVER, *arguments, env={**environment, "RAY_ADDRESS": address})
    assert f"\nValueError: {str(path)!r}, line 501: " in result.stderr.split("direct cause")[-1]
    with pytest.raises(ValueError, match="unfinished"):
        read(tmp_path / "out")
    assert len(pack(path, tmp_path / "out", "gpt2", shard_bytes=20_000, skip_bad=True)) == 1000


@pytest.mark.parametrize(("module", "name", "extra"), [("ray", "a.txt", "ray"), ("pyarrow", "a.parquet", "arrow")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f'extra "{extra}", or run: pip install {module}$'):
        pack(save(tmp_path / name, "a"), tmp_path / "out", "gpt2", ray=module == "ray")
