"""tiktoken's `Encoding`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from . import _arguments, _native
from ._config import Config
from ._lazy import lazy
from ._special import ALL, NONE, Allowed, Disallowed
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Encoding(Tokenizer):
    """tiktoken's class: a byte-level BPE `Tokenizer` in which a token's ID is also its priority in merging.

    Args:
        name: What results and messages call it.
        pat_str: The regular expression that splits text into pieces. As in tiktoken, text that it skips is dropped.
        mergeable_ranks: Each token's bytes, with its ID.
        special_tokens: Each special token's spelling, with its ID.
        explicit_n_vocab: If it is given, the IDs must be exactly the numbers below it.
    """

    _DROPS_UNMATCHED = True
    # Both are set by `registry`.
    _registered: ClassVar[Callable[[str], Encoding | None]]
    _load_registered: ClassVar[Callable[[str], Encoding]]

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        if not isinstance(mergeable_ranks, dict):
            raise _arguments.wrong_type("mergeable_ranks", mergeable_ranks, "a dict of bytes and their IDs")
        if not isinstance(special_tokens, dict):
            raise _arguments.wrong_type("special_tokens", special_tokens, "a dict of spellings and their IDs")
        engine = _native.from_ranks(mergeable_ranks, _arguments.text(pat_str, "pat_str"), special_tokens)
        self._set_up(name, engine, pat_str, special_tokens)
        self._mergeable_ranks = mergeable_ranks
        entries = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == entries == self.n_vocab:
            raise AssertionError(  # tiktoken's type
                f"explicit_n_vocab is {explicit_n_vocab}, but {name!r} has {entries} tokens, "
                f"and its highest ID is {self.max_token_value}"
            )

    @classmethod
    def _published(cls, name: str, engine: _native.Engine, pat_str: str, special_tokens: dict[str, int]) -> Encoding:
        """One of OpenAI's encodings. It skips the dict of ranks, which takes longer to build than the engine."""
        encoding = cls.__new__(cls)
        encoding._set_up(name, engine, pat_str, special_tokens)
        encoding._openai_name = name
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
        """The IDs that no continuation of `text` would change, and the ways in which the rest could begin.

        Args:
            text: The text.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
        """
        policy = self._policies.get(allowed_special, disallowed_special)
        return self._engine.encode_with_unstable(_arguments.text(text), policy)

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be valid UTF-8, and the index of the character in which each token starts.

        Args:
            tokens: The IDs.
        """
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
        registered = Encoding._registered(self.name)
        if registered is not None and registered._engine is self._engine:
            return self.name
        return {**super().__getstate__(), "pat_str": self._pat_str, "special_tokens": self._special_tokens}

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, str):
            vars(self).update(vars(Encoding._load_registered(state)))
        elif "mergeable_ranks" in state:  # pickled by tiktoken
            Encoding.__init__(self, **state)
        else:
            super().__setstate__(state)
            self._pat_str, self._special_tokens = state["pat_str"], state["special_tokens"]
