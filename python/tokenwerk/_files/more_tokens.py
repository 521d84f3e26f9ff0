"""Adding tokens and roles to a tokenizer's engine and settings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from .. import _arguments, _native
from .._errors import ArgumentError, ArgumentTypeError, Keyword

if TYPE_CHECKING:
    from .._config import Config


def add(
    engine: _native.Engine, config: Config, tokens: str | Iterable[str], special: bool, roles: dict[str, str | None]
) -> tuple[_native.Engine, Config]:
    """New tokens are numbered in the order of `tokens`, and then in that of `roles`."""
    given = {role: _checked(role, token) for role, token in roles.items() if token is not None}
    added = [(_checked("tokens", token), special) for token in _in_order(tokens)]
    added += [(token, True) for token in given.values()]
    named = config.named_tokens | given
    engine = _native.with_tokens(engine, added, list(config.chat_templates.values()), named)

    def id_of(role: str, old: int | None) -> int | None:
        return _native.token_to_id(engine, given[role]) if role in given else old

    eos_id, stop_ids = id_of("eos_token", config.eos_id), config.stop_ids
    # A model that is taught a new end token must be stopped at it.
    if "eos_token" in given and eos_id is not None and stop_ids and isinstance(stop_ids, tuple):
        stop_ids = tuple(dict.fromkeys([*stop_ids, eos_id]))
    return engine, config._replace(
        bos_id=id_of("bos_token", config.bos_id),
        eos_id=eos_id,
        pad_id=id_of("pad_token", config.pad_id),
        named_tokens=named,
        stop_ids=stop_ids,
    )


def _in_order(tokens: str | Iterable[str]) -> Iterable[str]:
    if isinstance(tokens, str):
        return [tokens]
    if isinstance(tokens, Mapping):
        raise ArgumentTypeError(Keyword("tokens"), " get the next IDs, so pass a list of them, and roles as keywords")
    if isinstance(tokens, set | frozenset):
        raise ArgumentTypeError(Keyword("tokens"), " is a set, whose order would give other IDs in each run; sort it")
    if isinstance(tokens, bytes) or not isinstance(tokens, Iterable):
        raise _arguments.wrong_type("tokens", tokens, "a list of str")
    return tokens


def _checked(name: str, token: object) -> str:
    if not isinstance(token, str):
        raise ArgumentTypeError(Keyword(name), f" has {token!r:.60}; pass a token's text as a str")
    if not token:
        raise ArgumentError(Keyword(name), " has an empty string, which can be no token; leave it out")
    try:
        token.encode()
    except UnicodeEncodeError:
        raise ArgumentError(Keyword(name), f" has {token!r:.60}, with a surrogate; pass whole characters") from None
    return token
