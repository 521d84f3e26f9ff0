"""tiktoken's `Encoding`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._config import Config
from ._lazy import lazy
from ._special import ALL, NONE, Allowed, Disallowed, refusal
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from collections.abc import Sequence

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Encoding(Tokenizer):
    """A byte-level BPE tokenizer in which a token's ID is also its priority in merging.

    `pat_str` splits text into pieces, and as in tiktoken, text that it does not match is dropped. `mergeable_ranks`
    gives each token's bytes their ID. If `explicit_n_vocab` is given, the IDs must be exactly the numbers below it.
    """

    _DROPS_UNMATCHED = True

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        self._set_up(name, _native.from_ranks(mergeable_ranks, pat_str, special_tokens), pat_str, special_tokens)
        self._mergeable_ranks = mergeable_ranks
        entries = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == entries == self.n_vocab:
            raise AssertionError(  # tiktoken's type
                f"explicit_n_vocab is {explicit_n_vocab}, but {name!r} has {entries} tokens, "
                f"and its highest ID is {self.max_token_value}"
            )

    @classmethod
    def _from_engine(cls, name: str, engine: _native.Engine, pat_str: str, special_tokens: dict[str, int]) -> Encoding:
        """Skips the dict of ranks, which takes longer to build than the engine."""
        encoding = cls.__new__(cls)
        encoding._set_up(name, engine, pat_str, special_tokens)
        return encoding

    def _set_up(self, name: str, engine: _native.Engine, pat_str: str, special_tokens: dict[str, int]) -> None:
        super().__init__(name, engine, Config(eos_id=special_tokens.get("<|endoftext|>")))
        self._pat_str = pat_str
        self._special_tokens = special_tokens  # in the caller's order, which converters to other formats keep

    @lazy
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return self._engine.ranks()

    @property
    def eot_token(self) -> int:
        """The ID of `<|endoftext|>`."""
        return self._special_tokens["<|endoftext|>"]

    def token_byte_values(self) -> list[bytes]:
        """The bytes of all tokens but the special ones, sorted."""
        return sorted(self._engine.ranks())

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> tuple[list[int], list[list[int]]]:
        """The IDs that no continuation of `text` would change, and the ways in which the rest could begin."""
        try:
            return self._engine.encode_with_unstable(text, self._policies.get(allowed_special, disallowed_special))
        except _native.DisallowedText as found:
            raise refusal(found) from None

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be valid UTF-8, and the index of the character in which each token starts."""
        parts = self.decode_tokens_bytes(tokens)
        offsets, begun = [], 0
        for part in parts:
            offsets.append(begun - (part[0] in _CONTINUATION_BYTES))
            begun += len(part.translate(None, _CONTINUATION_BYTES))
        return b"".join(parts).decode(), offsets

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        return self._engine.encode_piece(text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes)

    def _encode_bytes(self, text: bytes) -> list[int]:
        return self._engine.encode_bytes(text)

    def __getstate__(self) -> Any:
        from .registry import ENCODINGS

        registered = ENCODINGS.get(self.name)
        if registered is not None and registered._engine is self._engine:
            return self.name
        return {**super().__getstate__(), "pat_str": self._pat_str, "special_tokens": self._special_tokens}

    def __setstate__(self, state: Any) -> None:
        from .registry import get_encoding

        if isinstance(state, str):
            vars(self).update(vars(get_encoding(state)))
        elif "mergeable_ranks" in state:  # pickled by tiktoken
            Encoding.__init__(self, **state)
        else:
            super().__setstate__(state)
            self._pat_str, self._special_tokens = state["pat_str"], state["special_tokens"]
