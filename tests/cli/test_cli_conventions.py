"""What holds for all commands: help, errors, pipes and the terminal."""

import os
import re
import signal
import subprocess
import sys

import pytest

import tokenwerk

COMMANDS = "encode decode show view count compare truncate chunk cost report fetch convert train pack export run"
HOSTILE = "a\x1b]0;title\x07b\x1b[2Jc\x9b31md\re\u202ef\x00g\x7f"


def test_the_help_lists_every_command(cli):
    assert re.findall(r"^  ([a-z]+)  ", cli().out, re.MULTILINE) == COMMANDS.split()


@pytest.mark.parametrize("command", COMMANDS.split())
def test_each_help_has_an_example_and_offers_json(cli, command):
    text = cli(command, "--help").out
    assert re.search(rf"Examples?:\s+tokenwerk {command} ", text)
    # `run` has no result of its own to print.
    assert ("--json" in text) == (command != "run")


def test_the_version_is_the_librarys(cli):
    assert cli("--version").out == f"tokenwerk {tokenwerk.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--bogus"], "No such option"),
        (["cuont"], "Did you mean 'count'"),
        (["count", "--stat", "x"], "--stats"),
        (["count", "x", "-t"], "requires an argument"),
        (["count", "x", "-t", "o200k"], "o200k_base"),
        (["truncate", "x"], "--max-tokens"),
        (["train", "-o", "out.json", "-n", 10**30], "--vocab-size cannot be"),
        (["count", "two", "words"], "quotes"),
        (["count", "-f", "missing.txt"], "missing.txt: there is no such file"),
        (["count", b"caf\xe9"], "--encoding"),
    ],
)
def test_a_mistake_is_named_in_at_most_two_lines(cli, arguments, expected):
    assert expected in cli.error(*arguments)


def test_a_missing_vocabulary_names_the_ways_out(cli, tmp_path):
    nothing = {"TOKENWERK_VOCAB_DIR": str(tmp_path), "TIKTOKEN_CACHE_DIR": str(tmp_path), "TOKENWERK_OFFLINE": "1"}
    message = cli.error("count", "x", env=nothing)
    assert "tokenwerk fetch" in message and "gpt2" in message


def test_the_tokenizer_comes_from_the_option_then_from_the_environment(cli):
    env = {"TOKENWERK_TOKENIZER": "gpt2"}
    assert cli("count", "Hi", env=env).out == "1 token (gpt2)\n"
    assert cli("count", "Hi", "-t", "gpt-4", env=env).out == "1 token (cl100k_base)\n"


@pytest.mark.parametrize(
    "arguments",
    [["show"], ["show", "--steps"], ["show", "--json"], ["truncate", "--max", 99], ["chunk", "--max", 99]],
    ids=str,
)
def test_control_characters_never_reach_the_terminal(cli, arguments):
    shown = cli.on_terminal(*arguments, "-f", cli.write("hostile.txt", HOSTILE))
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert without_colours.replace("\n", "").isprintable()
    assert r"\u202e" in without_colours


def test_decoded_text_and_file_names_are_escaped_too(cli, reference):
    expected = r"a\x1b]0;title\x07b\x1b[2Jc\u009b31md\re\u202ef\x00g\x7f"
    assert cli.on_terminal("decode", "-q", *reference(HOSTILE)) == expected + "\n"
    name = cli.write("a\x1b[2J\n[bold].txt", "Hi")
    assert cli.on_terminal("count", "-f", name) == "1 token in a\\x1b[2J\\n[bold].txt (o200k_base)\n"
    assert r"a\x1b[2J\n[bold].txt" in cli("compare", "-f", name, cli.write("b.txt", "Hi")).out
    assert "\x1b" not in cli.error("count", "-f", "\x1b[2J")


def test_a_terminal_is_not_waited_on_for_input(cli):
    assert "There is no input" in cli.on_terminal("count", status=2)


@pytest.mark.parametrize("arguments", [["count"], ["show"], ["truncate", "--max", 10**6], ["compare"]], ids=str)
def test_a_closed_pipe_ends_a_command_silently(cli, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    assert cli(*arguments, stdin="some words " * 5000, stdout=writing, status=141).err == ""
    os.close(writing)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error(cli):
    with open("/dev/full", "wb") as full:
        assert "No space left" in cli.error("count", "Hi", stdout=full)


def test_ctrl_c_leaves_no_traceback(cli):
    with cli.start("count", "--stats") as process:
        # This is more than a pipe holds, so the command is reading when the write returns.
        process.stdin.write(b"word " * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
        assert process.returncode == 130


def test_output_is_utf8_in_any_locale(cli):
    assert cli("show", stdin="größer", env={"PYTHONIOENCODING": "ascii"}).out.replace("│", "").startswith("größer")


def test_a_plain_count_imports_nothing_heavy(environment):
    command = [sys.executable, "-X", "importtime", "-m", "tokenwerk", "count", "Hi"]
    report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    imported = {line.split()[-1] for line in report.splitlines()}
    assert "tokenwerk.cli" in imported
    assert not imported & {"rich", "numpy", "huggingface_hub", "requests", "jinja2", "decimal"}
