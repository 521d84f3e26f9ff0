"""Writes the tokenizer that `convert` or `train` has made."""

import os
from typing import Annotated, Literal

from typer import Option

from .._saving import FOLDER_FILES
from .._tokenizer import Tokenizer
from . import output

Force = Annotated[bool, Option("--force", help="Replace a tokenizer that is already there.")]


def check(path: str, force: bool) -> None:
    """Fails before the work is done, if its result would have nowhere to go."""
    path = os.path.expanduser(path)
    files = [os.path.join(path, name) for name in FOLDER_FILES] if os.path.isdir(path) else [path]
    for file in files:
        if os.path.exists(file) and not force:
            raise ValueError(f"{file} exists. Add --force to replace it, or choose another name.")
    folder = os.path.dirname(os.path.abspath(files[0]))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise ValueError(f"{folder} is not a folder that can be written to. Choose another path.")


def save(
    tokenizer: Tokenizer, path: str, file_format: Literal["json", "ranks", "folder"] | None, as_json: bool
) -> None:
    tokenizer.save(path, format=file_format)
    is_rank_file = file_format == "ranks" or (file_format is None and path.lower().endswith(".tiktoken"))
    pattern = tokenizer.pattern if is_rank_file else None
    if as_json:
        output.json_line({"tokenizer": tokenizer.name, "path": path, "size": tokenizer.n_vocab, "pattern": pattern})
        return
    output.line(f"wrote {path} with {tokenizer.n_vocab} IDs ({tokenizer.name})")
    if pattern:
        output.remark(f"A rank file holds no special tokens and no pattern. Load it with this --pattern:\n{pattern}")
