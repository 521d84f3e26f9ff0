"""Checks the arguments that go with a chat."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Literal

from .._arguments import UNLESS_CONTINUED, wrong_type
from .._errors import ArgumentError, ArgumentTypeError, Keyword

Ending = Literal["closed", "prompt", "content", "reasoning"]

INSTRUCTING = ("system", "developer")
REASONING = ("reasoning_content", "thinking", "reasoning")
# A template gets these from arguments of their own.
_RESERVED = ("messages", "tools", "add_generation_prompt", "continue_final_message")
_OPTIONS_OF_TRANSFORMERS = [
    "max_length",
    "padding",
    "return_assistant_tokens_mask",
    "return_dict",
    "return_tensors",
    "tokenize",
    "truncation",
]


def as_list(items: Iterable[Any], name: str) -> list[Any]:
    if type(items) is list:
        return items
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise wrong_type(name, items, "a list")
    return list(items)


def ending(add_generation_prompt: object, continue_final_message: object) -> Ending:
    if not continue_final_message:
        return "prompt" if add_generation_prompt else "closed"
    if add_generation_prompt and add_generation_prompt is not UNLESS_CONTINUED:
        raise ArgumentError(
            Keyword("continue_final_message"),
            " goes on with the last message, and ",
            Keyword("add_generation_prompt"),
            " opens a new one; leave one of them out",
        )
    if not isinstance(continue_final_message, str) or continue_final_message == "content":
        return "content"
    if continue_final_message not in REASONING:
        problem = f" is {continue_final_message!r:.60}; pass True, 'content' or 'reasoning_content'"
        raise ArgumentError(Keyword("continue_final_message"), problem)
    return "reasoning"


def check_keywords(keywords: Mapping[str, object], read: Collection[str], method: Callable[..., object]) -> None:
    """Refuses a keyword that is not among those that the format reads. `method` is the one that was given it."""
    for name, value in keywords.items():
        if name in _RESERVED:
            raise ArgumentTypeError(f"{method.__name__} does not take {name}; leave it out")
        if name in read or name.endswith("_token") or (name == "documents" and value is None):
            continue
        if name in _OPTIONS_OF_TRANSFORMERS:
            raise ArgumentTypeError(
                Keyword(name), " is an option of transformers, which tokenwerk does not have; leave it out"
            )
        from difflib import get_close_matches

        own = method.__code__.co_varnames[1 : method.__code__.co_argcount + method.__code__.co_kwonlyargcount]
        settings = sorted(set(read).difference(_RESERVED))
        if name in (*INSTRUCTING, "instructions"):
            advice = "make it the first message, with the role 'system'"
        elif nearest := get_close_matches(name, [*own, *settings], n=1):
            advice = f"did you mean {nearest[0]!r}?"
        else:
            advice = f"it reads {', '.join(settings) or 'none':.300}. Variables in chat_template_kwargs go unchecked"
        raise ArgumentTypeError(f"the chat format has no setting {name!r:.60}, and would ignore it; {advice}")


def with_unchecked(keywords: dict[str, Any], unchecked: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, and the variables of `chat_template_kwargs`."""
    if not isinstance(unchecked, Mapping) or not all(isinstance(name, str) for name in unchecked):
        raise wrong_type("chat_template_kwargs", unchecked, "a dict of names and their values")
    for name in unchecked:
        if name in _RESERVED or name in keywords:
            problem = f" has {name!r:.60}, which is an argument of the call too; give it only as the argument"
            raise ArgumentError(Keyword("chat_template_kwargs"), problem)
    return {**keywords, **unchecked}
