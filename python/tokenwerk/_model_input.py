"""Turns the options of `prepare`, which are transformers', into the plain ones that the engine takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _arguments
from ._errors import ArgumentError, Keyword

if TYPE_CHECKING:
    from ._config import Config

Side = Literal["left", "right"]
Strategy = Literal["longest_first", "only_first", "only_second"]
Padding = bool | Literal["longest", "max_length"]


class Padded(NamedTuple):
    """`length` is `None` for that of the longest row. Without an `id`, a batch that needs padding is refused."""

    id: int | None = None
    type_id: int = 0
    length: int | None = None
    multiple_of: int | None = None
    left: bool = False


class Layout(NamedTuple):
    """The engine reads these by their order. rust/core/src/model_input/layout.rs describes them."""

    add_special_tokens: bool = True
    max_length: int | None = None
    truncation: str = "longest_first"
    truncate_left: bool = False
    overflow: bool = False
    stride: int = 0
    windows_lose_segments: bool = False
    padding: Padded | None = None


def truncating(
    config: Config,
    max_length: int | None,
    truncation: bool | Strategy | None,
    side: Side | None,
    overflow: bool,
    stride: int,
) -> Layout:
    _arguments.choice("truncation", truncation, None, True, False, "longest_first", "only_first", "only_second")
    _arguments.choice("truncation_side", side, None, "left", "right")
    if _arguments.size("stride", stride) and not overflow:
        raise ArgumentError(Keyword("stride"), " is for windows; pass ", Keyword("return_overflowing_tokens=True"))
    is_cut = max_length is not None or overflow if truncation is None else truncation
    return Layout(
        max_length=_length(config, max_length) if is_cut else None,
        truncation=truncation if isinstance(truncation, str) else "longest_first",
        truncate_left=(side or config.truncation_side) == "left",
        overflow=bool(overflow),
        stride=stride,
    )


def padded(
    config: Config, max_length: int | None, padding: Padding, side: Side | None, pad_id: int | None, step: int | None
) -> Padded:
    _arguments.choice("padding", padding, True, False, "longest", "max_length")
    _arguments.choice("padding_side", side, None, "left", "right")
    if pad_id is not None:
        pad_id = _arguments.whole("pad_id", _arguments.size("pad_id", pad_id), most=_arguments.HIGHEST_ID)
    if step is not None:
        step = _arguments.size("pad_to_multiple_of", step, least=1)
    if not padding:
        return Padded()
    width = _length(config, max_length) if padding == "max_length" else None
    return Padded(config.pad_id if pad_id is None else pad_id, 0, width, step, (side or config.padding_side) == "left")


def _length(config: Config, max_length: int | None) -> int:
    if max_length is not None:
        return _arguments.size("max_length", max_length)
    if config.model_max_length is None:
        raise ArgumentError("this tokenizer states no maximum length; pass ", Keyword("max_length="))
    return config.model_max_length
