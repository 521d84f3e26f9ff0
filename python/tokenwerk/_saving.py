"""Writing a tokenizer's files, so that a failure leaves none half written."""

from __future__ import annotations

import json
import os
import shutil
from typing import TYPE_CHECKING

from . import _native
from ._model_files import CHAT_TEMPLATE
from ._storage import write_output

if TYPE_CHECKING:
    from ._config import Config

# All that saving to a folder may replace.
FOLDER_FILES = ("tokenizer.json", "tokenizer_config.json", CHAT_TEMPLATE)
_FORMAT_BY_ENDING = {".json": "json", ".tiktoken": "ranks"}
UNWRITTEN_ENDINGS = (".model", ".txt", ".bpe", ".gguf", ".pkl", ".yaml")


def save(engine: _native.Engine, config: Config, path: str | os.PathLike[str], format: str | None) -> None:
    target = os.path.realpath(os.path.expanduser(path))
    ending = "" if os.path.isdir(target) else os.path.splitext(path)[1].lower()
    names_a_file = ending in UNWRITTEN_ENDINGS or (os.path.exists(target) and not os.path.isdir(target))
    if format is None and names_a_file and ending not in _FORMAT_BY_ENDING:
        raise ValueError(
            f"{os.fspath(path)} does not say what to write: name it *.json for a tokenizer.json, *.tiktoken for a rank "
            "file, or a folder"
        )
    format = format or _FORMAT_BY_ENDING.get(ending, "folder")
    data = _native.to_rank_file(engine) if format == "ranks" else _native.to_tokenizer_json(engine)
    if format == "folder":
        files = {"tokenizer.json": data, **_settings(engine, config)}
        if config.chat_templates and CHAT_TEMPLATE not in files and os.path.exists(os.path.join(target, CHAT_TEMPLATE)):
            raise ValueError(f"The {CHAT_TEMPLATE} in {os.fspath(path)} would hide this tokenizer's own; remove it")
        _write_folder(target, files)
    else:
        write_output(os.path.expanduser(path), data)


def _settings(engine: _native.Engine, config: Config) -> dict[str, bytes]:
    ids = {"bos_token": config.bos_id, "eos_token": config.eos_id, "pad_token": config.pad_id}
    settings: dict[str, object] = {
        # The general class takes the pipeline from tokenizer.json as it stands.
        "tokenizer_class": "PreTrainedTokenizerFast",
        # With this key, readers pass over older files that another tokenizer may have left in the folder.
        "added_tokens_decoder": {},
        **{role: _native.id_to_token(engine, id_) for role, id_ in ids.items() if id_ is not None},
        **{role: token for role, token in config.named_tokens.items() if role.endswith("_token")},
        "padding_side": config.padding_side,
        "truncation_side": config.truncation_side,
        "model_input_names": config.model_input_names or ["input_ids", "attention_mask"],
        "model_max_length": config.model_max_length,
    }
    files = {}
    if list(config.chat_templates) == ["default"]:
        files[CHAT_TEMPLATE] = config.chat_templates["default"].encode()
    elif config.chat_templates:
        settings["chat_template"] = [{"name": name, "template": text} for name, text in config.chat_templates.items()]
    stated = {key: value for key, value in settings.items() if value is not None}
    return {**files, "tokenizer_config.json": json.dumps(stated, indent=2, ensure_ascii=False).encode() + b"\n"}


def _write_folder(folder: str, files: dict[str, bytes]) -> None:
    """A new folder appears whole. In one that exists, no file is replaced until all are written."""
    exists = os.path.isdir(folder)
    draft = os.path.join(folder if exists else os.path.dirname(folder), f".{os.urandom(8).hex()}.tmp")
    os.makedirs(draft)
    try:
        for name, data in files.items():
            with open(os.path.join(draft, name), "wb") as file:
                file.write(data)
        if exists:
            for name in files:
                os.replace(os.path.join(draft, name), os.path.join(folder, name))
        else:
            os.rename(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
