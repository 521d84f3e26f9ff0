from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .engine import Engine, Policy

def prepare(
    engine: Engine,
    texts: Iterable[str] | Iterable[Sequence[str]],
    pairs: Iterable[str] | Iterable[Sequence[str]] | None,
    are_words: bool,
    policy: Policy | None,
    layout: tuple[object, ...],
    fields: list[str],
    threads: int | None,
    /,
) -> dict[str, NDArray[np.int64]]:
    """The arrays that `fields` names in transformers' words. `layout` is a `_model_input.Layout`.

    If a row is longer than the length to pad to, all are padded to its length.
    """
