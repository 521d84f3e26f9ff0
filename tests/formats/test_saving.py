"""`save` and `fingerprint`."""

import json
import os

import pytest
import tiktoken
import tiktoken.load
import tokenizers
import transformers

import tokenwerk
from formats.documents import SPELLINGS, added, bpe, bytes_document, hub_file, ours, split
from tokenwerk import get_tokenizer

TEXTS = [
    "Héllo, WORLD! It's 12345 ﬁne 中文\n\n  end  \n",
    " việc <|endoftext|> </s>[SEP]",
    "  \n x",
    *(f"a{' ' * n}b" for n in range(40)),
]
GOLDEN = {
    "o200k_base": "d187263a57af4bece33bf750b12aaeaa4e0bb8a18970d53c2ac99acadfaa57c0",
    "gpt2": "3518e636127d55c6ee38049d144712317ed1c7c71152efd79ad36a192c9015d3",
    "smollm2": "22c0ec864d0a4eb8e18852917fb314e83776ea70261ae92d77e71e4d4b0be8c8",
    "bert": "3d6a91a6ac1c19f0474981b6d1715b557eef519e9d515acb5175bdca00b2a365",
    "t5": "88f3c12f6185fc4f07376a4f7b14c70faec3adca6575c83076bc161ffa959400",
    "qwen3": "733b2fa75948b63c82c2d941a4bf42d8e0458e45dcd20b22bc316194db770919",
    "llama2": "23f2792612d49a6f7c4cca8495db3a3c84a7019184849b19d0f218cbe1a0599c",
    "mistral-tekken": "7be79b373af27408d9d46c4ad2653b74fc38623c2f61dc5206915f06cc739864",
}


def toy_encoding(pattern=r"\S+|\s+"):
    ranks = {bytes([byte]): byte for byte in range(256)}
    return tokenwerk.Encoding("toy", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


@pytest.mark.parametrize("name", GOLDEN)
def test_a_fingerprint_never_changes(name, load):
    assert load(name).fingerprint == f"v1:{GOLDEN[name]}"


def test_one_tokenizer_has_one_fingerprint_whatever_its_file(load):
    assert load("gpt2").fingerprint == load("r50k_base").fingerprint == load("hub-gpt2").fingerprint


def test_all_that_decides_ids_changes_the_fingerprint_and_nothing_else_does():
    tokens, merges = [*SPELLINGS, "ab", "bc", "xyz"], [("a", "b"), ("b", "c")]
    base = bytes_document(model=bpe(tokens, merges))
    changes = [
        {},
        {"model": bpe(tokens, merges[::-1])},
        {"model": bpe(tokens[::-1], merges)},
        {"model": bpe(tokens, merges, ignore_merges=True)},
        {"model": bpe(tokens, merges, end_of_word_suffix="</w>")},
        {"normalizer": {"type": "NFC"}},
        {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [split("a"), base["pre_tokenizer"]]}},
        {"post_processor": {"type": "BertProcessing", "cls": ["!", 0], "sep": ["#", 2]}},
        *({"added_tokens": [added("<a>", **{flag: True})]} for flag in ["special", "lstrip", "rstrip", "single_word"]),
    ]
    assert len({ours({**base, **change}).fingerprint for change in changes}) == len(changes)
    truncation = {"direction": "Left", "max_length": 3}
    assert ours({**base, "decoder": None, "truncation": truncation}).fingerprint == ours(base).fingerprint


@pytest.mark.parametrize("name", ["p50k_edit", "bert", "t5", "llama2"])
def test_a_saved_tokenizer_json_gives_the_same_ids_here_and_in_tokenizers(name, load, tmp_path):
    tokenizer, path = load(name), tmp_path / "saved.json"
    tokenizer.save(path)
    reference = tokenizers.Tokenizer.from_file(str(path))
    assert get_tokenizer(path).fingerprint == tokenizer.fingerprint
    for text in TEXTS:
        ids = tokenizer.encode(text, allowed_special="all")
        assert reference.encode(text, add_special_tokens=False).ids == ids
        assert reference.decode(ids, skip_special_tokens=False) == tokenizer.decode(ids)
        assert reference.encode(text, text).ids == tokenizer.prepare(text, text)["input_ids"][0].tolist()


