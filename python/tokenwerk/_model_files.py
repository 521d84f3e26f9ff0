"""Finding a tokenizer's files in a folder, and handing them to the engine."""

from __future__ import annotations

import os

from . import _native
from ._config import Config
from ._storage import read_local
from ._tokenizer import Tokenizer

# The first of these in a folder is its vocabulary.
VOCABULARIES = (
    "tokenizer.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "vocab.json",
    "vocab.txt",
    "tiktoken.model",
    "*.tiktoken",
)
SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
CHAT_TEMPLATE = "chat_template.jinja"
MORE_CHAT_TEMPLATES = "additional_chat_templates"

# The two halves of a BPE vocabulary, under the hub's names and under OpenAI's. A prefix may come before both.
_HALVES = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))


def load_folder(folder: str, name: str, pattern: str | None, special_tokens: dict[str, int]) -> Tokenizer:
    present = sorted(os.listdir(folder))
    usual = [file for file in VOCABULARIES if file in present]
    others = [file for file in present if file.endswith((".model", ".tiktoken", "-vocab.json", "encoder.json"))]
    if not usual and len(others) != 1:
        found = (
            f"several vocabularies ({', '.join(others)}); pass one" if others else f"none of {', '.join(VOCABULARIES)}"
        )
        raise ValueError(f"{name} holds {found}")
    return load_file(os.path.join(folder, (usual or others)[0]), name, pattern, special_tokens, with_settings=True)


def load_file(
    path: str, name: str, pattern: str | None, special_tokens: dict[str, int], *, with_settings: bool = False
) -> Tokenizer:
    """A file that states its whole pipeline is read alone, unless `with_settings` is set."""
    data, folder = read_local(path), os.path.dirname(path)
    try:
        kind = _native.format_of(data)
        companions = {}
        if kind == "Merges" and (vocab := _other_half(path, 1)):
            data, companions["merges.txt"] = read_local(vocab), data
        elif kind == "VocabJson" and (merges := _other_half(path, 0)):
            companions["merges.txt"] = read_local(merges)
        with_settings |= kind in ("Merges", "VocabJson", "VocabTxt")
        for file in SETTINGS if with_settings else ():
            if os.path.lexists(os.path.join(folder, file)):
                companions[file] = read_local(os.path.join(folder, file))
        engine, fields = _native.from_files(data, companions, pattern, special_tokens)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if with_settings:
        fields["chat_templates"] = _chat_templates(folder) or fields["chat_templates"]
    return Tokenizer(name, engine, Config(**fields))


def _other_half(path: str, side: int) -> str | None:
    paired = [path.removesuffix(pair[side]) + pair[1 - side] for pair in _HALVES if path.endswith(pair[side])]
    beside = [os.path.join(os.path.dirname(path), pair[1 - side]) for pair in _HALVES]
    return next(filter(os.path.exists, paired + beside), None)


def _chat_templates(folder: str) -> dict[str, str]:
    """Templates in files of their own, which take the place of those in tokenizer_config.json."""
    paths = {"default": os.path.join(folder, CHAT_TEMPLATE)}
    more = os.path.join(folder, MORE_CHAT_TEMPLATES)
    for file in sorted(os.listdir(more)) if os.path.isdir(more) else ():
        if file.endswith(".jinja"):
            paths[file.removesuffix(".jinja")] = os.path.join(more, file)
    return {name: _read_template(path) for name, path in paths.items() if os.path.lexists(path)}


def _read_template(path: str) -> str:
    try:
        source = read_local(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: the file is not UTF-8 text: byte {error.start} is invalid") from None
    if source.startswith("version https://git-lfs"):
        raise ValueError(f"{path}: this is a Git LFS pointer, not the file itself; run `git lfs pull`")
    return source.replace("\r\n", "\n")
