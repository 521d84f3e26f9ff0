"""Finds what a command is to read: an argument, files, folders or standard input."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from .._native import is_compressed
from . import output
from .source import Source


def sources(arguments: Sequence[str] | None, files: Sequence[str] | None, encoding: str) -> list[Source]:
    """After `-f`, the arguments are files too, so that `-f *.md` works."""
    arguments = arguments or []
    if files:
        return list(expand([*files, *arguments], encoding))
    if len(arguments) > 1:
        raise ValueError("Several arguments were given. Put quotes around a text, or -f before files.")
    if arguments and arguments[0] != "-":
        return [argument(arguments[0])]
    if not arguments and os.isatty(0):
        raise ValueError("There is no input. Give it as an argument, name a file with -f, or pipe it in.")
    return [Source("-", encoding)]


def single(arguments: Sequence[str] | None, files: Sequence[str] | None, encoding: str) -> Source:
    found = sources(arguments, files, encoding)
    if len(found) > 1:
        raise ValueError(f"This command takes one text, and got {len(found)} files. Run it for each.")
    return found[0]


def argument(text: str) -> Source:
    try:
        text.encode()
    except UnicodeEncodeError:
        problem = f"The argument is not {sys.getfilesystemencoding().upper()} text."
        raise ValueError(f"{problem} Put it in a file, and use -f with --encoding.") from None
    if os.path.isfile(text) or (os.sep in text and text.strip(os.sep) and os.path.isdir(text)):
        output.remark(f'note: "{text}" is taken as text. To read it from disk, write: -f {text}')
    return Source(None, argument=text)


def expand(paths: Iterable[str], encoding: str) -> Iterator[Source]:
    for path in paths:
        if os.path.isdir(path):
            found = [Source(file, encoding) for file in _walk(path) if _is_text(file, encoding)]
            if not found:
                raise ValueError(f"{path} holds no text files. Name another folder, or a file.")
            yield from found
        elif path == "-" or os.path.exists(path):
            yield Source(path, encoding)
        else:
            raise ValueError(f"{path}: there is no such file or folder. Check the path.")


def _walk(folder: str) -> Iterator[str]:
    """Regular files in order of name, without hidden ones. Links to folders are not followed."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        elif entry.is_file():
            yield entry.path


def _is_text(path: str, encoding: str) -> bool:
    """A folder's images and the like are left out by git's rule: a NUL near the start."""
    if is_compressed(path) or "16" in encoding or "32" in encoding:
        return True
    with open(path, "rb") as file:
        if b"\0" not in file.read(8000):
            return True
    output.remark(f"note: left out {output.one_line(path)}, which is binary or needs --encoding.")
    return False