@pytest.mark.parametrize("name", ["p50k_base", "hub-gpt2"])
def test_a_saved_rank_file_gives_the_same_ids_in_tiktoken(name, load, tmp_path):
    tokenizer, path = load(name), tmp_path / "saved.tiktoken"
    tokenizer.save(path)
    ranks, specials = tiktoken.load.load_tiktoken_bpe(str(path)), tokenizer.special_tokens
    reference = tiktoken.Encoding("saved", pat_str=tokenizer.pattern, mergeable_ranks=ranks, special_tokens=specials)
    assert reference.encode_batch(TEXTS, allowed_special="all") == tokenizer.encode_batch(TEXTS, allowed_special="all")


def test_a_published_rank_file_is_saved_byte_for_byte(load, vocab_dir, tmp_path):
    load("cl100k_base").save(tmp_path / "ranks", format="ranks")
    assert (tmp_path / "ranks").read_bytes() == (vocab_dir / "cl100k_base.tiktoken").read_bytes()


@pytest.mark.parametrize("name", ["smollm2", "bert"])
def test_a_saved_folder_opens_in_transformers_and_here(name, load, tmp_path):
    tokenizer, folder = load(name), tmp_path / "models" / "mine-1.5"
    tokenizer.save(folder)
    copy, reference = get_tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert {key: array.tolist() for key, array in tokenizer.prepare(TEXTS[0]).items()} == reference(TEXTS[:1])
    roles = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    assert (copy.bos_id, copy.eos_id, copy.pad_id) == roles
    assert (reference.bos_token_id, reference.eos_token_id, reference.pad_token_id) == roles
    assert copy.fingerprint == tokenizer.fingerprint
    assert copy._config.chat_templates == tokenizer._config.chat_templates
    assert reference.chat_template == tokenizer._config.chat_templates.get("default")


def test_saving_into_a_folder_keeps_its_other_files(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<stale>": 256}))
    toy_encoding().save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == [
        "added_tokens.json",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    assert get_tokenizer(tmp_path).fingerprint == toy_encoding().fingerprint


@pytest.mark.parametrize(
    ("make", "name", "reason"),
    [
        (lambda load: load("o200k_harmony"), "a.json", "share the ID 200018"),
        (lambda _: get_tokenizer(hub_file("google-t5/t5-small", "spiece.model")), "folder", "32 bits"),
        (lambda _: toy_encoding(r"\w+|\W"), "a.json", "dialect"),
        (lambda load: load("bert"), "a.tiktoken", "not byte-level"),
        (lambda load: load("smollm2"), "a.tiktoken", "not one pattern"),
        (lambda load: load("qwen3"), "a.tiktoken", "normalizes"),
        (lambda load: load("gpt2"), "a.model", "does not say what to write"),
    ],
)
def test_what_cannot_be_written_exactly_is_refused_with_the_reason(make, name, reason, load, tmp_path):
    with pytest.raises(ValueError, match=reason):
        make(load).save(tmp_path / name)
    assert not os.listdir(tmp_path)


def test_merges_that_are_not_in_the_order_of_their_ids_make_no_rank_file(tmp_path):
    model = bpe([*SPELLINGS, "ab", "bc"], [("b", "c"), ("a", "b")])
    document = bytes_document(model=model)
    document["pre_tokenizer"]["use_regex"] = True
    with pytest.raises(ValueError, match="order of its IDs"):
        ours(document).save(tmp_path / "a.tiktoken")


@pytest.mark.parametrize("name", ["tokenizer.json", ""])
def test_a_failed_write_leaves_the_old_file_and_no_draft(name, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    (tmp_path / "tokenizer.json").write_text("old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError, match="No space"):
        toy_encoding().save(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("tokenizer.json", "old")]


@pytest.mark.parametrize("name", ["pipe.json", "pipe.tiktoken"])
def test_saving_to_a_pipe_leaves_it_a_pipe(tmp_path, name):
    tokenizer, pipe, file = tokenwerk.train(["abab"], merges=1), tmp_path / name, tmp_path / f"not-a-{name}"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        tokenizer.save(pipe)
        received = reader.read()
    tokenizer.save(file)
    assert pipe.is_fifo() and received == file.read_bytes()
