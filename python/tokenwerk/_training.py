"""Learning a tokenizer from texts and files."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from . import _arguments, _native
from ._config import Config
from ._errors import ArgumentError, ArgumentTypeError, Keyword, TrainingWarning
from ._public import public
from ._results import Text
from ._texts.formats import Reading
from ._texts.training import for_training
from ._texts.walker import Walker
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from ._native import TrainingOptions

Model = Literal["bpe", "sentencepiece-bpe", "unigram", "wordpiece"]

_FRAME = Keyword("frame=True")
_DEFAULT_UNKNOWN = {"sentencepiece-bpe": "<unk>", "unigram": "<unk>", "wordpiece": "[UNK]"}


@public
def train(
    texts: Iterable[str | os.PathLike[str] | Text] | os.PathLike[str],
    vocab_size: int | None = None,
    model: Model = "bpe",
    pattern: str = "cl100k",
    special_tokens: Sequence[str] = (),
    *,
    merges: int | None = None,
    min_frequency: int = 1,
    max_token_length: int | None = None,
    max_word_length: int | None = None,
    character_coverage: float | None = None,
    normalization: Literal["nfc", "nfd", "nfkc", "nfkd"] | None = None,
    lowercase: bool = False,
    bos_token: str | None = None,
    eos_token: str | None = None,
    pad_token: str | None = None,
    unk_token: str | None = None,
    frame: bool = False,
    field: str | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: bool | None = None,
    name: str = "trained",
) -> Tokenizer:
    """Learns a tokenizer. The same input gives the same tokenizer on any number of threads.

    Args:
        texts: Read once, on the calling thread. A `str` is a text. A `Path` is a file, a folder or a glob, which is
            [read](files.md) as by `read_texts`, but a .json file always holds records. What `read_texts` returns works
            too.
        vocab_size: The number of IDs, with special and byte tokens.
        model: `"bpe"` (byte-level), `"sentencepiece-bpe"`, `"unigram"` or `"wordpiece"`.
        pattern: How `"bpe"` splits text: `"gpt2"`, `"cl100k"`, `"o200k"`, or a regular expression as tiktoken takes
            it. It must skip no text of the corpus.
        special_tokens: In the order of their IDs, which are the last in `"bpe"` and the first in the other models.
        merges: The number of merges for the two kinds of BPE. Given with `vocab_size`, the smaller result counts.
        min_frequency: A pair that is seen less often is not merged.
        max_token_length: By default 16,384 bytes for `"bpe"`, 100 characters for `"wordpiece"`, and otherwise 16
            characters. `"unigram"` allows up to 64.
        max_word_length: For `"wordpiece"`, a longer word is unknown, and nothing is learned from it. By default it is
            100 characters, or the length of the corpus's longest word.
        character_coverage: The commonest characters get tokens until they cover this share of the corpus. By default
            0.9995, and 1 for `"wordpiece"`. The SentencePiece models keep fewer if `vocab_size` has no room for them.
        normalization: `"nfc"`, `"nfd"`, `"nfkc"` or `"nfkd"`: the Unicode form that the tokenizer puts all text in.
        lowercase: Whether the tokenizer puts all text in lower case.
        bos_token: The start token. Like the next three, it is added after `special_tokens` if it is not among them.
            By default it is the special token with a [usual name](tokenizers.md#roles) for the role, if only one has.
        eos_token: The end token.
        pad_token: The padding token.
        unk_token: The unknown token, which all models but `"bpe"` have.
        frame: Whether `prepare` puts `[CLS]` and `[SEP]`, or the start and end tokens, around each text.
        field: As for `read_texts`.
        encoding: As for `read_texts`.
        threads: By default, all cores.
        progress: Whether to show a bar on standard error. By default, only if that is a terminal.
        name: The tokenizer's name.

    Raises:
        ArgumentError: An option is impossible.
        InputError: The corpus is empty, a file is damaged, or the pattern skips text.

    Warns:
        TrainingWarning: The vocabulary came out smaller, or files were left out.
    """
    if isinstance(texts, (str, bytes)):
        raise ArgumentTypeError(
            Keyword("texts"), " must be an iterable: pass [text] for one text, or [Path(name)] for a file"
        )
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise ArgumentTypeError(
            f"texts is a {type(texts).__name__}, of which only the keys would be learned; pass the texts themselves, "
            "such as one column, or Counter(counts).elements() for texts with counts"
        )
    is_ordered = isinstance(special_tokens, Iterable) and not isinstance(special_tokens, (str, set, frozenset, dict))
    specials = list(special_tokens) if is_ordered else []
    if not is_ordered or not all(isinstance(item, str) for item in specials):
        raise ArgumentTypeError(Keyword("special_tokens"), " must be a list of strings, in the order of their IDs")
    _check_counts(0, vocab_size=vocab_size, merges=merges)
    _arguments.whole("min_frequency", min_frequency, most=sys.maxsize)
    _check_counts(1, max_token_length=max_token_length, max_word_length=max_word_length, threads=threads)
    given = {"bos_token": bos_token, "eos_token": eos_token, "pad_token": pad_token, "unk_token": unk_token}
    optional = given | {"pattern": pattern, "normalization": normalization}
    for argument, value in (optional | {"model": model, "name": name}).items():
        if value is not None or argument not in optional:
            _arguments.text(value, argument)
    roles = _roles(model, specials, given)
    specials += [token for token in dict.fromkeys(roles.values()) if token not in specials]

    options: TrainingOptions = {
        "model": model,
        "vocab_size": vocab_size,
        "merges": merges,
        "pattern": None if pattern == "cl100k" else _spell_out_word_class(pattern),
        "special_tokens": specials,
        "unknown_token": roles.get("unk_token"),
        "frame": _frame(model, specials, roles, given) if frame else (None, None),
        "min_frequency": min_frequency,
        "max_token_length": max_token_length,
        "max_word_length": max_word_length,
        "character_coverage": _arguments.real("character_coverage", character_coverage),
        "normalization": normalization,
        "lowercase": bool(lowercase),
        "threads": threads,
    }
    items = [texts] if isinstance(texts, os.PathLike) else _arguments.several(texts)
    walker = Walker(Reading(field, encoding=encoding, prefers="records"))
    corpus, size = for_training(items, walker)
    try:
        if progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
            from ._training_bar import progress_bar

            with progress_bar(size) as report:
                engine, missing = _native.train(corpus, options, report)
        else:
            engine, missing = _native.train(corpus, options, None)
    finally:
        for path, reason in walker.left_out:
            warnings.warn(TrainingWarning(f"left out {path}: {reason}"), stacklevel=2)
    if missing:
        warnings.warn(_smaller(engine.max_id() + 1, missing, items), stacklevel=2)
    return Tokenizer(name, engine, _config(engine, roles))


def _smaller(size: int, missing: int, items: object) -> TrainingWarning:
    parts = [
        f"the corpus ran out of pairs to merge, so the vocabulary is smaller: {size:,} entries, "
        f"not {size + missing:,}; add text, or loosen ",
        Keyword("min_frequency"),
        " or ",
        Keyword("max_token_length"),
    ]
    if isinstance(items, (list, tuple)) and isinstance(items[0], str) and os.path.isfile(items[0][:4096]):
        parts.append(f". A str is a text: to read a file, pass Path({items[0]!r})")
    return TrainingWarning(*parts)


def _check_counts(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None:
            _arguments.whole(name, count, least, sys.maxsize)


def _spell_out_word_class(pattern: str) -> str:
    r"""A tokenizer.json means other characters by \w than tiktoken does. Spelled out, tiktoken's are saved exactly."""
    word = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}"
    classes = {r"\w": f"[{word}]", r"\W": f"[^{word}]"}
    return re.sub(r"(?s)\\.", lambda escape: classes.get(escape[0], escape[0]), pattern)


