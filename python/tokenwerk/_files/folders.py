"""Reading a tokenizer's files from a folder, and handing them to the engine."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal, NoReturn

from .. import _native
from .._config import Config
from .._errors import Error, InputError, Keyword, UnsupportedError
from . import gguf, layout
from .layout import (
    CHAT_TEMPLATE,
    GENERATION_CONFIG,
    MODEL_CONFIG,
    MORE_CHAT_TEMPLATES,
    PROCESSOR_TEMPLATE,
    SETTINGS,
    TEKKEN,
    TOKENIZER,
)
from .storage import read_local, read_regular

if TYPE_CHECKING:
    from collections.abc import Collection

Loaded = tuple[_native.Engine, Config]
Scope = Literal["folder", "file", "object"]

# What stands in a folder's tokenizer.json while its other files are being replaced. No library loads it.
UNFINISHED = b"A tokenizer is being saved to this folder, or saving it was cut off.\n"


def load_folder(folder: str, name: str, pattern: str | None, special_tokens: dict[str, int]) -> Loaded:
    names = os.listdir(folder)
    if len(found := layout.vocabularies(names)) != 1:
        subfolders = [os.path.join(folder, each) for each in names if not each.startswith(".")]
        subfolders = [path for path in subfolders if os.path.isdir(path) and os.access(path, os.R_OK)]
        below = [f"{os.path.basename(path)}/{file}" for path in subfolders for file in os.listdir(path)]
        refuse(folder, name, names + below)
    try:
        return load_file(os.path.join(folder, found[0]), pattern, special_tokens, with_settings=True)
    except UnsupportedError as error:
        # The class may read another kind of vocabulary than the first that is there.
        others = [file for file in ("vocab.json", "vocab.txt") if file in names and file not in found]
        if others and found != [TOKENIZER]:
            error.advise(". To read the folder's other vocabulary, pass ", Keyword(f'filename="{others[0]}"'))
        raise
    except InputError as error:
        if sum(map(layout.is_gguf, names)) > 1 and layout.is_gguf(found[0]):
            error.advise(". To read another of the folder's files, pass ", Keyword("filename="))
        raise


def refuse(folder: str, name: str, names: Collection[str]) -> NoReturn:
    """Says why no one vocabulary is among `names`. The cause may be a class that keeps its own in other files."""
    error = layout.no_vocabulary(name, names)
    if error.argument is None:
        _check_class(folder, name)
    error.path = folder
    raise error


def _check_class(folder: str, name: str) -> None:
    try:
        _native.check_class(read_settings(folder))
    except Error as error:
        raise error.at(name) from None


def load_file(path: str, pattern: str | None, special_tokens: dict[str, int], *, with_settings: bool = False) -> Loaded:
    """With `with_settings`, and for a bare vocabulary, the settings beside the file decide the IDs together with it.

    Otherwise the file keeps its own pipeline. Only under the name tokenizer.json does it take roles and templates from
    them, since beside a file of another name they may well be another tokenizer's.
    """
    before, data, folder = os.stat(path), gguf.read_vocabulary(path), os.path.dirname(path)
    is_tokenizer_json = os.path.basename(path) == TOKENIZER
    try:
        if data == UNFINISHED:
            raise InputError("saving to this folder is under way or was cut off; save the tokenizer again")
        kind = _native.format_of(data)
    except Error as error:
        if with_settings and not is_tokenizer_json:
            _check_class(folder, path)
        raise error.at(path) from None
    companions, templates = {}, {}
    if kind == "Merges" and (vocab := _other_half(path, 1)):
        data, companions["merges.txt"] = read_local(vocab), data
    elif kind == "VocabJson" and (merges := _other_half(path, 0)):
        companions["merges.txt"] = read_local(merges)
    with_settings = kind in ("Merges", "VocabJson", "VocabTxt") or (with_settings and kind != "Gguf")
    if with_settings or is_tokenizer_json:
        companions |= read_settings(folder) | (read_tekken(folder) if with_settings and is_tokenizer_json else {})
        templates = read_templates(folder)
        # Saving replaces the vocabulary before any other file, so these are its own if it is still there.
        if not os.path.samestat(before, after := os.stat(path)) or (
            after.st_size and before.st_mtime != after.st_mtime
        ):
            raise InputError(f"{path} was replaced while it was being read; load it again", path=path)
    try:
        scope: Scope = "folder" if with_settings else "file"
        engine, config = parse(data, companions, templates, pattern, special_tokens, scope)
        stop_ids = _read_stop_ids(folder, engine) if with_settings or is_tokenizer_json else None
        return engine, config._replace(stop_ids=stop_ids or config.stop_ids)
    except UnsupportedError as error:
        if with_settings and is_tokenizer_json and _loads_alone(data):
            error.advise(". To take the IDs of tokenizer.json alone, pass ", Keyword(f'filename="{TOKENIZER}"'))
        raise error.at(path) from None
    except Error as error:
        raise error.at(path) from None


def _read_stop_ids(folder: str, engine: _native.Engine) -> tuple[int, ...] | str | None:
    """Those of generation_config.json. A fault there is given as its message, since it changes no text's IDs."""
    if not os.path.lexists(path := os.path.join(folder, GENERATION_CONFIG)):
        return None
    import json

    try:
        stated = json.loads(read_regular(path)).get("eos_token_id")
    except (OSError, ValueError, AttributeError, RecursionError):
        return f"{GENERATION_CONFIG} is not a JSON object; mend it, or download it again"
    ids = () if stated is None else tuple(stated) if isinstance(stated, list) else (stated,)
    if all(type(id_) is int and 0 <= id_ <= engine.max_id() for id_ in ids):
        return ids
    return f"{GENERATION_CONFIG} has the eos_token_id {stated!r:.60}, and these are not all IDs of this tokenizer"


def _loads_alone(data: bytes) -> bool:
    try:
        return bool(parse(data, {}, {}, None, {}))
    except Error:
        return False


def parse(
    data: bytes,
    companions: dict[str, bytes],
    templates: dict[str, str],
    pattern: str | None,
    special_tokens: dict[str, int],
    scope: Scope = "folder",
) -> Loaded:
    """`templates` come from files of their own, and take the place of those in the settings."""
    engine, fields = _native.from_files(data, companions, pattern, special_tokens, scope=scope, templates=templates)
    return engine, Config(**fields)


def _other_half(path: str, side: int) -> str | None:
    beside = [os.path.join(os.path.dirname(path), pair[1 - side]) for pair in layout.HALVES]
    return next(filter(os.path.exists, layout.other_halves(path) + beside), None)


def _read_present(folder: str, *files: str) -> dict[str, bytes]:
    paths = {file: os.path.join(folder, file) for file in files}
    return {file: read_regular(path) for file, path in paths.items() if os.path.lexists(path)}


def read_settings(folder: str) -> dict[str, bytes]:
    return _read_present(folder, *SETTINGS, MODEL_CONFIG, PROCESSOR_TEMPLATE)


def read_tekken(folder: str) -> dict[str, bytes]:
    return _read_present(folder, TEKKEN)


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
