"""tiktoken's `Encoding`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, SupportsIndex

from . import _arguments, _native
from ._config import Config
from ._errors import SpecialTokenError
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
        if explicit_n_vocab and not explicit_n_vocab == entries == self.max_token_value + 1:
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

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"  # for a subclass too, as in tiktoken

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

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if type(self) is Encoding and Encoding.__module__ == "tiktoken.core":
            # After `install()` a pickle would name tiktoken's class, which is missing or another in other processes.
            return _blank_encoding, (), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> Any:
        registered = Encoding._registered(self.name)
        if registered is not None and registered._engine is self._engine:
            return self.name
        splitting = {"pat_str": self._pat_str, "special_tokens": self._special_tokens}
        if type(self) is Encoding:
            return {**super().__getstate__(), **splitting}
        if _takes_tiktokens_arguments(type(self)):
            # As in tiktoken, the subclass's `__init__` runs again. So its attributes need not be ones that pickle.
            return {"name": self.name, "mergeable_ranks": self._mergeable_ranks, **splitting}
        own = {name: value for name, value in vars(self).items() if not _is_derived(name)}
        return {**super().__getstate__(), **splitting, "attributes": own}

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, str):
            vars(self).update(vars(Encoding._load_registered(state)))
        elif "mergeable_ranks" in state:  # pickled by tiktoken, or in its way
            (type(self) if _takes_tiktokens_arguments(type(self)) else Encoding).__init__(self, **state)
        else:
            super().__setstate__(state)
            self._pat_str, self._special_tokens = state["pat_str"], state["special_tokens"]
            vars(self).update(state.get("attributes", ()))


def raise_disallowed_special_token(token: str) -> NoReturn:
    """tiktoken has this for subclasses whose `encode` looks for special tokens itself."""
    raise SpecialTokenError(token)


def _blank_encoding() -> Encoding:
    """Users' stored pickles name this function, so it must stay here."""
    return Encoding.__new__(Encoding)


def _takes_tiktokens_arguments(kind: type[Encoding]) -> bool:
    import inspect

    try:
        inspect.signature(kind.__init__).bind(None, name="", pat_str="", mergeable_ranks={}, special_tokens={})
    except TypeError:
        return False
    return True


def _is_derived(attribute: str) -> bool:
    """Whether unpickling makes this attribute anew, at once or on its first use."""
    made_at_once = ("_engine", "_config", "_policies", "_default_policy")
    return attribute in made_at_once or isinstance(getattr(Encoding, attribute, None), lazy)


class _Assignable:
    """One of `Tokenizer`'s read-only properties, which a subclass of `Encoding` may still assign.

    tiktoken has no `eos_id` or `pattern`, so a subclass that was written for it may use such a name for its own ends.
    """

    def __init__(self, name: str) -> None:
        self._name, self._property = name, vars(Tokenizer)[name]

    def __get__(self, encoding: Encoding | None, owner: type | None = None) -> Any:
        if encoding is not None and self._name in vars(encoding):
            return vars(encoding)[self._name]
        return self._property.__get__(encoding, owner)

    def __set__(self, encoding: Encoding, value: object) -> None:
        # Everyone who asks for an encoding by name gets the same object, so `Encoding` itself stays immutable.
        if type(encoding) is Encoding:
            raise AttributeError(f"an Encoding's {self._name} cannot be changed")
        vars(encoding)[self._name] = value

    def __delete__(self, encoding: Encoding) -> None:
        if self._name not in vars(encoding):
            raise AttributeError(self._name)
        del vars(encoding)[self._name]


for _name, _member in vars(Tokenizer).items():
    if isinstance(_member, property) and _name != "n_vocab":  # That one is read-only in tiktoken too.
        setattr(Encoding, _name, _Assignable(_name))
