"""Learning a tokenizer from texts and files."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from . import _native
from ._config import Config
from ._figures import whole
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from ._native import TrainingOptions

Model = Literal["bpe", "sentencepiece-bpe", "unigram", "wordpiece"]

_DEFAULT_UNKNOWN = {"sentencepiece-bpe": "<unk>", "unigram": "<unk>", "wordpiece": "[UNK]"}


class TrainingWarning(UserWarning):
    """Training gave a tokenizer that works, but is not quite the one that was asked for."""


def train(
    texts: Iterable[str | os.PathLike[str]] | os.PathLike[str],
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
    field: str = "text",
    threads: int | None = None,
    progress: bool | None = None,
    name: str = "trained",
) -> Tokenizer:
    """Learns a tokenizer. The same input gives the same tokenizer on any number of threads.

    Args:
        texts: Read once. A `str` is a text, and a `Path` is a file of text or JSON Lines, plain or compressed.
        vocab_size: The number of IDs, with special tokens.
        model: "bpe" (byte-level), "sentencepiece-bpe", "unigram" or "wordpiece".
        pattern: How "bpe" splits text: "gpt2", "cl100k", "o200k", or a regular expression as tiktoken takes it.
        special_tokens: They get the last IDs in "bpe" and the first in the others. Nothing is learned from them.
        merges: The number of merges for the two kinds of BPE. Given with `vocab_size`, the smaller result counts.
        min_frequency: A pair that is seen less often is not merged.
        max_token_length: In bytes for "bpe", and in characters for the others.
        max_word_length: For "wordpiece", a longer word is unknown and nothing is learned from it. By default the limit
            covers the corpus: it is 100 characters, or the longest word's length up to 1,000.
        character_coverage: The share of the text whose characters get tokens. The rarest are left out.
        normalization: The Unicode form that the tokenizer puts all text in.
        lowercase: Whether the tokenizer puts all text in lower case.
        bos_token: The start token. Like the next three, it joins `special_tokens`. By default it is the only one of
            them that has a usual spelling for the role.
        eos_token: The end token.
        pad_token: The padding token.
        unk_token: The unknown token, which all models but "bpe" have.
        frame: Whether `prepare` puts [CLS] and [SEP], or the start and end tokens, around each text.
        field: The field of a JSON Lines record that holds its text.
        threads: All cores by default.
        progress: Whether to show a bar on standard error. By default, only if that is a terminal.
        name: The tokenizer's name.

    Raises:
        ValueError: The corpus is empty, a file is damaged, the pattern skips text, or an option is impossible.
        FileNotFoundError: A file does not exist.

    Warns:
        TrainingWarning: The vocabulary came out smaller.
    """
    if isinstance(texts, (str, bytes)):
        raise TypeError("texts must be an iterable: pass [text] for one text, or [Path(name)] for a file")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise TypeError(
            f"texts is a {type(texts).__name__}, of which only the keys would be learned; pass the texts themselves, "
            "such as one column, or Counter(counts).elements() for texts with counts"
        )
    specials = list(special_tokens)
    if isinstance(special_tokens, (str, set, frozenset, dict)) or not all(isinstance(item, str) for item in specials):
        raise TypeError("special_tokens must be a list of strings, in the order of their IDs")
    _check_counts(0, vocab_size=vocab_size, merges=merges, min_frequency=min_frequency)
    _check_counts(1, max_token_length=max_token_length, max_word_length=max_word_length, threads=threads)
    given = {"bos_token": bos_token, "eos_token": eos_token, "pad_token": pad_token, "unk_token": unk_token}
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
        "character_coverage": character_coverage,
        "normalization": normalization,
        "lowercase": lowercase,
        "threads": threads,
    }
    items = [texts] if isinstance(texts, os.PathLike) else texts
    if progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
        from ._training_bar import progress_bar

        with progress_bar(items) as report:
            engine, missing = _native.train(items, field, options, report)
    else:
        engine, missing = _native.train(items, field, options, None)

    if missing:
        size = engine.max_id() + 1
        message = (
            f"the corpus ran out of pairs to merge, so the vocabulary is smaller: {size:,} entries, "
            f"not {size + missing:,}; add text, or loosen min_frequency or max_token_length"
        )
        if isinstance(items, (list, tuple)) and isinstance(items[0], str) and os.path.isfile(items[0][:4096]):
            message += f". A str is a text: to read a file, pass Path({items[0]!r})"
        warnings.warn(message, TrainingWarning, stacklevel=2)
    return Tokenizer(name, engine, _config(engine, roles))


def _check_counts(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and whole(name, count, least) > sys.maxsize:
            raise ValueError(f"{name} cannot be {count}; the most is {sys.maxsize}")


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
            raise ValueError(f"frame=True needs one {role}, and it could be {' or '.join(candidates[role])}; name it")
    if not any(frame):
        raise ValueError("frame=True needs a bos_token or an eos_token")
    return frame[0], frame[1]


def _config(engine: _native.Engine, roles: dict[str, str]) -> Config:
    ids = {content: token_id for content, token_id, _ in engine.added_tokens()}
    bos_id, eos_id, pad_id = (ids.get(roles.get(role, "")) for role in ("bos_token", "eos_token", "pad_token"))
    return Config(bos_id=bos_id, eos_id=eos_id, pad_id=pad_id, named_tokens=roles)
