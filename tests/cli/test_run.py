"""`tokenwerk run`. Its work with the real transformers is tested in drop_in/test_install_transformers.py."""

import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import tokenwerk

PYTHON = sys.executable
REPORT = "import sys, tiktoken; print(tiktoken.__name__, sys.argv[1:])"


@pytest.fixture
def run(cli):
    """Always a new interpreter, since what it was given at its start matters here."""
    return lambda *words, env=None, **options: cli("run", "--", *words, env=env, **options)


@pytest.fixture
def plain(cli):
    """The same command without tokenwerk."""

    def plain(*words, env=None):
        environment = cli.environment | (env or {})
        return subprocess.run(words, cwd=cli.folder, env=environment, capture_output=True, text=True, check=True)

    return plain


def executable(cli, name, content):
    path = cli.folder / cli.write(name, content)
    path.chmod(0o755)
    return path


def ahead(cli, variable, folder):
    return {variable: os.pathsep.join(filter(None, [str(cli.folder / folder), cli.environment.get(variable)]))}


@pytest.mark.parametrize(
    "words",
    [
        [PYTHON, "report.py"],
        [PYTHON, "-m", "report"],
        [PYTHON, "-uc", REPORT],
        [PYTHON, "-W", "ignore::ImportWarning", "-Wignore::ImportWarning", "-X", "utf8", "report.py"],
        ["report.py"],
        ["no-line.py"],
        ["console-script"],
        ["wrapper"],
        ["wrapper-without-line"],
        ["env", "-u", "HOME", "A=1", PYTHON, "report.py"],
        [PYTHON, "-m", "tokenwerk", "run", "--", "report.py"],
    ],
    ids=lambda words: " ".join(words).replace(PYTHON, "python"),
)
def test_each_kind_of_program_gets_the_swap_and_its_own_arguments(cli, run, words):
    cli.write("report.py", REPORT)
    executable(cli, "no-line.py", REPORT)
    executable(cli, "bin/console-script", f"#!{PYTHON}\n{REPORT}")
    executable(cli, "bin/wrapper", f'#!/bin/sh\n"{PYTHON}" report.py "$@"')
    executable(cli, "bin/wrapper-without-line", f'"{PYTHON}" report.py "$@"')
    arguments = ["-I", "--help", "--", "", "a b", "*", "--version"]
    result = run(*words, *arguments, env=ahead(cli, "PATH", "bin"))
    assert (result.out, result.err) == (f"tokenwerk {arguments}\n", "")


def test_the_separator_may_be_left_out(cli):
    assert cli("run", cli.write("report.py", REPORT), "-h", "--", "x", env={}).out == "tokenwerk ['-h', '--', 'x']\n"


def test_a_script_that_names_its_interpreter_gets_that_one(cli, run):
    executable(cli, "script.py", "#!/bin/sh\necho shell")
    assert run("script.py").out == "shell\n"


def test_workers_and_subprocesses_get_the_swap(cli, run):
    program = f"""
import multiprocessing, subprocess, sys

def name():
    import tiktoken
    return tiktoken.__name__

if __name__ == "__main__":
    for method in "spawn", "forkserver", "fork":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(name), flush=True)
    subprocess.run([sys.executable, "-c", {REPORT!r}])
    print("tokenwerk" in sys.modules)
"""
    assert run(cli.write("program.py", program)).out == "tokenwerk\n" * 3 + "tokenwerk []\nFalse\n"


@pytest.mark.parametrize("path", ["", "first::last"])
def test_a_program_that_wants_neither_library_sees_the_same_modules_and_path(cli, run, plain, path):
    code = """
import sys
print(sorted(sys.modules), sys.path)
import importlib.metadata, importlib.util
importlib.invalidate_caches()
print(importlib.metadata.version("pytest"), len(importlib.metadata.entry_points(group="console_scripts")))
print(importlib.util.find_spec("transformers").origin, importlib.util.find_spec("tiktoken") is not None)
print(sorted(sys.modules))
"""
    # The command itself must still find the tokenwerk under test.
    launch = f"import sys; sys.path.insert(0, {str(Path(tokenwerk.__file__).parents[1])!r}); import tokenwerk.cli as c"
    words, env = [PYTHON, cli.write("program.py", code)], {"PYTHONPATH": path}
    ours, theirs = plain(PYTHON, "-c", f"{launch}; c.main()", "run", "--", *words, env=env), plain(*words, env=env)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, "")


def test_a_nested_run_adds_nothing_to_the_environment(run):
    assert run(PYTHON, "-m", "tokenwerk", "run", "--", "env").out == run("env").out


