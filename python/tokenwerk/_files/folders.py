"""Finding a tokenizer's files in a folder, and handing them to the engine."""

from __future__ import annotations

import os

from .. import _native
from .._config import Config
from .._errors import Error, InputError
from . import gguf
from .storage import read_local, read_regular

Loaded = tuple[_native.Engine, Config]

TOKENIZER, TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
# The first of these in a folder is its vocabulary.
VOCABULARIES = (
    TOKENIZER,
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
SETTINGS = (TOKENIZER_CONFIG, "special_tokens_map.json", "added_tokens.json")
CHAT_TEMPLATE = "chat_template.jinja"
MORE_CHAT_TEMPLATES = "additional_chat_templates"
# What stands in a folder's tokenizer.json while its other files are being replaced. No library loads it.
UNFINISHED = b"A tokenizer is being saved to this folder, or saving it was cut off.\n"

# The two halves of a BPE vocabulary, under the hub's names and under OpenAI's. A prefix may come before both.
_HALVES = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))


def load_folder(folder: str, name: str, pattern: str | None, special_tokens: dict[str, int]) -> Loaded:
    present = sorted(os.listdir(folder))
    usual = [file for file in VOCABULARIES if file in present]
    others = [file for file in present if file.endswith((".model", ".tiktoken", "-vocab.json", "encoder.json"))]
    if not usual and len(others) != 1:
        found = (
            f"several vocabularies ({', '.join(others)}); pass one" if others else f"none of {', '.join(VOCABULARIES)}"
        )
        raise InputError(f"{name} holds {found}", path=folder)
    return load_file(os.path.join(folder, (usual or others)[0]), pattern, special_tokens, with_settings=True)


def load_file(path: str, pattern: str | None, special_tokens: dict[str, int], *, with_settings: bool = False) -> Loaded:
    """With `with_settings`, and for a bare vocabulary, the settings beside the file may add tokens to it.

    Otherwise the file keeps its own pipeline. Only under the name tokenizer.json does it take roles and templates from
    them, since beside a file of another name they may well be another tokenizer's.
    """
    before, data, folder = os.stat(path), gguf.read_vocabulary(path), os.path.dirname(path)
    try:
        if data == UNFINISHED:
            raise InputError("saving to this folder is under way or was cut off; save the tokenizer again")
        kind = _native.format_of(data)
    except Error as error:
        raise error.at(path) from None
    companions, templates = {}, {}
    if kind == "Merges" and (vocab := _other_half(path, 1)):
        data, companions["merges.txt"] = read_local(vocab), data
    elif kind == "VocabJson" and (merges := _other_half(path, 0)):
        companions["merges.txt"] = read_local(merges)
    with_settings |= kind in ("Merges", "VocabJson", "VocabTxt")
    if with_settings or os.path.basename(path) == TOKENIZER:
        companions |= read_settings(folder)
        templates = read_templates(folder)
        # Saving replaces the vocabulary before any other file, so these are its own if it is still there.
        if not os.path.samestat(before, after := os.stat(path)) or (
            after.st_size and before.st_mtime != after.st_mtime
        ):
            raise InputError(f"{path} was replaced while it was being read; load it again", path=path)
    try:
        return parse(data, companions, templates, pattern, special_tokens, only_usage=not with_settings)
    except Error as error:
        raise error.at(path) from None


def parse(
    data: bytes,
    companions: dict[str, bytes],
    templates: dict[str, str],
    pattern: str | None,
    special_tokens: dict[str, int],
    *,
    only_usage: bool = False,
) -> Loaded:
    """`templates` come from files of their own, and take the place of those in the settings."""
    engine, fields = _native.from_files(data, companions, pattern, special_tokens, only_usage=only_usage)
    # A template that writes a token which was left out would put its spelling in a prompt as text.
    left_out = fields.pop("left_out")
    left_out += [role for role, token in fields["named_tokens"].items() if token in left_out]
    fields["chat_templates"] = {
        name: source
        for name, source in (templates or fields["chat_templates"]).items()
        if not any(word in source for word in left_out)
    }
    return engine, Config(**fields)


def _other_half(path: str, side: int) -> str | None:
    paired = [path.removesuffix(pair[side]) + pair[1 - side] for pair in _HALVES if path.endswith(pair[side])]
    beside = [os.path.join(os.path.dirname(path), pair[1 - side]) for pair in _HALVES]
    return next(filter(os.path.exists, paired + beside), None)


def read_settings(folder: str) -> dict[str, bytes]:
    paths = {file: os.path.join(folder, file) for file in SETTINGS}
    return {file: read_regular(path) for file, path in paths.items() if os.path.lexists(path)}


def template_files(folder: str) -> list[str]:
    """The files of chat templates, as paths from the folder."""
    more = os.path.join(folder, MORE_CHAT_TEMPLATES)
    listed = sorted(os.listdir(more)) if os.path.isdir(more) else ()
    files = [CHAT_TEMPLATE, *(os.path.join(MORE_CHAT_TEMPLATES, file) for file in listed if file.endswith(".jinja"))]
    return [file for file in files if os.path.lexists(os.path.join(folder, file))]


def read_templates(folder: str) -> dict[str, str]:
    templates = {}
    for file in template_files(folder):
        name = "default" if file == CHAT_TEMPLATE else os.path.basename(file).removesuffix(".jinja")
        templates[name] = _read_template(os.path.join(folder, file))
    return templates


def _read_template(path: str) -> str:
    try:
        source = read_regular(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"the file is not UTF-8 text: byte {error.start} is invalid").at(path) from None
    if source.startswith("version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, not the file itself; run `git lfs pull`").at(path)
    return source.replace("\r\n", "\n")
