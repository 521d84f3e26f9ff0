from typing import Any

from .engine import Engine

class KeptInputs:
    """The texts of a batch, safe from later changes to the caller's lists."""

    def rows(self) -> list[Any]: ...
    def first_len(self) -> int:
        """How many texts the first row has."""

class Backend:
    """The calls of a `tokenizers.Tokenizer`. Each gives `None` where its result might not be the same.

    `rows` are texts or pairs of them, and with `are_words` each text is a list. `layout` is a `_model_input.Layout`.
    """

    def __init__(self, engine: Engine, odd_ids: list[int]) -> None:
        """`odd_ids` are those that `tokenizers` decodes otherwise than the engine."""

    def encode(self, text: str, add_special_tokens: bool, /) -> list[int] | None: ...
    def encode_batch(
        self,
        rows: Any,
        are_words: bool,
        layout: tuple[object, ...],
        fields: list[str],
        as_arrays: bool,
        pad_token: str,
        threads: int | None,
        /,
    ) -> tuple[dict[str, Any], KeptInputs] | None:
        """The fields are lists, unless `as_arrays` is set and all rows have one length above 0."""

    def encoding_states(
        self, rows: Any, are_words: bool, layout: tuple[object, ...], pad_token: str, threads: int | None, /
    ) -> list[bytes] | None:
        """What `Encoding.__setstate__` takes, for each row."""

    def decode(self, ids: Any, skip_special_tokens: bool, /) -> str | None: ...
