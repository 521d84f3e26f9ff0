"""The filters, tests and functions that templates can use: Jinja's and transformers', each behind its check.

Left out are lipsum, pprint, random, striptags, urlize, wordwrap and xmlattr, which are unbounded or never the same.
"""

import json
from collections.abc import Callable, Iterator, Sized
from datetime import datetime
from typing import Any

import jinja2
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import safe_range
from jinja2.utils import Cycler, Joiner, Namespace

from .growth import MAX_PATTERN
from .meter import meter, over_limit
from .operations import apply, as_text, call_text_method, concatenate, eagerly, listed
from .weighing import Weight

_Function = Callable[..., Any]
_JINJA = jinja2.Environment()


def _soft_text(value: object) -> str:
    return value if isinstance(value, str) else as_text(value)


def _tojson(
    context: Context,
    x: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> Any:
    """As in transformers: unlike Jinja's, it keeps the order of keys, and escapes neither HTML nor other scripts."""
    if sort_keys:
        Weight(x)
        x = _sorted(x)  # Beforehand, since the stand-ins by which it is traced would sort differently.
    return apply("tojson", json.dumps, x, ensure_ascii=ensure_ascii, indent=indent, separators=separators)


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return list(map(_sorted, value)) if isinstance(value, list | tuple) else value


def _bound(context: Context, name: str) -> _Function:
    """Jinja's own filter, with whichever of the context and the environment it asks for."""
    function: _Function = _JINJA.filters[name]
    if (wanted := getattr(function, "jinja_pass_arg", None)) is None:
        return function
    first = {"context": context, "eval_context": context.eval_ctx, "environment": context.environment}[wanted.name]
    return lambda *args, **kwargs: function(first, *args, **kwargs)


def _computing(name: str) -> _Function:
    """A filter that makes a new string or number."""
    return lambda context, /, *args, **kwargs: apply(name, _bound(context, name), *args, **kwargs)


def _picking(name: str) -> _Function:
    """A filter that takes the same time for any value, and builds nothing."""
    return lambda context, /, *args, **kwargs: _bound(context, name)(*args, **kwargs)


def _arranging(name: str) -> _Function:
    """A filter that selects or orders items, which keep their origins."""

    def arrange(context: Context, items: Any, /, *args: Any, **kwargs: Any) -> Any:
        active, options = meter(), [*args, *kwargs.values()]
        options_size = Weight(*options).size
        if name == "dictsort" and not isinstance(items, dict):
            raise TypeError("dictsort is not available for anything but a dict")  # It would call a namespace's `items`.
        if isinstance(items, str):
            active.afford(items=len(items))
        if name in ("batch", "slice"):
            active.afford(items=sum(option for option in options if isinstance(option, int) and option > 0))
        if name in ("dictsort", "groupby", "max", "min", "sort", "sum", "unique"):
            keys = 1 + sum(option.count(",") for option in options if isinstance(option, str))
            weight = Weight(items)
            active.afford(weight.size * keys)
            if name == "groupby":  # Its default may be copied for each item.
                active.afford((len(items) if isinstance(items, Sized) else weight.items) * options_size)
        if name in ("sum", "unique"):
            items = active.each(items)  # Either can take the square of the number of items.
        result = _bound(context, name)(items, *args, **kwargs)
        if name in ("batch", "groupby", "slice"):
            groups = [_keep_group(group) for group in active.each(result)]
            result = groups if name == "groupby" else iter(groups)
        if isinstance(result, Iterator) and name not in ("max", "min"):
            return eagerly(result)
        return active.keep(result)

    return arrange


def _keep_group(group: Any) -> Any:
    meter().keep(group[1] if isinstance(group, tuple) else group)
    return group


def _join(context: Context, value: Any, d: object = "", attribute: Any = None) -> str:
    items = listed(value)
    if attribute is not None:
        items = list(map(make_attrgetter(context.environment, attribute), items))
    separator = as_text(d)
    return concatenate([text for item in meter().each(items) for text in (separator, as_text(item))][1:])


def _format(context: Context, value: object, /, *args: object, **kwargs: object) -> Any:
    if args and kwargs:
        raise TypeError("format takes positional or keyword arguments, but not both")
    return apply("%", lambda text, values: text % values, _soft_text(value), kwargs or args)


def _replace(context: Context, s: object, old: object, new: object, count: int | None = None) -> Any:
    return call_text_method(getattr, "replace", as_text(s), as_text(old), as_text(new), -1 if count is None else count)


_COMPUTING = """abs capitalize e escape filesizeformat float forceescape indent int lower round safe title truncate
    upper urlencode wordcount"""
_PICKING = "count d default first last length"
_ARRANGING = """attr batch dictsort groupby items list map max min reject rejectattr reverse select selectattr slice
    sort sum unique"""
_FILTERS: dict[str, _Function] = {
    **{name: _computing(name) for name in _COMPUTING.split()},
    **{name: _picking(name) for name in _PICKING.split()},
    **{name: _arranging(name) for name in _ARRANGING.split()},
    "center": lambda context, value, width=80: call_text_method(getattr, "center", _soft_text(value), width),
    "format": _format,
    "join": _join,
    "replace": _replace,
    "string": lambda context, value: _soft_text(value),
    "tojson": _tojson,
    "trim": lambda context, value, chars=None: call_text_method(getattr, "strip", _soft_text(value), chars),
}
# Jinja runs a filter while it compiles, outside all limits, unless the filter asks for the context.
FILTERS = {name: jinja2.pass_context(function) for name, function in _FILTERS.items()}


def _test(name: str, test: _Function) -> _Function:
    def checked(context: Context, /, *args: Any, **kwargs: Any) -> Any:
        Weight(*args, *kwargs.values())
        if name in ("odd", "even", "divisibleby") and isinstance(args[0], str):
            raise TypeError(f"a string cannot be tested with {name}")  # Its `%` would format it.
        return test(context.environment, *args, **kwargs) if name in ("filter", "test") else test(*args, **kwargs)

    return jinja2.pass_context(checked)


_OF_TYPE = """boolean callable defined escaped false float integer iterable mapping none number sameas sequence string
    true undefined"""
TESTS = {
    name: test if name in _OF_TYPE.split() else _test(name, test)  # type: ignore[arg-type]
    for name, test in _JINJA.tests.items()
}


def _raise_exception(message: object) -> None:
    raise jinja2.TemplateError(as_text(message))


def _strftime_now(format: str) -> Any:
    if len(format) > MAX_PATTERN:
        raise over_limit("has a date format over the limit of {} characters", MAX_PATTERN)
    return apply("strftime", datetime.now().strftime, format)


def _range(*args: int) -> range:
    return safe_range(*map(meter().keep, args))


def _dict(entries: Any = (), /, **named: object) -> dict[Any, Any]:
    made: dict[Any, Any] = {}
    # Only keys are weighed, since values are not looked into.
    for key, value in meter().each(entries.items() if isinstance(entries, dict) else listed(entries)):
        Weight(key)
        made[key] = value
    return meter().keep(made | named)


class TemplateNamespace(Namespace):
    def __setitem__(self, name: str, value: object) -> None:
        # Given an attribute such as `__html__`, Jinja itself would call it.
        if name.startswith("_"):
            raise TypeError(f"the attribute {name!r:.60} of a namespace must not begin with an underscore")
        meter().step()
        Namespace.__setitem__(self, name, value)


def _namespace(entries: Any = (), /, **named: object) -> Namespace:
    namespace, attributes = TemplateNamespace(), _dict(entries, **named)
    for name, value in attributes.items():
        namespace[name] = value
    return meter().keep(namespace, len(attributes))


def fromkeys(keys: Any, value: object = None) -> dict[Any, Any]:
    return _dict([(key, value) for key in listed(keys)])


vars(_dict)["fromkeys"] = fromkeys

FUNCTIONS: dict[str, _Function] = {
    "cycler": lambda *items: meter().keep(Cycler(*items), len(items)),
    "dict": _dict,
    "joiner": Joiner,
    "namespace": _namespace,
    "raise_exception": _raise_exception,
    "range": _range,
    "strftime_now": _strftime_now,
}