def test_only_pythonpath_changes_in_the_environment(run, plain):
    env = {"LANG": "C", "LC_ALL": "", "LC_CTYPE": "C" if sys.platform == "linux" else "UTF-8"}
    changed = set(run("env", env=env).out.splitlines()) ^ set(plain("env", env=env).stdout.splitlines())
    assert {line.partition("=")[0] for line in changed} == {"PYTHONPATH"}


@pytest.mark.parametrize(
    "first",
    [
        "import tiktoken",
        "from tiktoken.core import Encoding",
        "from tiktoken_ext.openai_public import gpt2; assert type(gpt2).__module__ == 'tokenwerk.registry'",
        "assert importlib.metadata.version('tiktoken') == '0.14.0'",
        "assert importlib.util.find_spec('tiktoken.load')",
        "spec = importlib.util.find_spec('tiktoken'); spec.loader.exec_module(importlib.util.module_from_spec(spec))",
        "import tokenwerk; tokenwerk.install()",
        "list(ThreadPoolExecutor().map(__import__, ['tiktoken', 'tiktoken_ext', 'tokenwerk', 'tiktoken.core'] * 2))",
    ],
)
def test_tiktoken_is_swapped_however_it_is_first_wanted(cli, run, first):
    cli.write("tiktoken-0.5.0.dist-info/METADATA", "Name: tiktoken\nVersion: 0.5.0\n")
    code = f"""
import importlib.metadata, importlib.util
from concurrent.futures import ThreadPoolExecutor
{first}
import tiktoken.load, tokenwerk
assert tiktoken is tokenwerk and tiktoken.load is tokenwerk.load and tokenwerk.__spec__.name == "tokenwerk"
print(tiktoken.get_encoding("gpt2").encode("hello"), importlib.metadata.version("tiktoken"))
"""
    result = run(PYTHON, "-c", code)
    assert (result.out, result.err) == ("[31373] 0.14.0\n", "")


@pytest.mark.parametrize("content", ["print('own')", "1 / 0", "import absent", "def"])
def test_the_programs_own_customizations_run_and_fail_as_before(cli, plain, content):
    # Virtual environments turn usercustomize off.
    python = sys._base_executable
    cli.write("site/sitecustomize.py", content)
    cli.write("site/usercustomize.py", "print('user'); raise KeyError(1)")
    code = "import sys; print(sys.modules.get('sitecustomize'), sys.path)"
    env = ahead(cli, "PYTHONPATH", "site")
    theirs, launcher = plain(python, "-c", code, env=env), plain(PYTHON, "-c", "", env=env)
    ours = plain(PYTHON, "-u", "-m", "tokenwerk", "run", "--", python, "-c", code, env=env)
    assert "user" in theirs.stdout and "KeyError" in theirs.stderr
    # The command is a Python program too, so it runs them for itself first.
    assert (ours.stdout, ours.stderr) == (launcher.stdout + theirs.stdout, launcher.stderr + theirs.stderr)


@pytest.fixture
def bare(tmp_path):
    """The Python of an environment with no packages, and the folder for them."""
    venv.create(tmp_path / "bare", symlinks=True)
    (packages,) = (tmp_path / "bare").glob("lib/*/site-packages")
    return tmp_path / "bare" / "bin" / "python", packages


def startup_only(run):
    """The PYTHONPATH of a run that inherits none."""
    return run("sh", "-c", 'printf %s "$PYTHONPATH"').out.split(os.pathsep)[0]


def test_an_environment_without_tokenwerk_borrows_the_commands_own(cli, run, plain, bare):
    python, packages = bare
    (packages / "sitecustomize.py").write_text("import tiktoken; print(tiktoken.__file__)")
    cli.write("tokenwerk/README.md", "A folder of this name is no package.")
    code = "import importlib.util, tiktoken as t; print(t.get_encoding('gpt2').encode('hello'))"
    code += "; print(importlib.util.find_spec('transformers'))"
    done = plain(python, "-c", code, env={"PYTHONPATH": startup_only(run)})
    assert (done.stdout, done.stderr) == (f"{tokenwerk.__file__}\n[31373]\nNone\n", "")


