"""`count` and `compare`, and through them the reading of files."""

import gzip
import json
import os
import re
import subprocess

import pytest

TEXT = "Die Lieferverzögerung\nbetrifft 2026 Pakete.\n"
RECORDS = [TEXT, "one\u2028two\x85three", "<|endoftext|>", ""]
LINES = "".join(json.dumps({"id": 1, "text": text}, ensure_ascii=False) + "\n" for text in RECORDS)
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "What is a token?"}]


def test_count_lists_files_and_their_total_like_wc(cli):
    cli.write("docs/b.txt", "Hello, world! " * 3)
    cli.write("docs/a/z.txt", "Hi")
    cli.write("docs/.git/config", "hidden")
    cli.write("docs/logo.png", b"\x89PNG\0\0")
    result = cli("count", "-f", "docs", "-", stdin="Hi there")
    assert result.out == " 1 docs/a/z.txt\n13 docs/b.txt\n 2 -\n16 tokens in 3 files (o200k_base)\n"
    assert "left out docs/logo.png" in result.err
    assert cli("count", "--json", "-f", "docs/a").json == {
        "tokenizer": "o200k_base",
        "tokens": 1,
        "texts": 1,
        "files": [{"file": "docs/a/z.txt", "texts": 1, "tokens": 1}],
    }


@pytest.mark.parametrize(
    "command",
    ["count", "count --stats", "encode", "show", "compare Hi", "truncate -n 9", "chunk -n 9", "cost --input-price 1"],
)
def test_a_files_name_is_text_only_after_a_double_dash(cli, command):
    result = cli(*command.split(), "notes.txt")
    assert "-f notes.txt" in cli.error(*command.split(), cli.write("notes.txt", TEXT))
    assert cli(*command.split(), "--", "notes.txt") == result


def test_a_limit_is_never_checked_against_a_name(cli):
    cli.write("docs/notes.txt", TEXT)
    assert "-f docs/" in cli.error("count", "docs/")
    assert "-f docs" in cli.error("count", "docs", "--max", 5)
    assert "-f docs/notes.txt" in cli.error("count", "--max", 5, "--", "docs/notes.txt")


@pytest.mark.parametrize(
    ("name", "data", "options", "text"),
    [
        ("marked.txt", TEXT.encode("utf-8-sig"), [], TEXT),
        ("crlf.txt", b"a\r\nb\rc\r\n", [], "a\r\nb\rc\r\n"),
        ("inner-mark.txt", "a\ufeffb".encode(), [], "a\ufeffb"),
        ("windows.txt", TEXT.encode("cp1252"), ["--encoding", "CP1252"], TEXT),
        ("wide.txt", TEXT.encode("utf-16"), ["--encoding", "utf-16-le"], TEXT),
        ("small.TXT.GZ", gzip.compress(TEXT.encode(), mtime=0), [], TEXT),
        ("records.jsonl", LINES.encode(), ["--plain"], LINES),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-7:-2] else "",
)
def test_a_file_is_read_as_the_text_that_it_holds(cli, reference, name, data, options, text):
    assert cli("encode", "--json", "--special", "text", "-f", cli.write(name, data), *options).json == reference(text)


