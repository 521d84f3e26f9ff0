"""`fetch`, `convert`, `train` and `pack`."""

import gzip
import json
import subprocess
import sys
from unittest.mock import Mock

import pytest
import tokenizers
import zstandard

import tokenwerk
from tokenwerk.cli import app

TEXT = "Die Lieferverzögerung betrifft 2026 Pakete. 🦊"


def test_a_fetched_folder_serves_offline(cli, tmp_path):
    assert cli("fetch", "cl100k_base", "gpt2", "--to", "vocab", "--json").json["files"] == [
        {"tokenizer": "cl100k_base", "path": "vocab/cl100k_base.tiktoken"},
        {"tokenizer": "gpt2", "path": None},
    ]
    offline = {"TOKENWERK_VOCAB_DIR": "vocab", "TIKTOKEN_CACHE_DIR": str(tmp_path / "none"), "TOKENWERK_OFFLINE": "1"}
    assert cli("count", "-t", "cl100k_base", "Hi", env=offline).out == "1 token (cl100k_base)\n"


def test_fetch_takes_all_encodings_by_default_and_suggests_a_name(cli):
    assert {line.split()[0] for line in cli("fetch", "--to", "all").out.splitlines()} == {
        *tokenwerk.list_encoding_names()
    }
    assert "Did you mean o200k_base?" in cli.error("fetch", "O200k")


def test_convert_writes_a_file_that_tokenizers_reads(cli, reference):
    assert cli("convert", "gpt2", "out.json").out == "wrote out.json with 50257 IDs (gpt2)\n"
    assert tokenizers.Tokenizer.from_file(str(cli.folder / "out.json")).encode(TEXT).ids == reference(TEXT, "gpt2")


def test_a_rank_file_comes_with_the_pattern_that_loads_it(cli, reference):
    pattern = cli("convert", "-t", "gpt2", "-o", "out.tiktoken", "--json").json["pattern"]
    assert cli("encode", "--json", "-t", "out.tiktoken", "--pattern", pattern, TEXT).json == reference(TEXT, "gpt2")
    assert "--pattern" in cli.error("count", "-t", "out.tiktoken", TEXT)
    results = cli("compare", "-t", "gpt2", "-t", "out.tiktoken", "--pattern", pattern, "--json", TEXT).json["results"]
    assert [row["ratio"] for row in results] == [1, 1]


def test_a_pattern_may_be_a_name(cli, reference, vocab_dir):
    command = "encode", "--json", "-t", vocab_dir / "p50k_base.tiktoken", TEXT, "--pattern"
    assert cli(*command, "gpt2").json == reference(TEXT, "p50k_base")
    assert 'nearest name is "cl100k"' in cli.error(*command, "cl100")


def test_train_refuses_a_place_beside_other_settings_before_it_reads(cli):
    cli.write("model/tokenizer_config.json", '{"eos_token": "a"}')
    assert "Name its folder" in cli.error("train", "--merges", 1, "-o", "model/tokenizer.json", "missing.txt")


def test_convert_replaces_a_file_only_when_forced(cli):
    assert "--force" in cli.error("convert", "gpt2", cli.write("mine.json", "precious"))
    assert (cli.folder / "mine.json").read_text() == "precious"
    cli("convert", "gpt2", "mine.json", "--force")
    assert json.loads((cli.folder / "mine.json").read_bytes())["model"]["type"] == "BPE"


def test_convert_takes_a_lone_path_for_its_target_only_after_o(cli):
    name = cli.write("mine.json", "precious")
    for arguments in ["gpt2"], [name, "--force"], ["-t", name, "--force"], []:
        assert "one tokenizer and one place" in cli.error("convert", *arguments)
    assert {path.name: path.read_text() for path in cli.folder.iterdir()} == {name: "precious"}
    assert cli("convert", "-t", "gpt2", "a.tiktoken", "--json").json["path"] == "a.tiktoken"
    default = {"TOKENWERK_TOKENIZER": "gpt2"}
    assert cli("convert", "-o", "b.tiktoken", "--json", env=default).json["tokenizer"] == "gpt2"


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_each_file_of_a_saved_folder_needs_force(cli, name):
    path = cli.write(f"model/{name}", "precious")
    assert f"{path} exists. Add --force" in cli.error("convert", "gpt2", "model")
    assert (cli.folder / path).read_text() == "precious"


def test_a_file_under_a_tilde_needs_force(cli):
    cli.write("home/mine.json", "precious")
    assert "--force" in cli.error("convert", "gpt2", "~/mine.json", env={"HOME": str(cli.folder / "home")})
    assert (cli.folder / "home/mine.json").read_text() == "precious"


def test_an_option_that_none_of_several_tokenizers_takes_is_refused(cli):
    cli("train", "--merges", 1, "-o", "mine.json", stdin="aa")
    command = "compare", "-t", "gpt2", "-t", "mine.json", TEXT
    assert "--pattern is for a rank file" in cli.error(*command, "--pattern", "gpt2")
    assert "--revision is for a hub repository" in cli.error(*command, "--revision", "main")


def test_convert_says_why_a_format_cannot_hold_a_tokenizer(cli):
    assert "rank file" in cli.error("convert", "google-bert/bert-base-uncased", "bert.tiktoken")
    assert not list(cli.folder.iterdir())


