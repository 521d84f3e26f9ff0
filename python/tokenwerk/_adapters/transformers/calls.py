"""The methods that an accelerated tokenizer has in the place of transformers' own.

Each does its work on our engine, or else hands the call on as it came and counts that. A call with a wrong argument is
handed on too, so the error is always transformers'.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import update_wrapper
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..._errors import Error
from ..._model_input import Layout, Padded
from . import batches, tally, watch
from .mirror import Mirror

if TYPE_CHECKING:
    _Base = Any
else:
    _Base = object

_ARGUMENTS = "an argument or a text is not one that tokenwerk takes"
_ODD_TOKENS = "the IDs hold broken UTF-8, or an added token that tokenizers decodes in its own way"
_SPLITS_SPECIAL = "split_special_tokens is on"
# What the engine raises for a call that it does not take.
_REFUSALS = (Error, TypeError, OverflowError, UnicodeError)
_SEQUENCES = (list, tuple)
_UNFRAMED, _FRAMED = Layout(add_special_tokens=False), Layout()
# The methods that a plain call passes through, from the caller to the backend. A shortcut would skip a class's own.
_ENCODING_PATH = (
    "_batch_encode_plus",
    "_call_one",
    "_convert_encoding",
    "_encode_plus",
    "_get_padding_truncation_strategies",
    "_switch_to_input_mode",
    "encode_plus",
    "set_truncation_and_padding",
)
_DECODING_PATH = ("decode", "_decode")
_REPLACED_WHOLLY = ("_convert_encoding", "set_truncation_and_padding")
# transformers 4 refuses any other keyword, where 5 passes over it.
_KEYWORDS_OF_4 = frozenset(
    [
        "add_special_tokens",
        "is_split_into_words",
        "max_length",
        "pad_to_multiple_of",
        "padding_side",
        "padding_strategy",
        "return_attention_mask",
        "return_length",
        "return_offsets_mapping",
        "return_overflowing_tokens",
        "return_special_tokens_mask",
        "return_tensors",
        "return_token_type_ids",
        "split_special_tokens",
        "stride",
        "truncation_strategy",
        "verbose",
    ]
)


def _inherits(tokenizer: FastCalls, names: tuple[str, ...]) -> bool:
    """Whether none of these methods is replaced, by a class before ours or by a patch to a class or the object."""
    methods, usual = tokenizer._usual_methods[names]
    return methods(type(tokenizer)) == usual and tokenizer.__dict__.keys().isdisjoint(names)


def usual_methods(kind: type) -> dict[tuple[str, ...], tuple[Callable[[type], object], object]]:
    """For each list of names: what reads those methods off a class, and what that gives for `kind`."""
    paths = _ENCODING_PATH, _DECODING_PATH, _DECODING_PATH[1:], _REPLACED_WHOLLY
    readers = {names: attrgetter(*(name for name in names if hasattr(kind, name))) for names in paths}
    return {names: (read, read(kind)) for names, read in readers.items()}


def _threads() -> int | None:
    is_off = os.environ.get("TOKENIZERS_PARALLELISM", "true").lower() in ("", "0", "f", "false", "n", "no", "off")
    return 1 if is_off else None


class FastCalls(_Base):  # type: ignore[misc]
    """For the tokenizers that have a `tokenizers.Tokenizer` as their backend, in transformers 4.57 and 5."""

    def _on_original(self, reason: str, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        tally.of(self)[reason] += 1
        return call(*arguments, **options)

    # Shortcuts for one text with no options. They skip transformers' handling of arguments, which takes several times
    # as long as the work.

    def _plain_mirror(self, text: object, options: dict[str, Any], is_framed: bool) -> tuple[Mirror | None, bool]:
        """The mirror, or `None` if there is no shortcut, and whether to add special tokens."""
        is_framed = options.get("add_special_tokens", is_framed)
        if (
            type(text) is str
            and type(is_framed) is bool
            and len(options) == ("add_special_tokens" in options)
            and not self.split_special_tokens
            and _inherits(self, _ENCODING_PATH)
            and type(mirror := watch.mirror(backend := self._tokenizer)) is Mirror
            and "encode_batch" not in backend.__dict__
            # The long way turns off what an earlier call has left behind.
            and not (backend.truncation or backend.padding or backend.encode_special_tokens)
        ):
            return mirror, is_framed
        return None, is_framed

    def _plain_ids(self, mirror: Mirror, text: str, is_framed: bool) -> list[int] | None:
        try:
            ids = mirror.native.encode(text, is_framed)
        except Error:
            return None
        if ids is not None and len(ids) > self.model_max_length:
            self._eventual_warn_about_too_long_sequence(ids, None, True)
        return ids

    def __call__(self, text: Any = None, *arguments: Any, **options: Any) -> Any:
        mirror, is_framed = self._plain_mirror(None if arguments else text, options, True)
        if mirror is None or not mirror.has_one_segment or (ids := self._plain_ids(mirror, text, is_framed)) is None:
            return super().__call__(text, *arguments, **options)
        data, names = {"input_ids": ids}, self.model_input_names
        if "token_type_ids" in names:
            data["token_type_ids"] = [0] * len(ids)
        if "attention_mask" in names:
            data["attention_mask"] = [1] * len(ids)
        return batches.new(data, 1, (tally.of(self), mirror, text, False, _FRAMED if is_framed else _UNFRAMED, "", 1))

    def encode(self, text: Any, *arguments: Any, **options: Any) -> Any:
        mirror, is_framed = self._plain_mirror(None if arguments else text, options, True)
        ids = None if mirror is None else self._plain_ids(mirror, text, is_framed)
        return super().encode(text, *arguments, **options) if ids is None else ids

    def tokenize(self, text: Any, *arguments: Any, **options: Any) -> Any:
        mirror, is_framed = self._plain_mirror(None if arguments else text, options, False)
        if mirror is not None and not is_framed:
            try:
                done = mirror.native.encode_batch([text], False, _UNFRAMED, ["tokens"], False, "", 1)
            except Error:
                done = None
            if done is not None:
                self._eventual_warn_about_too_long_sequence(tokens := done[0]["tokens"][0], None, True)
                return tokens
        return super().tokenize(text, *arguments, **options)

    # Every other call to encode ends in one of these two. transformers 4 has both, and 5 only the first.

    def _encode_plus(self, text: Any, text_pair: Any = None, *arguments: Any, **options: Any) -> Any:
        original = super()._encode_plus
        if arguments:
            return self._on_original(_ARGUMENTS, original, text, text_pair, *arguments, **options)
        if hasattr(super(), "_batch_encode_plus"):
            return _unbatched(self._batch_encode_plus([(text, text_pair)] if text_pair else [text], **options), options)
        rows, is_batch = _rows(text, text_pair, options.get("is_split_into_words"))
        if options.get("split_special_tokens") is None:
            options["split_special_tokens"] = self.split_special_tokens
        if isinstance(batch := self._encoded(rows, options), str):
            return self._on_original(batch, original, text, text_pair, **options)
        return batch if is_batch else _unbatched(batch, options)

    def _batch_encode_plus(self, batch_text_or_text_pairs: Any, *arguments: Any, **options: Any) -> Any:
        is_usual = not arguments and options.keys() <= _KEYWORDS_OF_4
        batch = self._encoded(batch_text_or_text_pairs, options) if is_usual else _ARGUMENTS
        if isinstance(batch, str):
            return self._on_original(batch, super()._batch_encode_plus, batch_text_or_text_pairs, *arguments, **options)
        return batch

    def _encoded(self, rows: Any, options: dict[str, Any]) -> Any:
        """The `BatchEncoding` of rows as `tokenizers` takes them, or the reason for leaving them to it."""
        if isinstance(mirror := watch.mirror(self._tokenizer), str):
            return mirror
        if "encode_batch" in vars(self._tokenizer) or not _inherits(self, _REPLACED_WHOLLY):
            return "the class has its own way to call the backend"
        if options.get("split_special_tokens") is not False:
            return _SPLITS_SPECIAL
        if options.get("sanitize_control_tokens"):
            return "sanitize_control_tokens is on"
        if type(rows) not in _SEQUENCES or not rows:
            return _ARGUMENTS
        tensors, are_words = options.get("return_tensors"), options.get("is_split_into_words", False)
        torch = sys.modules.get("torch") if tensors == "pt" else None
        threads, fields = _threads() if len(rows) > 1 else 1, self._fields(options)
        try:
            layout, pad_token = self._layout(mirror, options)
            as_arrays = tensors == "np" or torch is not None
            done = mirror.native.encode_batch(rows, are_words, layout, fields, as_arrays, pad_token, threads)
        except _REFUSALS:
            return _ARGUMENTS
        if done is None:
            return batches.INEXACT if "offset_mapping" in fields else _ARGUMENTS
        data, kept = done
        self._leave_settings(options)
        batch = batches.new(
            data, kept.first_len(), (tally.of(self), mirror, kept, are_words, layout, pad_token, threads)
        )
        if options.get("max_length") is None:
            longest = max(data["input_ids"], key=len)
            self._eventual_warn_about_too_long_sequence(longest, None, options.get("verbose", True))
        if type(data["input_ids"]) is list:
            return batch.convert_to_tensors(tensors)
        if torch is not None:
            # A tensor that shared an array's memory could not be resized.
            batch.data = {name: torch.tensor(array) for name, array in data.items()}
        return batch

    def _leave_settings(self, options: dict[str, Any]) -> None:
        """transformers leaves a call's settings in the backend, where they are saved and other code finds them."""
        base = sys.modules["transformers.tokenization_utils_base"]
        self.set_truncation_and_padding(
            padding_strategy=options.get("padding_strategy", base.PaddingStrategy.DO_NOT_PAD),
            truncation_strategy=options.get("truncation_strategy", base.TruncationStrategy.DO_NOT_TRUNCATE),
            max_length=options.get("max_length"),
            stride=options.get("stride", 0),
            pad_to_multiple_of=options.get("pad_to_multiple_of"),
            padding_side=options.get("padding_side"),
        )
        if self._tokenizer.encode_special_tokens:
            self._tokenizer.encode_special_tokens = False

    def _fields(self, options: dict[str, Any]) -> list[str]:
        def is_wanted(name: str) -> bool:
            wanted = options.get(f"return_{name}")
            return bool(name in self.model_input_names if wanted is None else wanted)

        optional = {
            "token_type_ids": is_wanted("token_type_ids"),
            "attention_mask": is_wanted("attention_mask"),
            "special_tokens_mask": options.get("return_special_tokens_mask"),
            "offset_mapping": options.get("return_offsets_mapping"),
            "length": options.get("return_length"),
            "overflow_to_sample_mapping": options.get("return_overflowing_tokens"),
        }
        return ["input_ids", *(name for name, wanted in optional.items() if wanted)]

    def _layout(self, mirror: Mirror, options: dict[str, Any]) -> tuple[Layout, str]:
        """Also gives the padding token. Raises `TypeError` for options that `tokenizers` refuses or wraps around."""
        is_framed, max_length = options.get("add_special_tokens", True), options.get("max_length")
        layout = _FRAMED._replace(add_special_tokens=is_framed)
        if (truncation := getattr(options.get("truncation_strategy"), "value", "do_not_truncate")) != "do_not_truncate":
            stride = options.get("stride", 0)
            if max_length < mirror.frame_length + stride:
                raise TypeError("max_length")
            overflow = bool(options.get("return_overflowing_tokens"))
            loses_segments = not (mirror.is_roberta and is_framed)
            is_left = _is_left(self.truncation_side)
            layout = Layout(is_framed, max_length, truncation, is_left, overflow, stride, loses_segments)
        if (padding := getattr(options.get("padding_strategy"), "value", "do_not_pad")) == "do_not_pad":
            return layout, ""
        side = options.get("padding_side")
        padded = Padded(
            int(self.pad_token_id),
            self.pad_token_type_id,
            max_length if padding == "max_length" else None,
            options.get("pad_to_multiple_of"),
            _is_left(self.padding_side if side is None else side),
        )
        return layout._replace(padding=padded), self.pad_token

    # Decoding. transformers looks at the type of each ID before it decodes, which the shortcuts leave to the engine.

    def _texts(self, rows: Any, skip_special_tokens: Any, cleans_up: Any) -> list[str] | str:
        """The text of each row of IDs, or the reason for leaving them to the backend."""
        if isinstance(mirror := watch.mirror(self._tokenizer), str):
            return mirror
        if "decode" in vars(self._tokenizer):
            return "the class has its own way to decode"
        texts = []
        for row in rows:
            try:
                if type(row) not in _SEQUENCES or (row and type(row[0]) is not int):
                    return _ARGUMENTS
                if (text := mirror.native.decode(row, skip_special_tokens)) is None:
                    return _ODD_TOKENS
            except _REFUSALS:
                return _ARGUMENTS
            texts.append(text)
        if not (self.clean_up_tokenization_spaces if cleans_up is None else cleans_up):
            return texts
        fields, forces = vars(self), "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
        if mirror.is_bpe and not fields.get(forces, True):
            # transformers 5 passes over the setting, and warns of that once.
            super()._decode([], clean_up_tokenization_spaces=True)
            return texts
        return [self.clean_up_tokenization(text) for text in texts]

    def _decode(
        self, token_ids: Any, skip_special_tokens: Any = False, clean_up_tokenization_spaces: Any = None, **options: Any
    ) -> Any:
        settings = skip_special_tokens, clean_up_tokenization_spaces
        if isinstance(texts := self._texts([[token_ids] if type(token_ids) is int else token_ids], *settings), str):
            return self._on_original(texts, super()._decode, token_ids, *settings, **options)
        return texts[0]

    def decode(self, token_ids: Any, skip_special_tokens: Any = False, *arguments: Any, **options: Any) -> Any:
        is_plain = not arguments and not options and _inherits(self, ("_decode",))
        if is_plain and isinstance(texts := self._texts([_listed(token_ids)], skip_special_tokens, None), list):
            return texts[0]
        return super().decode(token_ids, skip_special_tokens, *arguments, **options)

    def batch_decode(
        self, sequences: Any, skip_special_tokens: Any = False, clean_up_tokenization_spaces: Any = None, **options: Any
    ) -> Any:
        rows, settings = _listed(sequences), (skip_special_tokens, clean_up_tokenization_spaces)
        is_plain = not options and type(rows) in _SEQUENCES and _inherits(self, _DECODING_PATH)
        if is_plain and isinstance(texts := self._texts(rows, *settings), list):
            return texts
        return super().batch_decode(sequences, *settings, **options)


