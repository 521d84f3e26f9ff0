"""tiktoken's rules for text that spells a special token."""

from __future__ import annotations

from collections.abc import Collection, Set
from typing import Final, Literal

from . import _native
from ._errors import ArgumentTypeError, Keyword

Allowed = Literal["all"] | Set[str]
Disallowed = Literal["all"] | Collection[str]

# The default arguments, which the hot paths recognise by identity.
NONE: Final[frozenset[str]] = frozenset()
ALL: Final = "all"
_EMPTY: Final = ()

_KEPT_POLICIES = 64


class Policies:
    """Compiles pairs of `allowed_special` and `disallowed_special` for one tokenizer, and keeps the recent ones."""

    def __init__(self, special_tokens: Collection[str]) -> None:
        self._special_tokens = frozenset(special_tokens)
        self._kept: dict[tuple[Allowed, Disallowed], _native.Policy | None] = {}
        self._allowing_all = self._compile(ALL, ALL)

    def get(self, allowed: Allowed, disallowed: Disallowed) -> _native.Policy | None:
        # This runs in each call, so the usual arguments are known by identity, or serve as keys just as they come.
        if allowed is NONE and disallowed is _EMPTY:
            return None
        if allowed is ALL and (disallowed is ALL or disallowed is _EMPTY):
            return self._allowing_all
        try:
            if allowed is not NONE and not isinstance(allowed, str):
                allowed = frozenset(allowed)
            if disallowed is not ALL and type(disallowed) is not tuple:
                disallowed = ALL if disallowed == ALL else frozenset(disallowed or ())
            return self._kept[allowed, disallowed]
        except KeyError:
            pass
        except TypeError:
            raise _not_spellings(allowed) from None
        if len(self._kept) >= _KEPT_POLICIES:
            self._kept.clear()
        policy = self._kept[allowed, disallowed] = self._compile(allowed, disallowed)
        return policy

    def as_sets(self, allowed: Allowed, disallowed: Disallowed) -> tuple[frozenset[str], frozenset[str]]:
        """The spellings that are allowed and those that are refused, with no "all" left."""
        if isinstance(allowed, str) and allowed != ALL:
            raise ArgumentTypeError(Keyword("allowed_special"), f' takes "all" or a set, such as {{{allowed!r}}}')
        tokens = self._special_tokens if isinstance(allowed, str) else frozenset(allowed)
        return tokens, self._special_tokens - tokens if disallowed == ALL else frozenset(disallowed or ())

    def _compile(self, allowed: Allowed, disallowed: Disallowed) -> _native.Policy | None:
        tokens, refused = self.as_sets(allowed, disallowed)
        if not all(isinstance(token, str) for token in (*tokens, *refused)):
            raise _not_spellings(tokens)
        return _native.Policy(list(tokens), list(refused)) if tokens or refused else None


def _not_spellings(allowed: object) -> ArgumentTypeError:
    """The error for `allowed_special` if that is wrong, and otherwise for `disallowed_special`."""
    is_sound = isinstance(allowed, Collection) and all(isinstance(token, str) for token in allowed)
    wrong = Keyword("disallowed_special" if is_sound else "allowed_special")
    return ArgumentTypeError(wrong, ' takes "all" or a set of spellings, such as {"<|endoftext|>"}')