def test_train_learns_the_same_from_every_form_of_input(cli):
    text = "lernen lernt gelernt größer"
    line = json.dumps({"body": text}) + "\r\n"
    forms = [
        [cli.write("a.txt", text)],
        ["-f", cli.write("a.jsonl.gz", gzip.compress(line.encode())), "--field", "body"],
        [cli.write("old.txt", text.encode("cp1252")), "--encoding", "cp1252"],
        [cli.write("old.json", json.dumps({"text": text}).encode("utf-16")), "--encoding", "utf-16"],
        [cli.write("a.jsonl.zst", zstandard.compress(line.encode())), "--field", "body"],
        [cli.write("records.gzip", gzip.compress(line.encode())), "--field", "body"],
        ["--field", "body"],
    ]
    for number, form in enumerate(forms):
        assert cli("train", *form, "--merges", 3, "-o", f"{number}.json", "--json", stdin=line).json["size"] == 259
    assert len({(cli.folder / f"{number}.json").read_bytes() for number in range(len(forms))}) == 1
    assert "lern" in tokenizers.Tokenizer.from_file(str(cli.folder / "0.json")).get_vocab()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdin")
@pytest.mark.parametrize("model", ["bpe", "sentencepiece-bpe"])
def test_train_streams_standard_input(cli, model):
    text = "\ufeff" + "lernen lernt gelernt größer\r\n" * 20_000
    options = "--model", model, "--merges", "9", "-o"
    cli("train", cli.write("a.txt", text), *options, "file.json")
    # No text may be held whole.
    code = "import tokenwerk._texts.files as files; files.TEXT_CHARACTERS = 0; from tokenwerk.cli import main; main()"
    with open(cli.folder / "a.txt") as file:
        for out, given in ("piped.json", {"input": text.encode()}), ("redirected.json", {"stdin": file}):
            subprocess.run([sys.executable, "-c", code, "train", *options, out], cwd=cli.folder, check=True, **given)
            assert (cli.folder / out).read_bytes() == (cli.folder / "file.json").read_bytes()


def test_train_reads_standard_input_from_where_it_stands(cli):
    with open(cli.folder / cli.write("a.txt", "aaaaaaaaxyxy"), "rb", buffering=0) as file:
        file.seek(8)
        with cli.start("train", "--merges", 1, "-o", "out.json", stdin=file) as process:
            assert process.wait() == 0
    assert "xy" in tokenizers.Tokenizer.from_file(str(cli.folder / "out.json")).get_vocab()


@pytest.mark.parametrize(("name", "compress"), [("a.zst", zstandard.compress), ("a.gzip", gzip.compress)])
def test_train_reads_the_compressed_files_of_a_folder(cli, name, compress):
    cli.write(f"corpus/{name}", compress(b"\0" + b"ab" * 9))
    assert cli("train", "corpus", "--merges", 1, "-o", "out.json").err == ""
    assert "ab" in tokenizers.Tokenizer.from_file(str(cli.folder / "out.json")).get_vocab()


def test_train_refuses_a_field_that_it_would_not_read(cli):
    name = cli.write("data.zst", zstandard.compress(b"abab"))
    assert "leave --field out" in cli.error("train", name, "--field", "body", "--merges", 1, "-o", "out.json")


def test_train_passes_on_its_options_and_its_warning(cli):
    options = "--model", "wordpiece", "--lowercase", "--special-token", "[PAD]", "-n", 5000
    assert cli("train", *options, "-o", "mine", stdin="Lernen lernt").err.startswith("warning: the corpus ran out")
    trained = tokenizers.Tokenizer.from_file(str(cli.folder / "mine" / "tokenizer.json"))
    assert trained.encode("LERNT[PAD]").tokens == ["lernt", "[PAD]"]


def test_train_fails_before_the_work_if_it_could_not_save(cli):
    assert "null is not a folder" in cli.error("train", "-n", 300, "-o", "/dev/null/out.json")
    assert "could not be saved" in cli.error("train", "-n", 300, "--model", "unigram", "-o", "out.tiktoken")
    assert "empty" in cli.error("train", "-n", 300, "-o", "out.json")
    assert not list(cli.folder.iterdir())


def test_pack_writes_shards_that_the_library_reads(cli, reference):
    name = cli.write("a.txt", "one\n\ntwo words")
    result = cli("pack", name, "-t", "gpt2", "--separator", r"\n\n", "--bos-token", 0, "--eos", "-o", "out", "--json")
    assert result.json == {"tokenizer": "gpt2", "path": "out", "documents": 2, "tokens": 7, "shards": 1, "skipped": 0}
    expected = [[0, *reference(text, "gpt2"), 50256] for text in ("one", "two words")]
    assert [ids.tolist() for ids in tokenwerk.corpus.read(cli.folder / "out")] == expected


def test_pack_stops_at_a_bad_record_unless_told_to_skip_it(cli):
    name = cli.write("a.jsonl", '{"text": "Hi"}\nnot JSON\n')
    message = cli.error("pack", name, "-o", "out")
    assert "a.jsonl" in message and "line 2" in message and "--skip-bad" in message
    result = cli("pack", name, "-o", "out", "--skip-bad", "--overwrite")
    assert result.out == "wrote out: 1 document, 1 token, 1 shard (o200k_base)\n"
    assert "skipped 1 bad record" in result.err


@pytest.mark.parametrize(
    ("typed", "ray"),
    [
        ("data", False),
        ("data --ray", True),
        ("--ray data", True),
        ("--ray auto data", "auto"),
        ("data --ray head:6379", "head:6379"),
        ("--ray ray://head:10001 data", "ray://head:10001"),
    ],
)
def test_the_address_after_ray_may_be_left_out(monkeypatch, typed, ray):
    # The library's own tests start a cluster. This one stops at the call.
    pack = Mock(side_effect=InterruptedError)
    monkeypatch.setattr(tokenwerk.corpus, "pack", pack)
    with pytest.raises(InterruptedError):
        app.run(["pack", "-t", "gpt2", "-o", "out", *typed.split()])
    assert (pack.call_args.args[0], pack.call_args.kwargs["ray"]) == (["data"], ray)
