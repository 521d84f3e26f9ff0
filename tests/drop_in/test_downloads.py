"""Where vocabularies come from. A server on loopback stands in for their publisher."""

import hashlib
import os
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
import tiktoken.load

from interpreters import output_of, run_python, start_python
from tokenwerk import get_encoding, get_tokenizer, load, registry
from tokenwerk._files import downloads, storage, vocabularies

NAME, FILE = "p50k_base", "p50k_base.tiktoken"
HELLO = [31373, 995]


class Publisher(BaseHTTPRequestHandler):
    """Answers with each of `server.faults` in turn, and then with the file."""

    def do_GET(self):
        self.server.requests += 1
        self.server.gate()
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault == "silent":
            return self.server.closing.wait()
        if fault == "hung up":
            return None
        if fault == "endless error":
            return self.trickle(b"HTTP/1.0 503 Busy\r\nRetry-After: 3600\r\n\r\n")
        if fault in ("slow head", "slow body"):
            return self.trickle(b"HTTP/1.0 200 OK\r\n" + (b"Server: " if fault == "slow head" else b"\r\n"))
        data = b"<html>Sign in to this network</html>" if fault == "other" else self.server.data
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:1000] if fault in ("cut", "stalled") else data)
        if fault == "stalled":
            self.server.closing.wait()

    def trickle(self, start):
        self.wfile.write(start)
        while not self.server.closing.wait(0.05):
            self.wfile.write(b"a")

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(vocab_dir, tmp_path, monkeypatch):
    """The publisher, for a machine with an empty cache in `tmp_path / "cache"` and no other copies."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.data, server.faults, server.requests = (vocab_dir / FILE).read_bytes(), [], 0
        server.gate, server.closing = lambda: None, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.cached = tmp_path / "cache" / hashlib.sha1((server.url + FILE).encode()).hexdigest()
        monkeypatch.delenv("TOKENWERK_VOCAB_DIR")
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
        server.sha256 = hashlib.sha256(server.data).hexdigest()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(vocabularies, "PUBLISHER", server.url)
        monkeypatch.setattr(downloads, "PAUSES", (0, 0))
        monkeypatch.setattr(registry, "ENCODINGS", {})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def load_afresh(name=NAME):
    registry.ENCODINGS.clear()
    return get_encoding(name).encode("hello world")


def test_a_vocabulary_is_downloaded_once_into_a_cache_that_tiktoken_reads(server):
    assert load_afresh() == load_afresh("p50k_edit") == HELLO
    assert tiktoken.load.read_file_cached(server.url + FILE) == server.data
    assert server.requests == 1
    assert list(server.cached.parent.iterdir()) == [server.cached]


def test_what_tiktoken_has_cached_is_used(server):
    tiktoken.load.read_file_cached(server.url + FILE)
    assert load_afresh() == HELLO
    assert load.read_file_cached(server.url + FILE, server.sha256) == server.data
    assert server.requests == 1


@pytest.mark.posix
def test_without_a_hash_the_shared_cache_is_neither_read_nor_written(server, tmp_path):
    server.cached.parent.mkdir()
    server.cached.write_bytes(b"eA== 0\n")
    assert [len(load.load_tiktoken_bpe(server.url + FILE)) for _ in range(2)] == [50280, 50280]
    assert (server.requests, server.cached.read_bytes()) == (1, b"eA== 0\n")
    assert (tmp_path / "home/tokenwerk/downloads").stat().st_mode & 0o777 == 0o700


def test_a_private_cache_that_others_can_write_is_not_used(server, tmp_path):
    load.read_file_cached(server.url + FILE)
    (tmp_path / "home/tokenwerk/downloads").chmod(0o777)
    (tmp_path / "home/tokenwerk/downloads" / server.cached.name).write_bytes(b"eA== 0\n")
    assert load.read_file_cached(server.url + FILE) == server.data


def test_a_download_that_does_not_parse_is_not_kept(server, tmp_path):
    server.faults = ["other"]
    with pytest.raises(ValueError, match="HTML"):
        load.load_tiktoken_bpe(server.url + FILE)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_an_error_page_that_was_kept_unparsed_is_replaced(server):
    server.faults = ["other"]
    assert load.read_file_cached(server.url + FILE).startswith(b"<html>")
    assert [len(load.load_tiktoken_bpe(server.url + FILE)) for _ in range(2)] == [50280, 50280]
    assert server.requests == 2


@pytest.mark.posix
def test_a_pipe_in_the_shared_cache_blocks_nothing(server):
    server.cached.parent.mkdir()
    os.mkfifo(server.cached)
    code = """
        import signal, sys, tokenwerk.load
        signal.alarm(60)
        print(*(len(tokenwerk.load.load_tiktoken_bpe(sys.argv[1], sha256)) for sha256 in (None, sys.argv[2])))
    """
    assert run_python(code, server.url + FILE, server.sha256) == "50280 50280"


def test_the_offline_option_covers_openais_vocabularies(server):
    with pytest.raises(FileNotFoundError, match="offline=True forbids"):
        get_tokenizer(NAME, offline=True)
    assert server.requests == 0
    vocabularies.fetch(NAME)
    assert get_tokenizer(NAME, offline=True).encode("hello world") == HELLO


def test_the_cache_folder_is_chosen_as_in_tiktoken(server, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("DATA_GYM_CACHE_DIR", str(tmp_path / "gym"))
    for folder, variable in [("cache", "TIKTOKEN_CACHE_DIR"), ("gym", "DATA_GYM_CACHE_DIR"), ("data-gym-cache", "")]:
        load.read_file_cached(server.url + FILE, server.sha256)
        assert (tmp_path / folder / server.cached.name).exists()
        monkeypatch.delenv(variable, raising=False)


def test_an_empty_variable_turns_the_cache_off(server, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    assert load_afresh() == load_afresh() == HELLO
    assert server.requests == 2


def test_only_a_chosen_cache_must_be_writable(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "cache").touch()
    (tmp_path / "data-gym-cache").touch()
    with pytest.raises(OSError, match="cache"):
        load_afresh()
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.delenv("DATA_GYM_CACHE_DIR", raising=False)
    assert load_afresh() == HELLO


def test_a_damaged_copy_in_the_cache_is_replaced(server):
    server.cached.parent.mkdir()
    server.cached.write_bytes(server.data[: server.data.index(b"\n", 9000) + 1])
    assert load_afresh() == HELLO
    assert server.cached.read_bytes() == server.data


@pytest.mark.parametrize("fault", [503, 429, 408, "cut", "stalled", "silent", "hung up"])
def test_a_passing_fault_is_retried(server, fault, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUTS", (3, 1))
    server.faults = [fault]
    assert load_afresh() == HELLO
    assert server.requests == 2


@pytest.mark.parametrize("status, attempts", [(503, 3), (404, 1), (403, 1)])
def test_a_lasting_fault_is_given_up_on(server, status, attempts):
    server.faults = [status] * 9
    with pytest.raises(requests.HTTPError, match=f"status {status}"):
        load_afresh()
    assert server.requests == attempts


@pytest.mark.parametrize(
    "faults, error",
    [
        (["cut", "cut", "cut"], requests.exceptions.ChunkedEncodingError),
        ([503, "hung up", "cut"], requests.exceptions.ChunkedEncodingError),
        (["cut", 503, 503], requests.HTTPError),
        ([503, "cut", "hung up"], requests.ConnectionError),
        (["cut", 503, "silent"], requests.ReadTimeout),
    ],
)
def test_faults_of_all_kinds_share_three_tries_and_the_last_is_raised(server, faults, error, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUTS", (3, 1))
    server.faults = list(faults)
    with pytest.raises(error):
        load.read_file(server.url + FILE)
    assert server.requests == 3
    server.faults = faults[:2]
    assert load.read_file(server.url + FILE) == server.data


@pytest.mark.parametrize("fault", [503, "hung up", "cut"])
def test_each_further_try_follows_a_pause(server, fault, monkeypatch):
    monkeypatch.setattr(downloads, "PAUSES", (0.1, 0.3))
    times = []
    server.faults, server.gate = [fault, fault], lambda: times.append(time.monotonic())
    assert load_afresh() == HELLO
    assert times[1] - times[0] >= 0.1 and times[2] - times[1] >= 0.3


def test_an_error_page_is_neither_read_nor_waited_for(server, monkeypatch):
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "20")
    server.faults = ["endless error"]
    assert load_afresh() == HELLO


def test_a_host_that_stays_silent_is_not_waited_for_again(server, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUTS", (3, 0.5))
    monkeypatch.setattr(downloads, "PATIENCE", 0.25)
    server.faults = ["silent"]
    with pytest.raises(requests.Timeout):
        load_afresh()


@pytest.mark.parametrize("fault", ["slow head", "slow body"])
def test_a_trickle_ends_at_the_deadline(server, fault, monkeypatch):
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "0.5")
    server.faults = [fault]
    with pytest.raises(requests.Timeout, match=r"limit of 0\.5 seconds; raise it with TOKENWERK_DOWNLOAD_SECONDS"):
        load_afresh()
    assert not server.cached.exists()
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", "inf")
    assert load_afresh() == HELLO


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "5 min"])
def test_a_deadline_that_is_no_time_is_refused(seconds, monkeypatch):
    monkeypatch.setenv("TOKENWERK_DOWNLOAD_SECONDS", seconds)
    with pytest.raises(ValueError, match="must be a number of seconds"):
        load_afresh()


def test_a_download_with_the_wrong_hash_is_neither_used_nor_kept(server):
    server.faults = ["other", "other"]
    with pytest.raises(ValueError, match="Hash mismatch"):
        load_afresh()
    with pytest.raises(ValueError, match="Hash mismatch"):
        load.read_file_cached(server.url + FILE, hashlib.sha256(server.data).hexdigest())
    assert not server.cached.exists()


def test_a_download_over_the_limit_is_stopped(monkeypatch):
    monkeypatch.setattr(storage, "FILE_BYTES", 500_000)
    with pytest.raises(ValueError, match="over the limit"):
        load_afresh()


def test_without_a_network_the_error_names_the_ways_out(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setattr(vocabularies, "PUBLISHER", f"http://127.0.0.1:{unanswered.getsockname()[1]}/")
        with pytest.raises(requests.ConnectionError) as raised:
            load_afresh()
    for way_out in ("tokenwerk fetch", "TOKENWERK_VOCAB_DIR", "TIKTOKEN_CACHE_DIR", "gpt2"):
        assert way_out in str(raised.value)


def test_offline_only_the_built_in_vocabulary_loads(server, monkeypatch):
    monkeypatch.setenv("TOKENWERK_OFFLINE", "1")
    assert vocabularies.on_disk() == ["gpt2", "r50k_base"]
    assert load_afresh("gpt2") == load_afresh("r50k_base") == HELLO
    with pytest.raises(OSError, match="TOKENWERK_OFFLINE"):
        load_afresh()
    with pytest.raises(OSError, match="TOKENWERK_OFFLINE"):
        load.read_file(server.url + FILE)
    assert server.requests == 0


def test_a_fetched_folder_works_offline(server, tmp_path, monkeypatch):
    assert vocabularies.fetch(NAME, tmp_path / "folder") == str(tmp_path / "folder" / FILE)
    monkeypatch.setenv("TOKENWERK_VOCAB_DIR", str(tmp_path / "folder"))
    monkeypatch.setenv("TOKENWERK_OFFLINE", "1")
    assert load_afresh() == HELLO
    assert vocabularies.on_disk() == ["gpt2", "r50k_base", "p50k_base", "p50k_edit"]


def test_a_vocabulary_in_the_package_needs_no_download(server, vocab_dir, monkeypatch):
    monkeypatch.setattr(vocabularies, "PACKAGE_FOLDER", str(vocab_dir))
    assert load_afresh() == HELLO
    assert server.requests == 0


def test_a_changed_file_in_the_users_folder_is_reported_and_fetch_mends_it(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENWERK_VOCAB_DIR", str(tmp_path))
    (tmp_path / FILE).write_bytes(server.data.replace(b"\n", b"\r\n"))
    with pytest.raises(ValueError, match=f"{FILE}.*CRLF"):
        load_afresh()
    vocabularies.fetch(NAME, tmp_path)
    assert load_afresh() == HELLO


def test_threads_that_ask_at_once_share_one_download_and_one_encoding(server):
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(get_encoding, [NAME] * 16))) == 1
    assert server.requests == 1


def test_a_stuck_download_does_not_hold_up_another_encoding(server):
    asked, released = threading.Event(), threading.Event()
    server.gate = lambda: (asked.set(), released.wait(60))
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(get_encoding, NAME)
        assert asked.wait(60)
        assert get_encoding("gpt2").encode("hello world") == HELLO
        assert not stuck.done()
        released.set()


def test_processes_that_download_at_once_all_succeed(server):
    server.gate = threading.Barrier(4, timeout=60).wait
    code = """
        import sys, tokenwerk
        tokenwerk._files.vocabularies.PUBLISHER = sys.argv[1]
        tokenwerk._files.downloads.TIMEOUTS = (60, 60)
        print(tokenwerk.get_encoding("p50k_base").encode("hello world"))
    """
    processes = [start_python(code, server.url) for _ in range(4)]
    assert list(map(output_of, processes)) == [str(HELLO)] * 4
    assert list(server.cached.parent.iterdir()) == [server.cached]
    assert server.cached.read_bytes() == server.data


@pytest.mark.posix
def test_a_child_forked_during_a_download_loads_the_encoding_itself(server):
    code = """
        import os, signal, sys, threading, tokenwerk
        tokenwerk._files.vocabularies.PUBLISHER = sys.argv[1]
        download, begun = tokenwerk._files.downloads.download, threading.Event()
        tokenwerk._files.downloads.download = lambda url: (begun.set(), threading.Event().wait())
        threading.Thread(target=tokenwerk.get_encoding, args=["p50k_base"], daemon=True).start()
        begun.wait()
        if os.fork() == 0:
            signal.alarm(60)
            tokenwerk._files.downloads.download = download
            print(tokenwerk.get_encoding("p50k_base").encode("hello world"), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code, server.url) == str(HELLO)
