"""Writing GGUF files, and asking a real llama.cpp for their IDs."""

import itertools
import json
import os
import random
import shutil
import struct
import subprocess
from typing import NamedTuple

import pytest
from transformers.convert_slow_tokenizer import bytes_to_unicode

from formats.documents import FALLBACK_TOKENS, first_difference, plain
from tokenwerk import get_tokenizer

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
# A control token, so that one run of llama.cpp can take many texts.
BREAK = "<|break|>"
_SPELLING = bytes_to_unicode()


class Raw(NamedTuple):
    """A value by its number for the type, and its bytes."""

    kind: int
    content: bytes


def _string(text):
    content = text.encode(errors="surrogateescape")
    return struct.pack("<Q", len(content)) + content


def _raw(value):
    match value:
        case Raw():
            return value
        case bool():
            return Raw(7, bytes([value]))
        case int():
            return Raw(4, struct.pack("<I", value))
        case str():
            return Raw(8, _string(value))
        case bytes():
            kind, items = 0, value
        case [float(), *_]:
            kind, items = 6, struct.pack(f"<{len(value)}f", *value)
        case [int(), *_]:
            kind, items = 5, struct.pack(f"<{len(value)}i", *value)
        case _:
            kind, items = 8, b"".join(map(_string, value))
    return Raw(9, struct.pack("<IQ", kind, len(value)) + items)


def header(keys, version=3):
    """A file without tensors. A key without a dot is one of `tokenizer.ggml`, and `None` leaves a key out."""
    keys = {"general.architecture": "llama", **keys}
    keys = {key if "." in key else f"tokenizer.ggml.{key}": value for key, value in keys.items() if value is not None}
    values = zip(keys, map(_raw, keys.values()), strict=True)
    body = b"".join(_string(key) + struct.pack("<I", kind) + content for key, (kind, content) in values)
    return b"GGUF" + struct.pack("<IQQ", version, 0, len(keys)) + body


def write(folder, keys):
    path = folder / "model.gguf"
    content = header(keys)
    path.write_bytes(content + bytes(-len(content) % 32))
    return path


def spell(content):
    """Text or bytes in GPT-2's notation."""
    return "".join(map(_SPELLING.get, content.encode() if isinstance(content, str) else content))


def typed(tokens, types=None):
    """The keys for these tokens, each once, and for BREAK and the tokens of `types`. All others are normal."""
    types = {BREAK: CONTROL, **(types or {})}
    tokens = list(dict.fromkeys([*tokens, *types]))
    return {"tokens": tokens, "token_type": [types.get(token, NORMAL) for token in tokens]}


def bytes_model(pre="gpt-2", merges=(), extra=(), types=None, missing=b""):
    """Byte-level BPE. `merges` are pairs of tokens."""
    units = [spell([byte]) for byte in range(256) if byte not in missing]
    tokens = typed([*units, *map("".join, merges), *extra], types)
    return {"model": "gpt2", "pre": pre, "merges": list(map(" ".join, merges)), **tokens}


def pair_merges(units, seed=0):
    """Any two neighbours may merge, so the IDs show where a text was cut."""
    pairs = list(itertools.product(units, repeat=2))
    random.Random(seed).shuffle(pairs)
    return pairs


def scored_model(model, tokens, types=None, seed=0):
    """A model from SentencePiece. Few scores are drawn from, so that there are ties."""
    rng = random.Random(seed)
    fallback = dict.fromkeys(FALLBACK_TOKENS if model == "llama" else [], BYTE)
    types = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL, **fallback, **(types or {})}
    keys = typed(["<unk>", "<s>", "</s>", *tokens], types)
    scores = [-rng.randrange(2, 40) / 3 for _ in keys["tokens"]]
    return {"model": model, **keys, "scores": scores, "unknown_token_id": 0, "eos_token_id": 2}


def random_texts(parts, count, seed=0):
    """Each draws on a few parts, so that rare neighbours meet."""
    rng = random.Random(seed)
    return ["".join(rng.choices(rng.choices(parts, k=rng.randint(2, 7)), k=rng.randint(1, 16))) for _ in range(count)]


def llama_tokenize(path, text, *options):
    program = os.environ.get("TOKENWERK_LLAMA_TOKENIZE") or shutil.which("llama-tokenize")
    if not program:
        pytest.skip("needs llama.cpp's llama-tokenize, on the PATH or named by TOKENWERK_LLAMA_TOKENIZE")
    command = [program, "--model", path, "--stdin", "--ids", "--log-disable", "--no-escape", *options]
    return json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)


def assert_same(tokenizer, ids, expected):
    if ids != expected:
        names = [list(map(tokenizer.id_to_token, row)) for row in (ids, expected)]
        pytest.fail(f"ours, and then llama.cpp's: {first_difference(*names)}")


def assert_like_llama_cpp(path, texts, *, ordinary=False, reference=None):
    """Compares the fast path and the plain one. With `ordinary`, also where special tokens are not parsed."""
    tokenizer, text = get_tokenizer(path), BREAK.join(texts)
    expected = llama_tokenize(reference or path, text, "--no-bos")
    for each in tokenizer, plain(tokenizer):
        assert_same(tokenizer, each.encode(text, allowed_special="all"), expected)
    if ordinary:
        expected = llama_tokenize(reference or path, text, "--no-bos", "--no-parse-special")
        assert_same(tokenizer, tokenizer.encode_ordinary(text), expected)
    return tokenizer