def take_signatures(general: type) -> None:
    """Lets `inspect` and `help` show transformers' own signatures and texts for our methods."""
    for name, method in vars(FastCalls).items():
        if callable(method) and hasattr(general, name):
            update_wrapper(method, getattr(general, name), assigned=("__doc__",), updated=())


def _rows(text: Any, text_pair: Any, are_words: Any) -> tuple[Any, bool]:
    """The rows that transformers 5 would make, or `None` if it would refuse, and whether they are a batch."""
    is_batch = type(text) in _SEQUENCES and (not are_words or (bool(text) and type(text[0]) in _SEQUENCES))
    if text_pair is None:
        return text if is_batch else [text], is_batch
    if not is_batch and type(text_pair) in (str, *_SEQUENCES):
        return [(text, text_pair)] if text_pair else [text], False
    is_paired = is_batch and type(text_pair) in _SEQUENCES and len(text) == len(text_pair)
    return list(zip(text, text_pair, strict=True)) if is_paired else None, True


def _unbatched(batch: Any, options: dict[str, Any]) -> Any:
    if options.get("return_tensors") is None and not options.get("return_overflowing_tokens"):
        batch.data = {name: rows[0] if type(rows[0]) is list else rows for name, rows in batch.data.items()}
    return batch


def _is_left(side: object) -> bool:
    if side not in ("left", "right"):
        raise TypeError("side")
    return side == "left"


def _listed(ids: Any) -> Any:
    """An array of NumPy or a tensor of torch as lists, and anything else as it is."""
    return ids.tolist() if type(ids).__name__ in ("ndarray", "Tensor") else ids


class CountedCalls(_Base):  # type: ignore[misc]
    """For the tokenizers that work in Python. They keep all their calls, which are only counted."""

    def _counted(self) -> Any:
        tally.of(self)["the tokenizer works in Python"] += 1
        return super()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._counted().__call__(*arguments, **options)

    def encode(self, *arguments: Any, **options: Any) -> Any:
        return self._counted().encode(*arguments, **options)

    def decode(self, *arguments: Any, **options: Any) -> Any:
        return self._counted().decode(*arguments, **options)
