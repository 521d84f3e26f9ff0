"""Damaged, mistaken and oversized files get an error that names the file and the cause."""

import base64
import gzip
import itertools
import json
import random
import re

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from formats.documents import SPELLINGS, bpe, bytes_document, hub_file, sequence, split
from tokenwerk import get_tokenizer

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 499723\n"
DOCUMENT = json.dumps(bytes_document(), indent=1).encode()
RANKS = b"".join(b"%s %d\n" % (base64.b64encode(bytes([byte])), byte) for byte in range(256))


def tekken(**changes):
    vocab = [{"rank": byte, "token_bytes": base64.b64encode(bytes([byte])).decode()} for byte in range(256)]
    config = {"pattern": ".", "default_vocab_size": 286, "default_num_special_tokens": 30, "version": "v3"}
    return {"config": {**config, **changes}, "vocab": vocab}


def assert_refused(path, content, cause, source=None, **options):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(ValueError, match=cause) as refusal:
        get_tokenizer(source or path, **options)
    assert re.search(re.escape(path.name), str(refusal.value))
    assert len(str(refusal.value)) < 600


def nested(depth):
    return DOCUMENT[:-1] + b',"normalizer":' + b'{"type":"Sequence","normalizers":[' * depth + b"]}" * depth + b"}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (LFS_POINTER, "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html><title>404</title>", "HTML"),
        (b"Entry not found", "is not a tokenizer.json"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", "is not a tokenizer.json"),
        (b"[" * 100_000, "is not a tokenizer.json"),
        (gzip.compress(DOCUMENT), "compressed"),
        (DOCUMENT.decode().encode("utf-16"), "UTF-16"),
        (DOCUMENT[:1], "cut short"),
        (DOCUMENT[:-500], "cut short"),
        (DOCUMENT + b"}", "not valid JSON"),
        (DOCUMENT.replace(b'"x"', b'"\xe9"'), "not UTF-8"),
        (nested(100_000), "nested over the limit"),
        ({"error": "Invalid credentials"}, "holds no vocabulary"),
        ({"vocab_size": 50257, "model_type": "gpt2"}, "holds no vocabulary"),
        ({"model": "x" * 100_000}, "not as expected"),
        ({"a": 0, "b": 1}, "needs its merges.txt"),
        (b"#version: 0.2\na b\n", "needs its vocab.json"),
        (bytes_document(model=bpe(SPELLINGS, [("a", "b")])), 'needs "ab", which the vocab lacks'),
        (bytes_document(model=bpe("ab", unk_token="?")), "unknown token"),
        (bytes_document(model={**bpe("ab"), "merges": ["a b c"]}), "a merge of two tokens"),
        (bytes_document(model={**bpe(""), "vocab": {"a": 0, "b": 0}}), "duplicate rank or ID 0"),
        (bytes_document(model={**bpe(""), "vocab": {"a": -1}}), "not as expected"),
        (bytes_document(model=bpe([])), "empty"),
        (bytes_document(model=bpe(["a" * 20_000])), "over the limit"),
        (bytes_document(model={"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}), "unk_id"),
        (bytes_document(normalizer={"type": "Precompiled", "precompiled_charsmap": "////"}), "character map"),
        (bytes_document(normalizer={"type": "Prepend"}), 'normalizer "Prepend" .*missing field'),
        (bytes_document(normalizer=sequence("normalizers", *[{"type": "NFC"}] * 65)), "over the limit of 64"),
        (bytes_document(pre_tokenizer=split("(")), "not a valid regular expression"),
        (tekken(default_vocab_size=500), "cannot fill"),
        (tekken(version="v13"), "must list its special tokens"),
        (tekken(default_vocab_size=4_000_000_256, default_num_special_tokens=4_000_000_000), "over the limit"),
    ],
    ids=itertools.count(),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(content, cause, tmp_path):
    assert_refused(tmp_path / "download.bin", content, cause)


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "tokenizer.json", "wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(ValueError, match=r"tokenizer\.json is over the limit"):
        get_tokenizer(tmp_path)


def test_a_list_over_the_limit_is_refused(tmp_path):
    content = b'{"model": {"vocab": {' + b'"":0,' * 4_000_000 + b'"":0}}}'
    assert_refused(tmp_path / "tokenizer.json", content, "over the limit of 4000000")


@pytest.mark.parametrize("size", [100, 16, 400_000, -1])
def test_a_sentencepiece_model_that_is_cut_anywhere_is_refused(size, tmp_path):
    assert_refused(tmp_path / "spiece.model", hub_file(T5, "spiece.model").read_bytes()[:size], "cut short")


def test_a_merge_list_that_is_cut_at_the_end_of_a_line_is_refused(tmp_path):
    (tmp_path / "vocab.json").write_bytes(hub_file(GPT2, "vocab.json").read_bytes())
    lines = hub_file(GPT2, "merges.txt").read_bytes().splitlines(keepends=True)
    assert_refused(tmp_path / "merges.txt", b"".join(lines[:-50]), "cut short", source=tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"), [(RANKS[:-6], "line 256"), (b"AA==\n" + RANKS, "line 1")], ids=["last", "first"]
)
def test_a_damaged_line_of_a_rank_file_is_named(content, cause, tmp_path):
    assert_refused(tmp_path / "my.tiktoken", content, cause, pattern=".")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tokenizer_config.json", LFS_POINTER, "Git LFS pointer"),
        ("tokenizer_config.json", b'{"bos_token": ', "cut short"),
        ("tokenizer_config.json", {"padding_side": "middle"}, "padding_side"),
        ("tokenizer_config.json", {"chat_template": 5}, "chat_template"),
        ("special_tokens_map.json", b"[]", "not as expected"),
        ("chat_template.jinja", b"\xe9", "not UTF-8"),
    ],
)
def test_a_bad_file_beside_the_vocabulary_is_named(name, content, cause, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(DOCUMENT)
    assert_refused(tmp_path / name, content, cause, source=tmp_path)


@pytest.mark.parametrize("names", [["tokenizer.json"], ["vocab.json", "merges.txt"], ["vocab.txt"], ["my.tiktoken"]])
def test_crlf_a_byte_order_mark_and_blank_lines_at_the_end_change_nothing(names, tmp_path):
    own = {"tokenizer.json": DOCUMENT, "my.tiktoken": RANKS}
    files = {
        name: own.get(name) or hub_file(BERT if name == "vocab.txt" else GPT2, name).read_bytes() for name in names
    }
    fingerprints = set()
    for resave in (lambda data: data), (lambda data: b"\xef\xbb\xbf" + (data + b"\n\n").replace(b"\n", b"\r\n")):
        for name, data in {**files, "tokenizer_config.json": b"{}"}.items():
            (tmp_path / name).write_bytes(resave(data))
        fingerprints.add(get_tokenizer(tmp_path, pattern="." if "my.tiktoken" in names else None).fingerprint)
    assert len(fingerprints) == 1


def test_an_id_of_four_billion_is_just_an_id(tmp_path):
    (tmp_path / "my.tiktoken").write_bytes(RANKS + b"YWI= 4000000000\n")
    tokenizer = get_tokenizer(tmp_path / "my.tiktoken", pattern=".+")
    assert tokenizer.encode("abc") == [4_000_000_000, 99]
    assert tokenizer.decode([4_000_000_000]) == "ab"


@pytest.mark.parametrize("original", [DOCUMENT, RANKS, json.dumps(tekken()).encode()], ids=["json", "ranks", "tekken"])
def test_a_file_with_random_damage_works_or_gets_a_value_error(original, tmp_path):
    rng, refused = random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(original)
        at = rng.randrange(min(len(damaged), rng.choice([300, 10**6])))
        damaged[at : at + rng.randint(0, 3)] = rng.choice([b"", b"0", b"99", b'"', b"\xff", b"{", b" ", b"\n"])
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            tokenizer = get_tokenizer(tmp_path / "damaged", pattern="." if original is RANKS else None)
            tokenizer.decode(tokenizer.encode_ordinary("Any téxt"))
        except ValueError:
            refused += 1
    assert 0 < refused < 150


def test_an_unknown_piece_that_decodes_to_a_huge_text_is_refused(tmp_path):
    model = ModelProto()
    model.pieces.add(piece="<unk>", type=ModelProto.SentencePiece.UNKNOWN)
    model.pieces.add(piece="a", score=-1)
    model.normalizer_spec.name, model.trainer_spec.unk_surface = "identity", "?" * 20_000
    assert_refused(tmp_path / "tokenizer.model", model.SerializeToString(), "over the limit of 16384 bytes")
