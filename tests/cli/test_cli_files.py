"""Every command reads the same files, and none leaves anything out in silence."""

import gzip
import json
import lzma

import pytest

LINES = '{"score": NaN, "text": "one two"}\r{"text": "three"}\r'


@pytest.mark.parametrize(
    ("name", "data"),
    [("c4.json.gz", gzip.compress(LINES.encode())), ("a.jsonl.xz", lzma.compress(LINES.encode("utf-16")))],
    ids=["gzip", "xz"],
)
def test_every_command_finds_the_same_three_tokens(cli, name, data):
    cli.write(f"in/{name}", data)
    cli.write("in/README.md", "About")
    left_out = [{"file": "in/README.md", "reason": "it describes a folder of records"}]
    counted = cli("count", "--json", "-f", "in").json
    priced = cli("cost", "--json", "--input-price", 1, "-f", "in").json
    compared = cli("compare", "--json", "-t", "gpt2", "-t", "o200k_base", "-f", "in").json
    packed = cli("pack", "--json", "in", "-o", "out").json
    chunks = cli("chunk", "-n", 9, "-f", "in")
    assert counted["tokens"] == priced["input_tokens"] == compared["results"][1]["tokens"] == packed["tokens"] == 3
    assert [json.loads(line)["text"] for line in chunks.out.splitlines()] == ["one two", "three"]
    trained = cli("train", "--json", "in", "--merges", 1, "-o", "mine.json").json
    assert counted["left_out"] == priced["left_out"] == compared["left_out"] == trained["left_out"] == left_out
    assert packed["left_out"] == [{**left_out[0], "file": str(cli.folder / "in/README.md")}]
    assert chunks.err == "note: left out in/README.md: it describes a folder of records.\n"


def test_a_limit_is_checked_against_utf16_too(cli):
    cli.write("in/a.txt", "Hi")
    cli.write("in/b.txt", (" und" * 200).encode("utf-16"))
    assert cli("count", "-q", "-f", "in", "--max", 100, status=1).out == "201\n"
    cli.write("in/b.txt", (" und" * 200).encode("utf-16-le"))
    message = cli.error("count", "-f", "in", "--max", 100)
    assert "in/b.txt" in message and "--encoding" in message and "--plain" in message


def test_standard_input_is_read_as_a_file_is(cli):
    assert cli("count", "-q", stdin="one two".encode("utf-16")).out == "2\n"
    assert cli("count", "-q", "--field", "body", stdin='[{"body": "one"},\n{"body": "two"}]').out == "2\n"
    assert "NUL" in cli.error("count", stdin="one two".encode("utf-16-le"))


def test_a_mark_in_an_argument_is_text(cli, reference):
    assert cli("encode", "--json", "\ufeffHi").json == reference("\ufeffHi")


def test_keep_going_counts_the_rest_and_still_fails(cli):
    cli.write("in/a.jsonl", '{"text": "one"}\nbad\n{"text": "two"}\n')
    cli.write("in/b.txt", b"word " * 200_000 + b"\xff" + b"word " * 200_000 + b"\xff")
    cli.write("in/c.txt.gz", b"not gzip at all")
    cli.write("in/d.txt", "three")
    assert cli("count", "-f", "in", status=2).out == ""
    result = cli("count", "--json", "--keep-going", "--max", 1, "-f", "in", "missing", status=2)
    assert (result.json["tokens"], result.json["texts"]) == (3, 3)
    places = sorted((error["file"], error["line"]) for error in result.json["errors"])
    assert places == [("in/a.jsonl", 2), ("in/b.txt", None), ("in/c.txt.gz", None), ("missing", None)]
    assert result.err.count("error: ") == 4
    assert len(cli("chunk", "-n", 9, "--keep-going", "-f", "in", status=2).out.splitlines()) == 3


def test_keep_going_passes_a_bad_chat(cli):
    chat = json.dumps([{"role": "user", "content": "Hi"}])
    one = cli("count", "-q", "--chat", stdin=chat).out
    name = cli.write("a.jsonl", f'{{\n{{}}\n[{{"role": "?"}}]\n{chat}')
    result = cli("count", "-q", "--chat", "--keep-going", "-f", name, status=2)
    assert (result.out, result.err.count("error: a.jsonl, line ")) == (one, 3)


def test_json_lists_every_text_over_the_limit(cli):
    name = cli.write("a.jsonl", '{"text": "a"}\n{"text": "one two"}\n' * 30)
    result = cli("count", "--json", "--max-each", 1, "-f", name, status=1)
    assert result.json["over_max_each"] == [{"file": name, "line": line, "tokens": 2} for line in range(2, 61, 2)]
    assert "and 10 more" in result.err


def test_globs_and_ignore_rules_choose_the_files(cli):
    for name in "a.md", "b.md", "c.txt", "build/d.md":
        cli.write(name, "Hi")
    cli.write(".gitignore", "build\n")

    def files(*arguments):
        return [each["file"] for each in cli("count", "--json", "-f", *arguments).json["files"]]

    assert files("*.md") == ["a.md", "b.md"]
    assert files(".", "--gitignore", "--exclude", "*.txt", "--exclude", "b.md") == ["./a.md"]
    assert "Name some with -f" in cli.error("count", "Hi", "--gitignore")


def test_an_error_names_a_file_as_it_was_typed_and_an_argument_as_its_option(cli):
    assert "my api_token notes.txt" in cli.error("count", "-f", "my api_token notes.txt")
    message = cli.error("chunk", "-n", 1, "-f", cli.write("my max_tokens notes.txt", "🦊"))
    assert message.startswith("error: my max_tokens notes.txt: --max-tokens is 1")


def test_compare_names_the_vocabularies_that_it_lacks(cli, tmp_path):
    nothing = {"TOKENWERK_VOCAB_DIR": str(tmp_path), "TIKTOKEN_CACHE_DIR": str(tmp_path), "TOKENWERK_OFFLINE": "1"}
    message = cli.error("compare", "hello", env=nothing)
    assert "o200k_base.tiktoken and cl100k_base.tiktoken" in message and "tokenwerk fetch" in message


def test_a_file_that_failed_is_not_compared(cli):
    files = cli.write("bad.txt", b"\xff"), cli.write("a.txt", "one"), cli.write("b.txt", "one two")
    results = cli("compare", "--json", "--keep-going", "-f", *files, status=2).json["results"]
    assert [(row["name"], row["ratio"]) for row in results] == [("a.txt", 1), ("b.txt", 2)]


def test_a_command_does_not_read_its_own_output(cli):
    cli.write("a.txt", "word " * 20_000)
    with open(cli.folder / "chunks.jsonl", "wb") as out:
        result = cli("chunk", "-n", 100, "-f", ".", stdout=out, stdin="")
    assert {json.loads(line)["file"] for line in (cli.folder / "chunks.jsonl").read_text().splitlines()} == {"./a.txt"}
    assert "left out ./chunks.jsonl" in result.err


def test_an_array_that_is_counted_as_it_stands_says_so(cli):
    name = cli.write("a.json", [{"text": "one two"}])
    assert "For its records, add --field" in cli("count", "-f", name).err
    assert cli("count", "-f", name, "--plain").err == cli("count", "-f", cli.write("b.json", {"a": [{}]})).err == ""


def test_a_limit_is_never_checked_against_a_glob(cli):
    cli.write("docs/a.txt", "Hi")
    assert "-f docs/*.txt" in cli.error("count", "docs/*.txt", "--max", 10)
