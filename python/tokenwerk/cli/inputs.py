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
        return [argument(arguments[0], encoding)]
    if not arguments and os.isatty(0):
        raise ValueError("There is no input. Give it as an argument, name a file with -f, or pipe it in.")
    return [_standard_input(encoding)]


def single(arguments: Sequence[str] | None, files: Sequence[str] | None, encoding: str) -> Source:
    found = sources(arguments, files, encoding)
    if len(found) > 1:
        raise ValueError(f"This command takes one text, and got {len(found)} files. Run it for each.")
    return found[0]


def argument(text: str, encoding: str) -> Source:
    try:
        text.encode()
    except UnicodeEncodeError:
        problem = f"The argument is not {sys.getfilesystemencoding().upper()} text."
        raise ValueError(f"{problem} Put it in a file, and use -f with --encoding.") from None
    if not is_utf8(encoding):
        raise ValueError("--encoding is for files and standard input, and the text is an argument. Leave it out.")
    return Source(None, argument=text)


def refuse_paths(texts: Iterable[str]) -> None:
    """A result for a file's name, where -f was forgotten, would look like one for the file."""
    for text in texts:
        is_folder = os.sep in text and text.strip(os.sep) and os.path.isdir(text)
        if text != "-" and (is_folder or os.path.isfile(text)):
            raise ValueError(
                f'"{text}" is on disk. To read it, write: -f {text}\nTo take it as text, put -- before it.'
            )


def is_utf8(encoding: str) -> bool:
    return encoding.lower().replace("_", "-") in ("utf-8", "utf8")


def expand(paths: Iterable[str], encoding: str) -> Iterator[Source]:
    for path in paths:
        if path != "-" and os.path.isdir(path):
            found = [Source(file, encoding) for file in _walk(path) if _is_text(file, encoding)]
            if not found:
                raise ValueError(f"{path} holds no text files. Name another folder, or a file.")
            yield from found
        elif path == "-":
            yield _standard_input(encoding)
        elif os.path.exists(path):
            yield Source(path, encoding)
        else:
            raise ValueError(f"{path}: there is no such file or folder. Check the path.")


def _standard_input(encoding: str) -> Source:
    if sys.stdin is None:
        raise ValueError("Standard input is closed. Give the text as an argument, or name a file with -f.")
    return Source("-", encoding)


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
