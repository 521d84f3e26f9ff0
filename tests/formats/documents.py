"""Building tokenizer.json documents, and loading them into tokenwerk and into the reference."""

import functools
import json
import os
from pathlib import Path

import huggingface_hub
import tokenizers

import tokenwerk
from tokenwerk import _native

# Set this to test on the whole corpus, on every code point everywhere, and on twenty times as many random cases.
THOROUGH = bool(os.environ.get("TOKENWERK_THOROUGH"))

SPELLINGS = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
FALLBACK_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
FALLBACK_DECODERS = [{"type": "ByteFallback"}, {"type": "Fuse"}]


def seeds(count):
    return range(count * 20 if THOROUGH else count)


def numbered(tokens):
    return {token: id_ for id_, token in enumerate(dict.fromkeys(tokens))}


def byte_level(add_prefix_space=False, use_regex=False):
    return {"type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": False, "use_regex": use_regex}


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def replace(old, new, kind="String"):
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def metaspace(prepend_scheme="always", split=True):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": prepend_scheme, "split": split}


def sequence(members, *stages):
    return {"type": "Sequence", members: list(stages)}


def added(content, id_=0, **flags):
    unset = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": id_, "content": content, **unset, **flags}


def bpe(tokens, merges=(), **settings):
    return {"type": "BPE", "vocab": numbered(tokens), "merges": [list(merge) for merge in merges], **settings}


def bytes_document(**sections):
    """A tokenizer with one token for each byte, so that decoding shows what the normalizer made of a text."""
    return {"pre_tokenizer": byte_level(), "decoder": byte_level(), "model": bpe(SPELLINGS), **sections}


def ours(document):
    engine, _ = _native.from_files(json.dumps(document).encode(), {}, None, {})
    return tokenwerk.Tokenizer("document", engine)


def theirs(document):
    return tokenizers.Tokenizer.from_str(json.dumps(document))


def plain(tokenizer):
    """The same tokenizer without any shortcut."""
    return tokenwerk.Tokenizer("plain", tokenizer._engine.forced("plain"))


@functools.cache
def hub_file(repository, name):
    return Path(huggingface_hub.hf_hub_download(repository, name))


def hub_document(repository):
    return json.loads(hub_file(repository, "tokenizer.json").read_bytes())


@functools.cache
def precompiled():
    return hub_document("google-t5/t5-small")["normalizer"]


def streamed(tokenizer, ids):
    stream = tokenizer.stream_decoder()
    return "".join(map(stream.push, ids)) + stream.finish()


def first_difference(got, expected):
    """None if the two are equal. pytest takes minutes to compare long sequences that are not."""
    if got == expected:
        return None
    at = next((i for i, pair in enumerate(zip(got, expected, strict=False)) if pair[0] != pair[1]), None)
    at = min(len(got), len(expected)) if at is None else at
    near = slice(max(0, at - 4), at + 8)
    return f"at {at}: got {got[near]!a}, expected {expected[near]!a}"