@pytest.mark.parametrize(
    ("name", "data", "options", "expected"),
    [
        ("old.txt", TEXT.encode("cp1252"), [], "old.txt: this is not UTF-8 text. Name its encoding with --encoding"),
        ("a.txt", b"a", ["--encoding", "utf-9"], '--encoding "utf-9" is unknown'),
        (
            "cut.gz",
            gzip.compress(TEXT.encode(), mtime=0)[:-12],
            [],
            "cut.gz: incomplete deflate stream, so it is not a whole gzip file",
        ),
        ("a.jsonl.zst", b"(\xb5/\xfd", [], "it is not a whole zstd file"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b\n', [], "a.jsonl, line 3: not a whole JSON object"),
        (
            "a.jsonl",
            b'{"id": 1, "Text": "a"}',
            [],
            'line 1: there is no field "text" among ["id", "Text"]; name the one that holds the text with --field',
        ),
        ("a.jsonl", b'{"text": null}', [], 'line 1: expected a string in the field "text"'),
        ("a.jsonl", b'["a"]', [], "line 1: JSON Lines has one object on each line"),
        ("a.jsonl", b"[" * 200_000, ["--chat"], "line 1: this JSON is nested too deeply"),
        ("a.json", b'{"prompt": "a"}', ["--chat"], "a.json: this is not a chat"),
        ("a.json", json.dumps({"systemPrompt": "a", "messages": CHAT}), ["--chat"], "would not be counted"),
        ("a.jsonl", json.dumps(CHAT) + "\n[1]", ["--chat"], "a.jsonl, line 2: "),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_with_its_fault(cli, name, data, options, expected):
    assert expected in cli.error("count", "-f", cli.write(name, data), *options)


def test_json_lines_count_the_same_however_they_were_saved(cli, reference):
    forms = {
        "clean.jsonl": LINES,
        "crlf.JSONL": "\ufeff" + LINES.replace("\n", "\r\n"),
        "blank.ndjson": "\n" + LINES.replace("\n", "\n \n").rstrip(),
        "small.jsonl.gz": gzip.compress(LINES.encode()),
    }
    expected = sum(len(reference(text)) for text in RECORDS)
    files = cli("count", "--json", "-f", *(cli.write(name, data) for name, data in forms.items())).json["files"]
    assert files == [{"file": name, "texts": 4, "tokens": expected} for name in forms]
    assert int(cli("count", "-q", "--field", "body", stdin=LINES.replace('"text"', '"body"')).out) == expected


def test_stats_describe_the_records(cli):
    name = cli.write("a.jsonl", "".join(json.dumps({"text": " und" * words}) + "\n" for words in (1, 2, 3, 10)))
    assert cli("count", "-f", name, "--window", 2, "--json").json["stats"] == {
        "texts": 4,
        "words": 16,
        "bytes": 64,
        "tokens_per_word": 1,
        "bytes_per_token": 4,
        "shortest": 1,
        "median": 2.5,
        "p95": 10,
        "longest": 10,
        "window": 2,
        "over_window": 2,
    }
    assert re.search(r"tokens a word +1\.00\n.*\nshortest +1\nmedian +2\.5\n", cli("count", "-f", name, "--stats").out)


def test_max_sets_the_exit_status(cli):
    assert cli("count", "Hello, world!", "--max", 4).err == ""
    over = cli("count", "Hello, world!", "--max", 3, "--json", status=1)
    assert over.json["over_limit"] and over.err == "4 tokens are 1 over --max 3\n"
    name = cli.write("a.jsonl", '{"text": "Hi"}\n{"text": "Hello, world!"}')
    assert (
        cli("count", "-f", name, "--max-each", 1, status=1).err == "a.jsonl, line 2: 4 tokens are 3 over --max-each 1\n"
    )


def test_the_models_own_tokens_are_counted_on_request(cli):
    assert cli("count", "-q", "hello", "-t", "google-bert/bert-base-uncased", "--add-special-tokens").out == "3\n"


def test_a_hosted_models_chat_is_called_an_estimate(cli, reference):
    # OpenAI documents three tokens for each message, and three that open the answer.
    expected = 3 + sum(3 + len(reference(each["role"])) + len(reference(each["content"])) for each in CHAT)
    assert cli("count", "--chat", stdin=json.dumps(CHAT)).out == f"{expected} tokens (o200k_base, estimate)\n"


def test_an_open_models_chat_is_counted_by_its_template(cli, load):
    request = cli.write("chat.json", {"model": "any", "messages": CHAT})
    result = cli("count", "--chat", "--json", "-f", request, "-t", "HuggingFaceTB/SmolLM2-135M-Instruct").json
    assert (result["tokens"], result["estimate"]) == (len(load("smollm2").encode_chat(CHAT)), False)


@pytest.mark.linux
def test_a_long_text_is_counted_exactly_without_being_held(cli, reference):
    line = "The fox (größer als 🦊) jumps over 12345 lazy dogs.\r\n"
    block, blocks = (line * 20_000).encode(), 80
    with cli.start("count", "-q", stderr=subprocess.STDOUT) as process:
        peaks = []
        for _ in range(blocks):
            process.stdin.write(block)
            with open(f"/proc/{process.pid}/status") as status:
                peaks.append(int(re.search(r"VmHWM:\s+(\d+)", status.read())[1]) << 10)
        assert int(process.communicate()[0]) == len(reference(line)) * 20_000 * blocks
    assert peaks[-1] - peaks[20] < len(block) * blocks / 4


def test_compare_sets_tokenizers_against_the_base(cli, reference):
    ours, theirs = len(reference(TEXT)), len(reference(TEXT, "gpt2"))
    assert cli("compare", "-t", "gpt2", "-t", "gpt-4o", "--base", "gpt-4o", "--json", stdin=TEXT).json["results"] == [
        {"tokenizer": "gpt2", "tokens": theirs, "ratio": theirs / ours},
        {"tokenizer": "gpt-4o", "tokens": ours, "ratio": 1},
    ]


def test_compare_draws_bars_in_proportion(cli):
    title, _, *rows = cli("compare", " und" * 4, " und").out.splitlines()
    assert title == "o200k_base"
    assert [row.split()[-3:] for row in rows] == [["4", "1.00", "▇" * 32], ["1", "0.25", "▇" * 8]]


def test_compare_finds_what_german_costs(cli, shared):
    files = [os.fspath(shared / "parallel" / name) for name in ("de.txt", "en.txt")]
    results = cli("compare", "-t", "o200k_base", "-t", "cl100k_base", "--base", "en", "--json", "-f", *files).json
    assert [(row["tokenizer"], row["name"], round(row["ratio"], 2)) for row in results["results"]] == [
        ("o200k_base", "de.txt", 1.26),
        ("o200k_base", "en.txt", 1),
        ("cl100k_base", "de.txt", 1.63),
        ("cl100k_base", "en.txt", 1),
    ]


def test_a_base_that_fits_two_files_is_refused(cli):
    files = cli.write("en.txt", "one"), cli.write("en.md", "one two")
    assert "en.txt or en.md" in cli.error("compare", "--base", "en", "-f", *files)


def test_compare_needs_two_of_something(cli):
    assert "nothing to compare" in cli.error("compare", "-t", "gpt2", "Hi")


def test_a_whole_request_counts_with_its_response_format_and_its_variables(cli, shared):
    schema = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"description": "word " * 3000}}}
    line = {"custom_id": "1", "url": "/v1/chat/completions", "body": {"messages": CHAT, "response_format": schema}}
    done = cli("count", "--chat", "-q", "--max", "10", "-f", cli.write("batch.jsonl", json.dumps(line)), status=1)
    assert int(done.out) > 3000

    def count(request, *options):
        qwen = str(shared / "tokenizers" / "qwen3")
        return int(cli("count", "--chat", "-q", "-t", qwen, *options, stdin=json.dumps(request)).out)

    assert count({"messages": CHAT, "chat_template_kwargs": {"enable_thinking": False}}) == count(CHAT) + 4
    assert count(line) - count(line, "--no-generation-prompt") == 3


def test_what_a_template_would_drop_needs_allow_loss(cli):
    path = cli.write("a.json", json.dumps({"messages": CHAT, "tools": [{"name": "f"}]}))
    options = "count", "--chat", "-q", "-t", "HuggingFaceTB/SmolLM2-135M-Instruct", "-f", path
    assert "pass --allow-loss" in cli.error(*options)
    assert int(cli(*options, "--allow-loss").out) > 0
