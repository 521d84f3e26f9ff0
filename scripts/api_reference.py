"""Writes docs/api.md from the docstrings of the installed tokenwerk. A test fails while the page is out of date."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tokenwerk

PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.md"
HEAD = """# API reference

Every public name, from its docstring. `python scripts/api_reference.py` writes this page, so edit the docstrings."""

# The names on the page, in order. One with a dot is in a submodule.
SECTIONS = {
    "Getting a tokenizer": "get_tokenizer get_encoding encoding_for_model encoding_name_for_model list_encoding_names "
    "train install",
    "transformers": "accelerate fallbacks",
    "Tokenizers": "Tokenizer Encoding Counter",
    "Results": "Token Truncation Chunk Totals PieceMerges Merge FittedChat ChatParts Shortened",
    "Reading files": "read_texts Texts Text LeftOut",
    "Measuring": "Measurement Tally compare_tokenizers compare_counts measuring.Comparison",
    "Reports": "report Report ReportRow ReportedText",
    "Cost": "Prices Usage bill cost.Bill cost.BillRow cost.prices_of "
    "forecast capacity cost.Forecast cost.Volume cost.Capacity",
    "Corpora": "corpus.pack corpus.read corpus.Corpus corpus.Windows corpus.Shard corpus.Source corpus.Skipped",
    "Caches": "set_cache_limits cache_usage CacheUsage",
    "Vocabulary files": "load.load_tiktoken_bpe load.dump_tiktoken_bpe load.data_gym_to_mergeable_bpe_ranks "
    "load.read_file load.read_file_cached load.check_hash",
    "Errors": "Error ArgumentError ArgumentTypeError InputError UnsupportedError LimitError SpecialTokenError "
    "UnknownIdError TemplateError ContextOverflow HubError TrainingWarning",
}
_COLUMNS = {"Args": "Argument", "Attributes": "Attribute", "Raises": "Raises", "Warns": "Warns"}


def resolve(name: str) -> Any:
    found: Any = tokenwerk
    for part in name.split("."):
        found = getattr(found, part)
    return found


def parse(docstring: str | None) -> tuple[str, dict[str, dict[str, str]]]:
    """The prose of a docstring in Google's style, and the entries under each of its headings."""
    prose, *rest = re.split(rf"(?m)^({'|'.join(_COLUMNS)}):\n", inspect.cleandoc(docstring or ""))
    entries = [re.findall(r"(?m)^    (\S+): (.*(?:\n {8}.*)*)", body) for body in rest[1::2]]
    tables = [{name: " ".join(meaning.split()) for name, meaning in each} for each in entries]
    return prose.strip(), dict(zip(rest[::2], tables, strict=True))


def members(cls: type) -> dict[str, Any]:
    """The public methods and properties that a class defines itself. An error's methods are for the library's use."""
    fields = [*getattr(cls, "_fields", ()), *getattr(cls, "__dataclass_fields__", ())]
    own = {name: getattr(cls, name) for name in vars(cls) if not name.startswith("_") and name not in fields}
    own = {name: member for name, member in own.items() if member is not getattr(cls.__base__, name, None)}
    has_code = {name: member for name, member in own.items() if callable(member) or hasattr(member, "__get__")}
    return {} if issubclass(cls, BaseException) else has_code


def parameters(function: Any) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def _call(name: str, function: Any) -> str:
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters(function)])
    return f"`{name}{bare}`".replace("frozenset()", "set()")


def _described(docstring: str | None) -> Iterator[str]:
    prose, tables = parse(docstring)
    yield prose
    for heading, table in tables.items():
        rows = (f"| `{name}` | {meaning.replace('|', chr(92) + '|')} |" for name, meaning in table.items())
        yield "\n".join(
            [f"| {_COLUMNS[heading]} | {'If' if heading in ('Raises', 'Warns') else 'Meaning'} |", "|---|---|", *rows]
        )


def _entry(name: str) -> Iterator[str]:
    found = resolve(name)
    yield f"### {name}"
    # Only a class that users build themselves describes its arguments.
    if not inspect.isclass(found) or "Args" in parse(found.__doc__)[1]:
        yield _call(f"tokenwerk.{name}", found)
    elif issubclass(found, BaseException):
        yield f"Subclass of {' and '.join(f'`{base.__name__}`' for base in found.__bases__)}."
    yield from _described(found.__doc__)
    if not inspect.isclass(found):
        return
    own, short = members(found), name.rpartition(".")[2]
    if rows := [f"| `{key}` | {' '.join(each.__doc__.split())} |" for key, each in own.items() if not callable(each)]:
        yield "\n".join(["| Property | Meaning |", "|---|---|", *rows])
    for key, method in own.items():
        if callable(method):
            yield from (f"#### {short}.{key}", _call(key, method), *_described(method.__doc__))


def page() -> str:
    blocks = [HEAD, " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS)]
    for title, names in SECTIONS.items():
        blocks += [f"## {title}", *(block for name in names.split() for block in _entry(name))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
