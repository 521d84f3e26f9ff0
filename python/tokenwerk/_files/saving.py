"""Writing a tokenizer's files. They are read back first, and written only if they give the same tokenizer."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from .. import _native
from .._errors import ArgumentError, UnsupportedError
from . import folders
from .folders import UNFINISHED
from .layout import CHAT_TEMPLATE, PROCESSOR_TEMPLATE, TOKENIZER, TOKENIZER_CONFIG
from .storage import read_local, replace_together, write_output

if TYPE_CHECKING:
    from .._config import Config

_FORMAT_BY_ENDING = {".json": "json", ".tiktoken": "ranks"}
UNWRITTEN_ENDINGS = (".model", ".txt", ".bpe", ".gguf", ".pkl", ".yaml")


def save(
    engine: _native.Engine, config: Config, path: str | os.PathLike[str], format: str | None, *, force: bool = False
) -> None:
    """With `force`, a file that is not a tokenizer's is replaced too."""
    path = os.path.expanduser(path)
    ending = "" if os.path.isdir(path) else os.path.splitext(path)[1].lower()
    names_a_file = ending in UNWRITTEN_ENDINGS or (os.path.exists(path) and not os.path.isdir(path))
    if format is None and names_a_file and ending not in _FORMAT_BY_ENDING:
        raise ArgumentError(
            f"{path} does not say what to write: name it *.json for a tokenizer.json, *.tiktoken for a rank file, or a "
            "folder"
        )
    format = format or _FORMAT_BY_ENDING.get(ending, "folder")
    if format == "folder":
        folder = os.path.realpath(path)
        files = dict.fromkeys(replaced_in(folder)) | _folder_files(engine, config, folders.read_tekken(folder))
        # A processor's template counts only where the tokenizer has none.
        if not config.chat_templates:
            files[PROCESSOR_TEMPLATE] = None
        replace_together(folder, files, TOKENIZER, UNFINISHED)
    elif not force and holds_something_else(path):
        raise ArgumentError(
            f"{path} exists and is not a tokenizer.json or a rank file; remove it, or choose another name"
        )
    else:
        write_output(path, _native.to_rank_file(engine) if format == "ranks" else _lone_file(engine, config, path))


def replaced_in(folder: str) -> list[str]:
    """The files that saving to this folder replaces or removes. An old template would pass for the new tokenizer's."""
    present = [name for name in (TOKENIZER, TOKENIZER_CONFIG) if os.path.lexists(os.path.join(folder, name))]
    return [*present, *folders.template_files(folder)]


def holds_something_else(path: str) -> bool:
    """Whether there is a file with content, and neither its name nor the content shows it to be a tokenizer's."""
    is_named_so = os.path.basename(path) == TOKENIZER or path.lower().endswith(".tiktoken")
    if is_named_so or not os.path.isfile(path) or not os.path.getsize(path):
        return False
    try:
        data = read_local(path)
        if _native.format_of(data) == "Ranks":
            return not _native.read_ranks(data)
        return not isinstance(json.loads(data)["model"]["vocab"], dict | list)
    except (ValueError, LookupError, TypeError, RecursionError):
        return True


def _lone_file(engine: _native.Engine, config: Config, path: str) -> bytes:
    """A tokenizer.json. It carries its settings only where its tokens alone would give others."""
    data, folder = _native.to_tokenizer_json(engine, None), os.path.dirname(path)
    if _differences(engine, config, data, {}, {}):
        data = _native.to_tokenizer_json(engine, _json(_settings(engine, config)))
        if differences := _differences(engine, config, data, {}, {}):
            raise UnsupportedError(
                f"{path} cannot hold this tokenizer exactly: it would load with another {differences}"
            )
    if has_settings_beside(path):
        beside = folders.read_settings(folder), folders.read_templates(folder)
        if differences := _differences(engine, config, data, *beside):
            raise ArgumentError(
                f"With the settings that lie beside it, {path} would load with another {differences}; save to its "
                "folder, which replaces them too, or choose another name"
            )
    return data


def has_settings_beside(path: str) -> bool:
    """Whether a tokenizer.json at this path would be read with files that are there already."""
    folder, name = os.path.split(path)
    return name == TOKENIZER and bool(folders.read_settings(folder) or folders.template_files(folder))


