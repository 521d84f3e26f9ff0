from collections.abc import Iterable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

__version__: str

@final
class Policy:
    """What special tokens' spellings mean. Where a policy is `None`, they are text."""

    def __new__(cls, allowed: Sequence[str], disallowed: Sequence[str]) -> Policy: ...

@final
class Engine:
    def encode(self, text: str, policy: Policy | None, threads: int | None = None, /) -> list[int]: ...
    def encode_to_numpy(
        self, text: str, policy: Policy | None, threads: int | None = None, /
    ) -> NDArray[np.uint32]: ...
    def count(self, text: str, threads: int | None = None, /) -> int: ...
    def encode_batch(self, texts: Iterable[str], policy: Policy | None, threads: int | None, /) -> list[list[int]]: ...
    def count_batch(self, texts: Iterable[str], threads: int | None, /) -> list[int]: ...
    def encode_flat(
        self, texts: Iterable[str], policy: Policy | None, threads: int | None, /
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
    def encode_with_offsets(
        self, text: str, policy: Policy | None, /
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
    def tokens(self, text: str, policy: Policy | None, /) -> list[tuple[int, bytes, int, int]]: ...
    def encode_piece(self, piece: bytes, /) -> list[int]:
        """Runs the model alone, on one piece."""

    def encode_bytes(self, data: bytes, /) -> list[int]: ...
    def encode_with_unstable(self, text: str, policy: Policy | None, /) -> tuple[list[int], list[list[int]]]: ...
    def id_of_bytes(self, token: bytes, /) -> int | None:
        """An ID whose `token_bytes` these are."""

    def ranks(self) -> dict[bytes, int]:
        """The model's vocabulary."""

    def added_tokens(self) -> list[tuple[str, int, bool]]:
        """Content, ID, and whether the token is special."""

    def turn_markers(self) -> dict[str, int]:
        """The added tokens that are special only because the chat template opens turns with them."""

    def max_id(self) -> int: ...
    def frame(self) -> tuple[list[int], list[int]]:
        """The IDs that the model wants before and after one text."""

    def drops_unmatched(self) -> bool:
        """What `from_bytes` must be told, since the bytes do not hold it."""

    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(
        stored: bytes,
        drops_unmatched: bool = False,
        templates: Sequence[str] = (),
        named_tokens: Sequence[tuple[str, str]] = (),
        /,
    ) -> Engine:
        """The turn markers are not stored either, and are found again from the model's templates."""

    def forced(self, path: str, /) -> Engine:
        """For tests: the same tokenizer on the path "plain", or on one of `vector_levels()`."""

def vector_levels() -> list[str]: ...
def set_cache_limits(per_thread: int | None, total: int | None, across_calls: bool | None, /) -> None: ...
def cache_usage() -> tuple[int, int, int]:
    """Bytes in use, the limit for a thread, and the limit in all."""
