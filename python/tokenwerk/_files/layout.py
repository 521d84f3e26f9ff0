"""The names of a model's files, and which of them make its tokenizer. This is the same on a disk and on the hub."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .._errors import InputError, Keyword

if TYPE_CHECKING:
    from collections.abc import Collection

TOKENIZER, TOKENIZER_CONFIG, MODEL_CONFIG, TEKKEN = (
    "tokenizer.json",
    "tokenizer_config.json",
    "config.json",
    "tekken.json",
)
# The first of these in a folder is its vocabulary.
VOCABULARIES = (
    TOKENIZER,
    TEKKEN,
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "vocab.json",
    "vocab.txt",
    "tiktoken.model",
)
SETTINGS = (TOKENIZER_CONFIG, "special_tokens_map.json", "added_tokens.json")
GENERATION_CONFIG = "generation_config.json"
CHAT_TEMPLATE = "chat_template.jinja"
MORE_CHAT_TEMPLATES = "additional_chat_templates"
# Where a processor for images or sound keeps the template, if the tokenizer has none.
PROCESSOR_TEMPLATE = "chat_template.json"
# The two halves of a BPE vocabulary, under the hub's names and under OpenAI's. A prefix may come before both.
HALVES = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))

_OTHER_VOCABULARY = re.compile(r"[^/]*(\.model(\.v\d\w*)?|\.tiktoken|-vocab\.json|encoder\.json)")
# Later parts of a split model, image projectors, adapters and the statistics for quantizing have no tokenizer.
_GGUF_WITHOUT_TOKENIZER = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.|mmproj|imatrix|lora|adapter", re.IGNORECASE)
_GGUF_VARIANT = re.compile(
    r"([-._](ud-|i1-)?([it]?q\d\w*|b?fp?(16|32)|mxfp4\w*|nvfp4\w*))?(-imat)?(-00001-of-\d{5})?\.gguf$", re.IGNORECASE
)


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def vocabularies(names: Collection[str]) -> list[str]:
    """The vocabulary among a folder's files. There are several only where nothing says which one is meant."""
    if usual := [name for name in VOCABULARIES if name in names][:1]:
        return usual
    if others := sorted(filter(_OTHER_VOCABULARY.fullmatch, names)):
        return others
    ggufs = sorted(name for name in names if is_gguf(name) and not name.startswith("."))
    models = [name for name in ggufs if not _GGUF_WITHOUT_TOKENIZER.search(name)]
    # If no name promises a tokenizer, the first file is read all the same, and its header says what it is.
    models = [name for name in models or ggufs[:1] if "/" not in name]
    # One model at several precisions has one tokenizer.
    return sorted({_GGUF_VARIANT.sub("", name).lower(): name for name in sorted(models, reverse=True)}.values())


def needed(names: Collection[str], vocabularies: list[str]) -> list[str]:
    """These vocabularies, and those of `names` that are read with them."""
    if any(map(is_gguf, vocabularies)):
        return vocabularies
    beside = [*SETTINGS, MODEL_CONFIG, GENERATION_CONFIG, CHAT_TEMPLATE, PROCESSOR_TEMPLATE]
    for vocabulary in vocabularies:
        beside += [TEKKEN] if vocabulary == TOKENIZER else other_halves(vocabulary)
    more = [name for name in names if name.startswith(f"{MORE_CHAT_TEMPLATES}/") and name.endswith(".jinja")]
    return [*vocabularies, *(name for name in dict.fromkeys(beside) if name in names), *more]


def other_halves(path: str) -> list[str]:
    """The merge list that goes with a vocab.json by its name, or the other way round."""
    pairs = [*HALVES, *(pair[::-1] for pair in HALVES)]
    return [path.removesuffix(own) + other for own, other in pairs if path.endswith(own)]


def no_vocabulary(source: str, names: Collection[str]) -> InputError:
    """Why a folder with these files, and those of its subfolders, does not load."""
    if found := vocabularies(names):
        listed = ", ".join(found[:10]) + ", ..." * (len(found) > 10)
        return InputError(f"{source} holds several vocabularies ({listed}); pick one with ", Keyword("filename="))
    by_folder: dict[str, list[str]] = {}
    for name in names:
        folder, _, file = name.rpartition("/")
        by_folder.setdefault(folder, []).append(file)
    if below := sorted(folder for folder, files in by_folder.items() if vocabularies(files)):
        others = f", and so has {', '.join(below[1:10])}" if below[1:] else ""
        problem = f"{source} has no tokenizer of its own, but {below[0]} has one{others}; pass "
        return InputError(problem, Keyword(f'subfolder="{below[0]}"'))
    return InputError(f"{source} holds none of {', '.join(VOCABULARIES)}, *.tiktoken and *.gguf")
