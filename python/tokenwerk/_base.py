"""Encoding, counting and decoding: what every tokenizer does, and what its other features build on."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._config import Config
from ._lazy import lazy
from ._special import ALL, NONE, Allowed, Disallowed, Policies, refusal

if TYPE_CHECKING:
    import builtins
    from collections.abc import Iterable, Sequence

    import numpy as np
    from numpy.typing import NDArray


class Token(NamedTuple):
    """A token, and the characters `text[start:end]` that it comes from. Tokens within one character share a span."""

    id: int
    bytes: builtins.bytes
    start: int
    end: int


def checked_threads(num_threads: int | None) -> int | None:
    if num_threads is not None and num_threads < 1:
        raise ValueError(f"num_threads is {num_threads}; pass at least 1, or None for all cores")
    return num_threads


def _several(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str):
        raise TypeError("this takes several texts, and would take each character of a str as one; pass [text]")
    return texts


class BaseTokenizer:
    def __init__(self, name: str, engine: _native.Engine, config: Config | None = None) -> None:
        self.name = name
        self._engine = engine
        self._config = config or Config()
        self._special_tokens = {content: id_ for content, id_, special in engine.added_tokens() if special}
        self._policies = Policies(self._special_tokens)
        self._default_policy = self._policies.get(NONE, ALL)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    # Text to IDs. A call on a short text takes under a microsecond, so the default arguments skip `Policies.get`.

    def encode(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        num_threads: int | None = None,
    ) -> list[int]:
        """The IDs of `text`, with no start or end token.

        A special token's spelling becomes its ID if it is in `allowed_special`, and raises `ValueError` if it is in
        `disallowed_special`, which by default holds all that are not allowed. Otherwise it is plain text.

        A text of over a million characters is shared between up to `num_threads` threads (by default, all cores).
        """
        try:
            if allowed_special is NONE and disallowed_special is ALL and num_threads is None:
                return self._engine.encode(text, self._default_policy)
            policy = self._policies.get(allowed_special, disallowed_special)
            if num_threads is None:
                return self._engine.encode(text, policy)
            return self._engine.encode(text, policy, checked_threads(num_threads))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        """The IDs of `text`, in which special tokens' spellings are plain text."""
        if num_threads is None:
            return self._engine.encode(text, None)
        return self._engine.encode(text, None, checked_threads(num_threads))

    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        num_threads: int | None = None,
    ) -> NDArray[np.uint32]:
        """As `encode`, but gives an array."""
        try:
            if allowed_special is NONE and disallowed_special is ALL and num_threads is None:
                return self._engine.encode_to_numpy(text, self._default_policy)
            policy = self._policies.get(allowed_special, disallowed_special)
            return self._engine.encode_to_numpy(text, policy, checked_threads(num_threads))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
    ) -> list[list[int]]:
        """`encode` for each text, on up to `num_threads` threads (by default, all cores)."""
        policy = self._policies.get(allowed_special, disallowed_special)
        try:
            return self._engine.encode_batch(text, policy, checked_threads(num_threads))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int | None = None) -> list[list[int]]:
        """`encode_ordinary` for each text, on up to `num_threads` threads (by default, all cores)."""
        return self._engine.encode_batch(text, None, checked_threads(num_threads))

    def encode_flat(
        self,
        texts: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """As `encode_batch`, but gives arrays `ids, offsets`: text `i` is `ids[offsets[i]:offsets[i + 1]]`."""
        policy = self._policies.get(allowed_special, disallowed_special)
        try:
            return self._engine.encode_flat(_several(texts), policy, checked_threads(num_threads))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def encode_with_offsets(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """As `encode`, but gives arrays `ids, offsets` of the shapes (n,) and (n, 2).

        Token `i` comes from `text[offsets[i, 0]:offsets[i, 1]]`. Tokens within one character share its span.
        """
        try:
            return self._engine.encode_with_offsets(text, self._policies.get(allowed_special, disallowed_special))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def tokens(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> list[Token]:
        """As `encode`, but gives each token with its bytes and its place in `text`."""
        policy = self._policies.get(allowed_special, disallowed_special)
        try:
            return list(map(Token._make, self._engine.tokens(text, policy)))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def count(self, text: str, *, add_special_tokens: bool = False, num_threads: int | None = None) -> int:
        """`len(encode_ordinary(text))`, plus the model's start and end tokens if `add_special_tokens` is set."""
        if not add_special_tokens and num_threads is None:
            return self._engine.count(text)
        count = self._engine.count(text, checked_threads(num_threads))
        return count + self._frame_length if add_special_tokens else count

    def count_batch(
        self, texts: Iterable[str], *, num_threads: int | None = None, add_special_tokens: bool = False
    ) -> list[int]:
        """`count` for each text, on up to `num_threads` threads (by default, all cores)."""
        counts = self._engine.count_batch(_several(texts), checked_threads(num_threads))
        return [count + self._frame_length for count in counts] if add_special_tokens else counts

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The ID of a token with exactly these bytes, as `decode_single_token_bytes` gives them.

        Failing that, the ID of the added token with this spelling. Raises `KeyError` if there is neither.
        """
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        id_ = self._engine.id_of_bytes(token)
        return self._added_ids[token] if id_ is None else id_

    # IDs to text.

    def decode(
        self,
        tokens: Sequence[int],
        errors: str = "replace",
        *,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> str:
        """The text of these IDs. `errors` says what becomes of invalid UTF-8, as in `bytes.decode`.

        An ID that no token has raises `KeyError`, unless `skip_unassigned` is set.
        """
        return _native.decode(self._engine, tokens, errors, skip_special, skip_unassigned)

    def decode_bytes(
        self, tokens: Sequence[int], *, skip_special: bool = False, skip_unassigned: bool = False
    ) -> bytes:
        """As `decode`, but gives bytes, which need not be valid UTF-8."""
        return _native.decode_bytes(self._engine, tokens, skip_special, skip_unassigned)

    def decode_batch(
        self,
        batch: Iterable[Sequence[int]],
        *,
        errors: str = "replace",
        num_threads: int | None = None,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> list[str]:
        """`decode` for each row. It uses one thread, since reading IDs and making strings is most of the work."""
        checked_threads(num_threads)
        return [_native.decode(self._engine, tokens, errors, skip_special, skip_unassigned) for tokens in batch]

    def decode_bytes_batch(
        self,
        batch: Iterable[Sequence[int]],
        *,
        num_threads: int | None = None,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> list[bytes]:
        """As `decode_batch`, but gives bytes."""
        checked_threads(num_threads)
        return [_native.decode_bytes(self._engine, tokens, skip_special, skip_unassigned) for tokens in batch]

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token. Raises `KeyError` if no token has this ID."""
        return _native.token_bytes(self._engine, token)

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        """The bytes of each token."""
        return [_native.token_bytes(self._engine, token) for token in tokens]

    def stream_decoder(
        self, prompt_ids: Sequence[int] = (), *, skip_special: bool = False, skip_unassigned: bool = False
    ) -> _native.StreamDecoder:
        """A decoder for the IDs that follow `prompt_ids`: `push(id)` gives the new text, and `finish()` the rest."""
        return _native.StreamDecoder(self._engine, prompt_ids, skip_special, skip_unassigned)

    # The vocabulary.

    @property
    def bos_id(self) -> int | None:
        """The ID that begins a sequence, if the model has one."""
        return self._config.bos_id

    @property
    def eos_id(self) -> int | None:
        """The ID that ends a sequence, if the model has one."""
        return self._config.eos_id

    @property
    def pad_id(self) -> int | None:
        """The ID that pads a sequence, if the model has one."""
        return self._config.pad_id

    @lazy
    def max_token_value(self) -> int:
        """The highest ID. Some lower ones may be unassigned."""
        return self._engine.max_id()

    @property
    def n_vocab(self) -> int:
        """The highest ID plus one."""
        return self.max_token_value + 1

    @lazy
    def special_tokens_set(self) -> set[str]:
        """The spellings of the special tokens."""
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        if not hasattr(token, "__index__"):
            raise AssertionError(f"is_special_token takes an ID, not {type(token).__name__}")  # tiktoken's type
        return token in self._special_token_values

    @lazy
    def _special_token_values(self) -> set[int]:
        return set(self._special_tokens.values())

    @lazy
    def _added_ids(self) -> dict[bytes, int]:
        return {content.encode(): id_ for content, id_, _ in self._engine.added_tokens()}

    @lazy
    def _frame_length(self) -> int:
        return sum(map(len, self._engine.frame()))