def _folder_files(engine: _native.Engine, config: Config, beside: dict[str, bytes]) -> dict[str, bytes]:
    # Readers make a special token of whatever the settings give a role, which would change the IDs of text that spells
    # it. So the role of any other token, such as sentencepiece's unknown piece, goes into tokenizer.json alone.
    roles, special = _roles(engine, config), {content for content, _, special in engine.added_tokens() if special}
    stated = {role: token for role, token in roles.items() if token in special}
    for role in roles.keys() - stated.keys():
        is_used = (
            role in ("bos_token", "eos_token", "pad_token") and _native.token_to_id(engine, roles[role]) is not None
        )
        if is_used or any(role in template for template in config.chat_templates.values()):
            raise UnsupportedError(
                f"A folder cannot hold this tokenizer exactly: its {role} {roles[role]!r} is not a special token, and "
                "transformers would make it one. Save it as a .json file."
            )
    data = _native.to_tokenizer_json(engine, None if stated == roles else _json(_role_settings(roles)))

    settings = {
        # The general class takes the pipeline from tokenizer.json as it stands.
        "tokenizer_class": "PreTrainedTokenizerFast",
        # With this key, readers pass over older files that another tokenizer may have left in the folder.
        "added_tokens_decoder": {},
        **_settings(engine, config, stated),
    }
    files, templates = {TOKENIZER: data}, config.chat_templates
    # Reading a file of text would change its line ends, and drop a byte-order mark.
    if list(templates) == ["default"] and {"\r", "\ufeff"}.isdisjoint(templates["default"]):
        files[CHAT_TEMPLATE] = templates["default"].encode()
        del settings["chat_template"]
    files[TOKENIZER_CONFIG] = _json(settings)
    if differences := _differences(
        engine, config, data, beside | {TOKENIZER_CONFIG: files[TOKENIZER_CONFIG]}, templates
    ):
        where = f"A folder with this {', '.join(beside)}" if beside else "A folder"
        raise UnsupportedError(f"{where} cannot hold this tokenizer exactly: it would load with another {differences}")
    return files


def _differences(
    engine: _native.Engine, config: Config, data: bytes, settings: dict[str, bytes], templates: dict[str, str]
) -> str:
    """Names all that would change if the tokenizer were loaded from these files."""
    ours, loaded = (
        {"fingerprint": _native.fingerprint(engine), **_settings(engine, config)}
        for engine, config in [(engine, config), folders.parse(data, settings, templates, None, {})]
    )
    return ", ".join(key for key in ours | loaded if ours.get(key) != loaded.get(key))


def _roles(engine: _native.Engine, config: Config) -> dict[str, str]:
    ids = {"bos_token": config.bos_id, "eos_token": config.eos_id, "pad_token": config.pad_id}
    spelled = {role: _native.id_to_token(engine, id_) for role, id_ in ids.items() if id_ is not None}
    return {role: token for role, token in sorted((spelled | config.named_tokens).items()) if token}


def _role_settings(roles: dict[str, str]) -> dict[str, Any]:
    extra = {role: token for role, token in roles.items() if not role.endswith("_token")}
    usual = {role: token for role, token in roles.items() if role not in extra}
    return {**usual, "extra_special_tokens": extra} if extra else usual


def _settings(engine: _native.Engine, config: Config, roles: dict[str, str] | None = None) -> dict[str, Any]:
    """The config in the words of a tokenizer_config.json."""
    templates = [{"name": name, "template": text} for name, text in sorted(config.chat_templates.items())]
    settings = {
        **_role_settings(_roles(engine, config) if roles is None else roles),
        "padding_side": config.padding_side,
        "truncation_side": config.truncation_side,
        "model_input_names": config.model_input_names or ("input_ids", "attention_mask"),
        "model_max_length": config.model_max_length,
        "split_special_tokens": config.split_special_tokens or None,
        "tokenwerk_stop_ids": config.stop_ids if isinstance(config.stop_ids, tuple) else None,
        "chat_template": templates[0]["template"] if list(config.chat_templates) == ["default"] else templates or None,
    }
    return {key: value for key, value in settings.items() if value is not None}


def _json(settings: dict[str, Any]) -> bytes:
    return json.dumps(settings, indent=2, ensure_ascii=False).encode() + b"\n"
