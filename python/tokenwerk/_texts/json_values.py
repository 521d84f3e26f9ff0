"""Whole JSON values from a file, for input that is more than one text each, such as chats and usage records."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import _native
from .._errors import InputError
from . import formats

if TYPE_CHECKING:
    from .files import OnError, TextFile


def json_values(file: TextFile, on_error: OnError) -> Iterator[tuple[Any, int | None]]:
    """The one value of a JSON text. Where more follows that value, the value on each line, with the line's number."""
    if formats.ending(file.path) not in formats.JSON_LINES:
        whole = file._replace(format="text", reading=file.reading._replace(prefers="text"))
        text = next((text for text, _ in whole.texts(on_error)), None)
        if text is None:
            return
        try:
            yield _parsed(text, file.path, None), None
            return
        except _MoreThanOneValue:
            file = whole._replace(pipe=iter([text.encode()]), encoding="utf-8", reading=formats.Reading())
        except InputError as error:
            on_error(error)
            return
    for line, number, *_ in file.pieces(on_error, _native.Layout.lines()):
        try:
            value = _parsed(line, file.path, number)
        except InputError as error:
            on_error(error)
        else:
            yield value, number


class _MoreThanOneValue(Exception):
    pass


def _parsed(text: str, path: str, line: int | None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if line is None and error.msg == "Extra data":
            raise _MoreThanOneValue from None
        fix = "JSON Lines needs one whole record on each line" if line else "Fix that line"
        cause = f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}. {fix}"
        raise InputError(cause).at(path, line or error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError("this JSON is nested too deeply, or holds a huge number").at(path, line) from None
