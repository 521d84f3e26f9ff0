"""Status 1 means "over the limit", so no failure may give it."""

import errno
import io
import os
import sys

import pytest

from tokenwerk.cli import app, main

COUNT = "count", "-t", "gpt2"


def closing(descriptor):
    return {"preexec_fn": lambda: os.close(descriptor)}


def test_a_closed_standard_output_is_an_error(cli):
    assert "Standard output is closed" in cli.error(*COUNT, "hi", **closing(1))


def test_a_closed_standard_input_is_an_error_only_where_it_is_read(cli):
    assert "Standard input is closed" in cli.error(*COUNT, **closing(0))
    assert "Standard input is closed" in cli.error(*COUNT, "-f", "-", **closing(0))
    assert cli(*COUNT, "-q", "hi", **closing(0)).out == "1\n"


def test_a_closed_standard_error_changes_neither_result_nor_status(cli):
    assert cli("encode", "-t", "gpt2", "Hello", **closing(2)).out == "15496\n"
    assert cli(*COUNT, "two", "words", status=2, **closing(2)).out == ""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_error_that_cannot_be_written_still_has_its_status(cli):
    with open("/dev/full", "wb") as full, cli.start(*COUNT, "hi", stdout=full, stderr=full) as process:
        assert process.wait() == 2


@pytest.fixture
def status(monkeypatch):
    """Runs `count` in this process."""

    def run():
        monkeypatch.setattr(sys, "argv", ["tokenwerk", *COUNT, "hi"])
        monkeypatch.setattr(sys, "stderr", io.StringIO())
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    monkeypatch.setattr(sys, "stdout", io.StringIO())
    return run


# A Rust panic arrives as a `BaseException`.
@pytest.mark.parametrize("failure", [BaseException("panic"), SystemExit(1), OSError(errno.EINVAL, "Invalid")], ids=repr)
def test_any_failure_has_status_2(status, monkeypatch, failure):
    def fail(arguments):
        raise failure

    monkeypatch.setattr(app, "run", fail)
    assert status() == 2
    assert sys.stderr.getvalue().startswith("error: ")


def test_development_mode_adds_a_traceback_and_keeps_the_status(cli):
    assert "Traceback" in cli(*COUNT, "two", "words", status=2, env={"PYTHONDEVMODE": "1"}).err


@pytest.mark.parametrize(("platform", "expected"), [("win32", 141), ("linux", 2)])
def test_an_invalid_write_is_a_closed_pipe_on_windows(status, monkeypatch, platform, expected):
    class Pipe(io.StringIO):
        def write(self, text):
            monkeypatch.setattr(sys, "platform", platform)
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Pipe())
    assert status() == expected
