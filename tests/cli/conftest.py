"""Runs `tokenwerk` as a process: into pipes, on a terminal, or as a server."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
import tiktoken

COMMAND = [sys.executable, "-m", "tokenwerk"]
TIMEOUT = 120


class Result(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


@pytest.fixture(scope="session")
def environment(vocab_dir, tmp_path_factory):
    inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name and name != "COLUMNS"}
    inherited.pop("PYTHONUNBUFFERED", None)
    # Compiling the imports anew in each process would take most of these tests' time.
    if inherited.pop("PYTHONDONTWRITEBYTECODE", None):
        inherited["PYTHONPYCACHEPREFIX"] = str(tmp_path_factory.mktemp("bytecode"))
    return inherited | {"TERM": "xterm-256color"}


@pytest.fixture(scope="session")
def run_warm(environment, tmp_path_factory):
    """`run_warm(folder, arguments, stdin)`: the status, output and error output of a process from warm_start.py."""
    streams = tmp_path_factory.mktemp("streams")
    command = [sys.executable, Path(__file__).with_name("warm_start.py")]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:

        def run(folder, arguments, stdin):
            for number, content in enumerate([stdin, b"", b""]):
                (streams / str(number)).write_bytes(content)
            print(json.dumps([str(folder), str(streams), *arguments]), file=parent.stdin, flush=True)
            return int(parent.stdout.readline()), (streams / "1").read_bytes(), (streams / "2").read_bytes()

        yield run


def _words(arguments):
    return [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in arguments]


class Program:
    def __init__(self, environment, folder, run_warm=None):
        self._run_warm = run_warm
        self.environment = environment
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def start(self, *arguments, env=None, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        words = _words(arguments)
        return subprocess.Popen([*COMMAND, *words], cwd=self.folder, env=self.environment | (env or {}), **options)

    def __call__(self, *arguments, stdin="", status=0, **options):
        """A run with its own environment or streams starts a new interpreter, as the manual's examples all do."""
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        if options:
            with self.start(*arguments, **options) as process:
                data, err = process.communicate(stdin, TIMEOUT)
            ended = process.returncode
        else:
            ended, data, err = self._run_warm(self.folder, _words(arguments), stdin)
        assert ended == status, err.decode()
        return Result(ended, data, err.decode())

    def error(self, *arguments, **options):
        """The message of a run that must fail as every failure must: with status 2, in one or two lines."""
        message = self(*arguments, status=2, **options).err
        assert message.startswith("error: ") and not message.startswith("error: Unexpected"), message
        assert len(message.splitlines()) <= 2, message
        return message

    def on_terminal(self, *arguments, status=0, **options):
        """All that a terminal receives, with its own CRLF read as LF."""
        ours, theirs = pty.openpty()
        with self.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, **options) as process:
            os.close(theirs)
            received = b""
            with suppress(OSError):
                while block := os.read(ours, 65536):
                    received += block
        os.close(ours)
        assert process.returncode == status, received.decode()
        return received.decode().replace("\r\n", "\n")

    @contextmanager
    def viewer(self, *arguments, **options):
        """Gives what `view --json` prints, and checks at the end that Ctrl-C stops it with nothing logged."""
        with self.start("view", "--json", "--port", 0, *arguments, **options) as process:
            try:
                yield json.loads(process.stdout.readline() or pytest.fail(process.stderr.read().decode()))
                process.send_signal(signal.SIGINT)
                assert process.communicate(timeout=TIMEOUT) == (b"", b"")
                assert process.returncode == 0
            finally:
                process.kill()


@pytest.fixture
def cli(environment, tmp_path, run_warm):
    return Program(environment, tmp_path, run_warm)


@pytest.fixture(scope="session")
def viewer_url(environment, tmp_path_factory):
    program = Program(environment, tmp_path_factory.mktemp("viewer"))
    with program.viewer("-t", "o200k_base", "-t", "cl100k_base", "-t", "google-bert/bert-base-uncased") as started:
        yield started["url"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or pytest.skip("needs Chromium, as the command `chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def reference(vocab_dir):
    """`reference(text, encoding)`: tiktoken's IDs."""
    return lambda text, encoding="o200k_base": tiktoken.get_encoding(encoding).encode_ordinary(text)