def test_a_python_that_cannot_have_tokenwerk_says_so_and_keeps_the_originals(cli, run, plain, bare):
    python, packages = bare
    # With no extension beside it, the folder is to this Python what the real one is to another version.
    env = {"PYTHONPATH": str(shutil.copytree(startup_only(run), cli.folder / "a" / "b" / "startup"))}
    assert plain(python, "-c", "import json", env=env).stderr == ""
    for library in "tiktoken", "transformers":
        (packages / f"{library}.py").write_text("print('original')")
        done = plain(python, "-c", f"import {library}", env=env)
        assert done.stdout == "original\n" and done.stderr.count("\n") == 1
        assert f"leaves {library} as it is in {python}. That Python has no tokenwerk" in done.stderr


def test_a_tiktoken_that_was_imported_even_earlier_is_reported(run, plain, bare):
    python, packages = bare
    (packages / "tiktoken.py").write_text("")
    (packages / "early.pth").write_text("import tiktoken")
    done = plain(python, "-c", REPORT, env={"PYTHONPATH": startup_only(run)})
    assert done.stdout == "tiktoken []\n" and "leaves tiktoken as it is" in done.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "no program"),
        ([PYTHON, "-I", "x.py"], "-I makes Python ignore PYTHONPATH"),
        (["python3.13", "-uE", "x.py"], "-E makes"),
        (["python", "-W", "error", "--check-hash-based-pycs", "never", "-Sc", "1"], "-S makes Python skip"),
        (["env", "A=1", "python", "-I"], "-I makes"),
        (["env", "-i", "python"], "env -i removes"),
        (["env", "-u", "PYTHONPATH", "python"], "env -u PYTHONPATH removes"),
        (["env", "PYTHONPATH=src", "python"], "env replaces PYTHONPATH"),
        (["./direct"], "first line of ./direct"),
        (["indirect.py"], "-I makes"),
    ],
    ids=str,
)
def test_a_command_that_would_lose_the_swap_is_refused(cli, words, expected):
    executable(cli, "direct", f"#!{PYTHON} -sE\n")
    executable(cli, "indirect.py", "#!/usr/bin/env -S python3 -I\n")
    assert expected in cli.error("run", "--", *words)


@pytest.mark.parametrize(
    ("program", "status", "expected"),
    [
        ("absent", 127, "absent: there is no such program"),
        ("absent.py", 127, "no such program"),
        ("", 127, "no such program"),
        ("./orphan", 127, "needs /absent/python"),
        ("./crlf", 127, "Windows line ends"),
        ("-m", 127, "Put python before"),
        ("A=1", 127, "Set variables before"),
        ("python app.py", 127, "Leave out the quotes"),
        ("./notes", 126, "Permission denied"),
        ("./", 126, "cannot be run"),
        ("./binary", 126, "Exec format error"),
    ],
)
def test_a_program_that_cannot_start_gives_a_shells_status(cli, program, status, expected):
    cli.write("notes", "text")
    executable(cli, "orphan", "#!/absent/python\n")
    executable(cli, "crlf", "#!/bin/sh\r\n")
    executable(cli, "binary", b"\0\1\2")
    assert expected in cli("run", "--", program, status=status).err


def test_the_streams_and_the_status_are_the_programs(run):
    reading, writing = os.pipe()
    code = f"import os, sys; os.write({writing}, b'extra'); print(input()); print('e', file=sys.stderr); sys.exit(37)"
    result = run(PYTHON, "-c", code, stdin="in", status=37, pass_fds=[writing])
    os.close(writing)
    with open(reading) as extra:
        assert (result.out, result.err, extra.read()) == ("in\n", "e\n", "extra")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1", "SIGPIPE", "SIGXFSZ"])
def test_a_signal_ends_the_program_as_it_would_have(cli, name):
    number = getattr(signal, name)
    with cli.start("run", "--", "sh", "-c", "ulimit -c 0; echo $$; exec cat") as process:
        assert int(process.stdout.readline()) == process.pid
        process.send_signal(number)
        assert process.wait(60) == -number


def test_a_signal_that_was_ignored_stays_so(plain):
    inner = "kill -HUP $$; kill -INT $$; echo alive"
    assert plain("sh", "-c", f"trap '' HUP INT; '{PYTHON}' -m tokenwerk run -- sh -c '{inner}'").stdout == "alive\n"


def test_where_there_is_no_exec_the_command_outlasts_ctrl_c_and_gives_the_programs_status(cli):
    program = "import time\ntry: print(flush=True); time.sleep(60)\nexcept KeyboardInterrupt: raise SystemExit(7)"
    code = f"""
import os, sys
from tokenwerk.cli.launching import _wait_for
sys.exit(_wait_for([sys.executable, "-c", {program!r}], dict(os.environ)))
"""
    options = {"env": cli.environment, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([PYTHON, "-c", code], **options) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 7