def _roles(model: str, specials: list[str], given: dict[str, str | None]) -> dict[str, str]:
    """The special token that has each role, under transformers' names."""
    roles = {role: tokens[0] for role, tokens in _native.role_candidates(specials) if len(tokens) == 1}
    if model in _DEFAULT_UNKNOWN:
        roles.setdefault("unk_token", _DEFAULT_UNKNOWN[model])
    roles |= {role: token for role, token in given.items() if token is not None}
    # This order numbers the tokens that are not among `specials`.
    return {role: roles[role] for role in [*given, *roles] if role in roles}


def _frame(
    model: str, specials: list[str], roles: dict[str, str], given: dict[str, str | None]
) -> tuple[str | None, str | None]:
    """The tokens before and after a text. WordPiece prefers BERT's, and the other models the start and end tokens."""
    candidates, frame = dict(_native.role_candidates(specials)), []
    for role, berts in ("bos_token", "cls_token"), ("eos_token", "sep_token"):
        first, second = (berts, role) if model == "wordpiece" else (role, berts)
        frame.append(given[role] or roles.get(first) or roles.get(second))
        if frame[-1] is None and candidates[role]:
            raise ArgumentError(
                _FRAME, " needs one ", Keyword(role), f", and it could be {' or '.join(candidates[role])}; name it"
            )
    if not any(frame):
        raise ArgumentError(_FRAME, " needs a ", Keyword("bos_token"), " or an ", Keyword("eos_token"))
    return frame[0], frame[1]


def _config(engine: _native.Engine, roles: dict[str, str]) -> Config:
    ids = {content: token_id for content, token_id, _ in engine.added_tokens()}
    bos_id, eos_id, pad_id = (ids.get(roles.get(role, "")) for role in ("bos_token", "eos_token", "pad_token"))
    return Config(bos_id=bos_id, eos_id=eos_id, pad_id=pad_id, named_tokens=roles)
