"""Writes the tokenizer that `convert` or `train` has made."""

import os
from collections.abc import Mapping
from typing import Literal

from .._errors import ArgumentError
from .._files import saving
from .._tokenizer import Tokenizer
from . import output


def check(path: str, force: bool) -> None:
    """Fails before the work is done, if its result would have nowhere to go."""
    path = os.path.expanduser(path)
    is_folder = os.path.isdir(path)
    for file in [os.path.join(path, name) for name in saving.replaced_in(path)] if is_folder else [path]:
        if os.path.exists(file) and not force:
            remark = ", and is not a tokenizer" if not is_folder and saving.holds_something_else(file) else ""
            raise ArgumentError(f"{file} exists{remark}. Add --force to replace it, or choose another name.")
    if not is_folder and saving.has_settings_beside(path):
        raise ArgumentError(
            f"{path} would load with the settings that lie beside it. Name its folder, or another file."
        )
    folder = os.path.abspath(path) if is_folder else os.path.dirname(os.path.abspath(path))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise ArgumentError(f"{folder} is not a folder that can be written to. Choose another path.")


def save(
    tokenizer: Tokenizer,
    path: str,
    file_format: Literal["json", "ranks", "folder"] | None,
    as_json: bool,
    unread: Mapping[str, object],
) -> None:
    # `check` has let a file that is in the way pass only with --force.
    saving.save(tokenizer._engine, tokenizer._config, path, file_format, force=True)
    is_rank_file = file_format == "ranks" or (file_format is None and path.lower().endswith(".tiktoken"))
    pattern = tokenizer.pattern if is_rank_file else None
    if as_json:
        output.json_line(
            {"tokenizer": tokenizer.name, "path": path, "size": tokenizer.n_vocab, "pattern": pattern, **unread}
        )
        return
    output.line(f"wrote {path} with {tokenizer.n_vocab} IDs ({tokenizer.name})")
    if pattern:
        output.remark(f"A rank file holds no special tokens and no pattern. Load it with this --pattern:\n{pattern}")
