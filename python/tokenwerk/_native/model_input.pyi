from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .engine import Engine, Policy

def prepare(
    engine: Engine,
    texts: Iterable[str],
    pairs: Iterable[str] | None,
    policy: Policy | None,
    *,
    add_special_tokens: bool = True,
    max_length: int | None = None,
    truncation: Literal["longest_first", "only_first", "only_second"] = "longest_first",
    truncate_left: bool = False,
    pad_id: int | None = None,
    pad_to: int | None = None,
    pad_to_multiple_of: int | None = None,
    pad_left: bool = False,
    threads: int | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """`input_ids`, `token_type_ids` and `attention_mask`, with one row for each text.

    Rows are cut to `max_length`, the start and end tokens included. They are padded to the longest row or to `pad_to`,
    whichever is more, rounded up to `pad_to_multiple_of`. If that takes padding and `pad_id` is None, it is a
    `ValueError`.
    """
