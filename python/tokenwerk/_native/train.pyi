from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypedDict, type_check_only

from .engine import Engine
from .texts import RecordReader

# `None` asks for what has come so far to be counted before the next item is taken.
TrainingItem: TypeAlias = str | RecordReader | None

@type_check_only
class TrainingOptions(TypedDict):
    model: str
    vocab_size: int | None
    merges: int | None
    pattern: str | None
    special_tokens: Sequence[str]
    unknown_token: str | None
    frame: tuple[str | None, str | None]
    min_frequency: int
    max_token_length: int | None
    max_word_length: int | None
    character_coverage: float | None
    normalization: str | None
    lowercase: bool
    threads: int | None

def train(
    items: Iterable[TrainingItem],
    options: TrainingOptions,
    report: Callable[[str, int, int | None], None] | None,
    /,
) -> tuple[Engine, int]:
    """The tokenizer, and how many entries it is short of the size asked for.

    `report` gets the stage, the work done in it, and all its work where that is known.
    """
