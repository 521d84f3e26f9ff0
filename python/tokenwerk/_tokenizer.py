"""The tokenizer that users hold. Its methods check their arguments, and leave the work to the engine or to a feature.

A feature that takes long to import, such as chats, is imported by the methods that need it.
"""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from . import _arguments, _columns, _native
from ._arguments import UNLESS_CONTINUED
from ._config import Config
from ._counting import Counter
from ._errors import ArgumentError, InputError, Keyword, UnsupportedError
from ._files import openai
from ._lazy import lazy
from ._results import Chunk, Merge, PieceMerges, Text, Token, Truncation
from ._special import ALL, NONE, Allowed, Disallowed, Policies

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    import numpy as np
    from numpy.typing import NDArray

    from ._arguments import StrPath
    from ._model_input import Padding, Side, Strategy
    from .chat import FittedChat
    from .chat.fit import FormatSources, Overflow
    from .chat.formats import Formats
    from .chat.requests import CountPart
    from .cost import Usage
    from .measuring import Comparison, Measurement

_PICKLE_FORMAT = 1


# A worker is often sent the same tokenizer with each task.
compile_stored = lru_cache(maxsize=4)(_native.Engine.from_bytes)


def unstored_settings(drops_unmatched: bool, config: Config) -> tuple[Any, ...]:
    """What `compile_stored` needs beside an engine's bytes."""
    return drops_unmatched, tuple(config.chat_templates.values()), tuple(config.named_tokens.items())


class Tokenizer:
    """Turns text into token IDs and back. `get_tokenizer`, `get_encoding` and `train` make one.

    It is immutable, threads can share it, and it pickles.

    Attributes:
        name: What results and messages call it. Nothing else depends on it.
    """

    # Whether text that the split pattern does not match is dropped. Otherwise it is an error.
    _DROPS_UNMATCHED = False

    def __init__(self, name: str, engine: _native.Engine, config: Config | None = None) -> None:
        self.name = name
        self._engine = engine
        self._config = config or Config()
        self._special_tokens = {content: id_ for content, id_, special in engine.added_tokens() if special}
        self._special_tokens |= engine.turn_markers()
        self._policies = Policies(self._special_tokens)
        self._default_policy = self._policies.get(NONE, ALL)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def __getstate__(self) -> Any:
        spec = self._engine.to_bytes()
        return {"format": _PICKLE_FORMAT, "name": self.name, "spec": spec, "config": self._config._asdict()}

    def __setstate__(self, state: Any) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise UnsupportedError(f"this tokenizer was pickled in format {state['format']}; upgrade tokenwerk")
        config = Config(**state["config"])
        engine = compile_stored(state["spec"], *unstored_settings(self._DROPS_UNMATCHED, config))
        Tokenizer.__init__(self, state["name"], engine, config)

    # Text to IDs. A call on a short text takes under a microsecond. So in the commonest calls, default arguments skip
    # their checks, and the text's type is looked at only once the engine has refused it.

    def encode(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        num_threads: int | None = None,
    ) -> list[int]:
        """The IDs of a text, with no start or end token.

        Args:
            text: The text. A surrogate pair in it is joined, and a lone surrogate becomes U+FFFD.
            allowed_special: The special tokens whose spellings become their IDs, or `"all"`.
            disallowed_special: Strings that the text must not hold, even if they are allowed. `"all"` means every
                special token that is not allowed. A spelling that is in neither set is plain text.
            num_threads: The most threads to share a text of over a million characters. By default, all cores.

        Raises:
            SpecialTokenError: The text holds a disallowed string.
        """
        try:
            if allowed_special is NONE and disallowed_special is ALL and num_threads is None:
                return self._engine.encode(text, self._default_policy)
            policy = self._policies.get(allowed_special, disallowed_special)
            if num_threads is None:
                return self._engine.encode(text, policy)
            return self._engine.encode(text, policy, _arguments.threads(num_threads))
        except TypeError:
            _arguments.text(text)
            raise

    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        """The IDs of a text in which special tokens' spellings are plain text.

        Args:
            text: The text.
            num_threads: As for `encode`.
        """
        try:
            if num_threads is None:
                return self._engine.encode(text, None)
            return self._engine.encode(text, None, _arguments.threads(num_threads))
        except TypeError:
            _arguments.text(text)
            raise

    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
        num_threads: int | None = None,
    ) -> NDArray[np.uint32]:
        """The IDs that `encode` gives, as a `uint32` array.

        Args:
            text: The text.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
            num_threads: As for `encode`.
        """
        try:
            if allowed_special is NONE and disallowed_special is ALL and num_threads is None:
                return self._engine.encode_to_numpy(text, self._default_policy)
            policy = self._policies.get(allowed_special, disallowed_special)
            return self._engine.encode_to_numpy(text, policy, _arguments.threads(num_threads))
        except TypeError:
            _arguments.text(text)
            raise

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
    ) -> list[list[int]]:
        """`encode` for each of several texts.

        Args:
            text: The texts. The name is tiktoken's.
            num_threads: The most threads to use. By default, all cores.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
        """
        threads = _arguments.threads(num_threads)
        if self._is_replaced("encode"):
            allowed, disallowed = self._policies.as_sets(allowed_special, disallowed_special)
            return [self.encode(each, allowed_special=allowed, disallowed_special=disallowed) for each in text]
        return self._engine.encode_batch(text, self._policies.get(allowed_special, disallowed_special), threads)

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int | None = None) -> list[list[int]]:
        """`encode_ordinary` for each of several texts.

        Args:
            text: The texts. The name is tiktoken's.
            num_threads: The most threads to use. By default, all cores.
        """
        threads = _arguments.threads(num_threads)
        if self._is_replaced("encode_ordinary"):
            return [self.encode_ordinary(each) for each in text]
        return self._engine.encode_batch(text, None, threads)

    def _is_replaced(self, method: str) -> bool:
        """Whether a subclass or a patch has its own `method`. As in tiktoken, a batch then calls that for each row."""
        return getattr(getattr(self, method), "__func__", None) is not _OWN_METHODS[method]

    def encode_flat(
        self,
        texts: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Allowed = NONE,
        disallowed_special: Disallowed = ALL,
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """The IDs of several texts as two arrays, `ids` and `offsets`. Text `i` is `ids[offsets[i]:offsets[i + 1]]`.

        Args:
            texts: The texts.
            num_threads: The most threads to use. By default, all cores.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
        """
        policy = self._policies.get(allowed_special, disallowed_special)
        return self._engine.encode_flat(_arguments.several(texts), policy, _arguments.threads(num_threads))

    def encode_with_offsets(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """The IDs of a text and their places in it, as arrays of the shapes `(n,)` and `(n, 2)`.

        Token `i` comes from `text[offsets[i, 0]:offsets[i, 1]]`. Tokens within one character share its span.

        Args:
            text: The text.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
        """
        policy = self._policies.get(allowed_special, disallowed_special)
        return self._engine.encode_with_offsets(_arguments.text(text), policy)

    def tokens(
        self, text: str, *, allowed_special: Allowed = NONE, disallowed_special: Disallowed = ALL
    ) -> list[Token]:
        """Each token of a text, with its bytes and its place. It is handier than `encode_with_offsets`, and far slower.

        Args:
            text: The text.
            allowed_special: As for `encode`.
            disallowed_special: As for `encode`.
        """
        policy = self._policies.get(allowed_special, disallowed_special)
        return list(map(Token._make, self._engine.tokens(_arguments.text(text), policy)))

    def encode_arrow(self, column: object, *, num_threads: int | None = None) -> Any:
        """`encode_ordinary` for each row of an Arrow column of strings, as a `large_list<uint32>` column.

        Args:
            column: Nulls in it stay null. A column of pyarrow, Polars or pandas gives one of the same library. Any
                other gives an object that has `__arrow_c_array__`.
            num_threads: The most threads to use. By default, all cores.
        """
        return _columns.mapped(_native.encode_arrow, self._engine, column, _arguments.threads(num_threads))

    def encode_sampled(
        self, text: str, *, seed: int | None = None, dropout: float | None = None, alpha: float | None = None
    ) -> list[int]:
        """A random segmentation of a text, for training models. It decodes as the result of `encode_ordinary` does.

        Args:
            text: The text. Special tokens' spellings in it are plain text.
            seed: The same seed gives the same IDs within one release. Without one, each call differs.
            dropout: For BPE, the chance that the best merge is passed over until another has been made. 0 gives
                `encode_ordinary`, and 1 merges nothing. By default, 0.1.
            alpha: For Unigram, each segmentation is drawn in proportion to its probability to this power. 0 is
                uniform. By default, 0.1.
        """
        seed = int.from_bytes(os.urandom(8), "little") if seed is None else _arguments.whole("seed", seed, None)
        settings = _arguments.real("dropout", dropout), _arguments.real("alpha", alpha)
        return _native.encode_sampled(self._engine, _arguments.text(text), seed % 2**64, *settings)

    def merge_steps(self, text: str) -> list[PieceMerges]:
        """How a BPE tokenizer builds each piece of a text. The pieces' `ids` join to `encode_ordinary(text)`.

        Args:
            text: The text.
        """
        return [
            PieceMerges(text[start:end], start, end, parts, list(map(Merge._make, merges)), ids)
            for start, end, parts, merges, ids in _native.merge_steps(self._engine, _arguments.text(text))
        ]

    def prepare(
        self,
        texts: str | Iterable[str] | Iterable[Sequence[str]],
        pairs: str | Iterable[str] | Iterable[Sequence[str]] | None = None,
        max_length: int | None = None,
        padding: Padding = True,
        *,
        truncation: bool | Strategy | None = None,
        truncation_side: Side | None = None,
        padding_side: Side | None = None,
        pad_id: int | None = None,
        pad_to_multiple_of: int | None = None,
        add_special_tokens: bool = True,
        is_split_into_words: bool = False,
        stride: int = 0,
        return_token_type_ids: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_word_ids: bool = False,
        allowed_special: Allowed | None = None,
        disallowed_special: Disallowed | None = None,
        num_threads: int | None = None,
    ) -> dict[str, NDArray[np.int64]]:
        """The `int64` arrays that transformers gives a model: `input_ids`, `token_type_ids` and `attention_mask`.

        Args:
            texts: One text for each row.
            pairs: A second text for each row.
            max_length: Rows are cut to this many tokens, with the start and end tokens counted.
            padding: `True` or `"longest"` pads to the longest row, and `"max_length"` to `max_length` or else the
                model's own. With `False`, all rows must have one length.
            truncation: Which text of a pair is cut: `"longest_first"`, `"only_first"` or `"only_second"`. With one
                of these or `True`, `max_length` defaults to the model's own. `False` cuts nothing.
            truncation_side: `"left"` or `"right"`. By default as the model's settings say, or else right.
            padding_side: The same for padding.
            pad_id: The padding token, in place of the model's own.
            pad_to_multiple_of: Rounds the width up to a multiple of this.
            add_special_tokens: Whether rows get the model's start and end tokens.
            is_split_into_words: Whether each text is a list of words. Offsets then count within each word.
            stride: How many tokens a window shares with the one before it.
            return_token_type_ids: Whether to return that array. By default, only for a model that takes it.
            return_overflowing_tokens: Whether what is cut off goes into further rows, each a window on the text.
                `overflow_to_sample_mapping` then says which text each row is from.
            return_special_tokens_mask: Whether to return that array, with 1 for padding and start and end tokens.
            return_offsets_mapping: Whether to return `offset_mapping`, with each token's start and end in its text.
            return_word_ids: Whether to return `word_ids` and `sequence_ids`: the number of each token's word, and of
                its text in the pair. Both have -1 for a token from no text.
            allowed_special: As for `encode`. `"all"` gives what transformers gives, and an empty set keeps every
                spelling as plain text. For a model with `split_special_tokens`, so do `"all"` and the default.
            disallowed_special: As for `encode`.
            num_threads: The most threads to use. By default, all cores.
        """
        from ._model_input import padded, truncating

        config = self._config
        if config.split_special_tokens and allowed_special in (None, ALL):
            allowed_special = NONE
        if disallowed_special is None:
            disallowed_special = ALL if allowed_special is None or allowed_special else ()
        if return_token_type_ids is None:
            return_token_type_ids = "token_type_ids" in (config.model_input_names or ())
        arrays = {
            "input_ids": True,
            "token_type_ids": return_token_type_ids,
            "attention_mask": True,
            "special_tokens_mask": return_special_tokens_mask,
            "offset_mapping": return_offsets_mapping,
            "word_ids": return_word_ids,
            "sequence_ids": return_word_ids,
            "overflow_to_sample_mapping": return_overflowing_tokens,
        }
        layout = truncating(config, max_length, truncation, truncation_side, return_overflowing_tokens, stride)
        filling = padded(config, max_length, padding, padding_side, pad_id, pad_to_multiple_of)
        return _native.prepare(
            self._engine,
            [texts] if isinstance(texts, str) else _arguments.several(texts),
            [pairs] if isinstance(pairs, str) else pairs,
            is_split_into_words,
            self._policies.get(allowed_special or NONE, disallowed_special),
            layout._replace(add_special_tokens=add_special_tokens, padding=filling),
            [name for name, is_wanted in arrays.items() if is_wanted],
            _arguments.threads(num_threads),
        )

    # Counting and cutting.

    def count(self, text: str, *, add_special_tokens: bool = False, num_threads: int | None = None) -> int:
        """The number of tokens in a text. It is `len(encode_ordinary(text))`, but builds no list.

        Args:
            text: The text.
            add_special_tokens: Whether the model's start and end tokens count too.
            num_threads: As for `encode`.
        """
        try:
            if not add_special_tokens and num_threads is None:
                return self._engine.count(text)
            count = self._engine.count(text, _arguments.threads(num_threads))
        except TypeError:
            _arguments.text(text)
            raise
        return count + self._frame_length if add_special_tokens else count

    def count_batch(
        self, texts: Iterable[str], *, num_threads: int | None = None, add_special_tokens: bool = False
    ) -> list[int]:
        """`count` for each of several texts.

        Args:
            texts: The texts.
            num_threads: The most threads to use. By default, all cores.
            add_special_tokens: As for `count`.
        """
        counts = self._engine.count_batch(_arguments.several(texts), _arguments.threads(num_threads))
        return [count + self._frame_length for count in counts] if add_special_tokens else counts

    def count_arrow(self, column: object, *, num_threads: int | None = None) -> Any:
        """`count` for each row of an Arrow column of strings, as an `int64` column.

        Args:
            column: As for `encode_arrow`.
            num_threads: The most threads to use. By default, all cores.
        """
        return _columns.mapped(_native.count_arrow, self._engine, column, _arguments.threads(num_threads))

    def counter(self) -> Counter:
        """A counter for one text that is too large to hold."""
        return Counter(self._engine)

    def count_unknown(self, text: str) -> int:
        """The number of characters that the vocabulary cannot spell. They become the unknown token, or are dropped.

        Args:
            text: The text.
        """
        return _native.count_unknown(self._engine, [_arguments.text(text)])[0]

    def measure(self, texts: Iterable[str | Text], window: int | None = None) -> Measurement:
        """The tokens, words and bytes of some texts, and the spread of their lengths.

        Args:
            texts: Strings, or what `read_texts` returns. They are read once, and never held all together.
            window: Also counts the texts that have more tokens than this.
        """
        from .measuring import measure

        return measure(self._engine, [texts] if isinstance(texts, str) else _arguments.several(texts), window)

    def compare_languages(self, translations: Mapping[str, str], base: str | None = None) -> list[Comparison]:
        """The count of each translation of a text, and its ratio to one of them.

        Args:
            translations: The text in each language.
            base: The language whose ratio is 1. By default, the first that has no unknown text.
        """
        from .measuring import compare_languages

        return compare_languages(self._engine, translations, base)

    def truncate(
        self,
        text: str,
        max_tokens: int,
        keep: Literal["start", "end", "both"] = "start",
        *,
        marker: str = "",
        add_special_tokens: bool = False,
    ) -> Truncation:
        """Removes one span of a text, so that the rest fits a number of tokens when it is encoded by itself.

        Args:
            text: The text.
            max_tokens: The most tokens that may be left.
            keep: `"start"`, `"end"` or `"both"`. With `"both"`, the start gets half of the tokens and the end the rest.
            marker: Text that takes the place of the span. Its tokens count. A text that fits gets no marker.
            add_special_tokens: Whether the model's start and end tokens count too.

        Raises:
            ArgumentError: Not even one character fits.
        """
        if keep not in ("start", "end", "both"):
            raise ArgumentError(Keyword("keep"), f' is {keep!r:.60}; pass "start", "end" or "both"')
        budget, marker = _arguments.size("max_tokens", max_tokens), _arguments.text(marker, "marker")
        start, end, tokens = _native.truncate(
            self._engine, _arguments.text(text), budget, keep, marker, add_special_tokens
        )
        return Truncation(text if start == end else text[:start] + marker + text[end:], tokens, (start, end))

    def chunks(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        *,
        format: Literal["text", "markdown", "code"] = "text",
        prefix: str = "",
        add_special_tokens: bool = False,
    ) -> list[Chunk]:
        """Cuts all of a text into chunks that each fit a number of tokens, where a reader would cut it.

        Args:
            text: The text.
            max_tokens: The most tokens in a chunk.
            overlap: The most tokens that a chunk repeats of the one before it.
            format: `"text"` is cut at paragraphs, else sentences, else words. `"markdown"` is cut at headings, else
                between blocks, and its chunks have `headings`. `"code"` is cut between definitions, else at lines.
            prefix: What you will put before each chunk, such as `"passage: "`. It counts toward `max_tokens` and is
                in a chunk's `tokens`, but not in its `text`.
            add_special_tokens: Whether the model's start and end tokens count too.

        Raises:
            ArgumentError: A character does not fit by itself, or the prefix or the overlap leaves no room.
        """
        budget, overlap = _arguments.size("max_tokens", max_tokens), _arguments.size("overlap", overlap)
        _arguments.choice("format", format, "text", "markdown", "code")
        text, prefix = _arguments.text(text), _arguments.text(prefix, "prefix")
        spans, paths = _native.chunks(self._engine, text, budget, overlap, format, prefix, add_special_tokens)
        if paths is not None:
            return [Chunk(text[span[0] : span[1]], *span, path) for span, path in zip(spans, paths, strict=True)]
        # Calling `Chunk` would run a Python function, which takes as long as counting a short chunk.
        return [tuple.__new__(Chunk, (text[start:end], start, end, tokens)) for start, end, tokens in spans]

    # IDs to text.

    def decode(
        self,
        tokens: Sequence[int],
        errors: str = "replace",
        *,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> str:
        """The text of some IDs.

        Args:
            tokens: The IDs, as a list, an array or any other iterable.
            errors: What becomes of invalid UTF-8, as in `bytes.decode`.
            skip_special: Whether to leave out special tokens.
            skip_unassigned: Whether to leave out IDs that no token has.

        Raises:
            UnknownIdError: No token has one of the IDs.
            OverflowError: An ID is negative, or needs more than 32 bits.
        """
        return _native.decode(self._engine, tokens, errors, skip_special, skip_unassigned)

    def decode_bytes(
        self, tokens: Sequence[int], *, skip_special: bool = False, skip_unassigned: bool = False
    ) -> bytes:
        """The bytes of some IDs. They need not be valid UTF-8.

        Args:
            tokens: The IDs.
            skip_special: As for `decode`.
            skip_unassigned: As for `decode`.
        """
        return _native.decode_bytes(self._engine, tokens, skip_special, skip_unassigned)

    def decode_batch(
        self,
        batch: Iterable[Sequence[int]],
        *,
        errors: str = "replace",
        num_threads: int | None = None,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> list[str]:
        """`decode` for each of several rows of IDs.

        Args:
            batch: The rows.
            errors: As for `decode`.
            num_threads: Taken because tiktoken takes it. One thread is used, since making strings is most of the work.
            skip_special: As for `decode`.
            skip_unassigned: As for `decode`.
        """
        _arguments.threads(num_threads)
        if self._is_replaced("decode"):
            skips = _chosen(skip_special=skip_special, skip_unassigned=skip_unassigned)
            return [self.decode(tokens, errors=errors, **skips) for tokens in batch]
        return [_native.decode(self._engine, tokens, errors, skip_special, skip_unassigned) for tokens in batch]

    def decode_bytes_batch(
        self,
        batch: Iterable[Sequence[int]],
        *,
        num_threads: int | None = None,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> list[bytes]:
        """`decode_bytes` for each of several rows of IDs.

        Args:
            batch: The rows.
            num_threads: As for `decode_batch`.
            skip_special: As for `decode`.
            skip_unassigned: As for `decode`.
        """
        _arguments.threads(num_threads)
        if self._is_replaced("decode_bytes"):
            skips = _chosen(skip_special=skip_special, skip_unassigned=skip_unassigned)
            return [self.decode_bytes(tokens, **skips) for tokens in batch]
        return [_native.decode_bytes(self._engine, tokens, skip_special, skip_unassigned) for tokens in batch]

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes that one token gives in mid-text. BERT's `##ing` is `b"ing"`, and its `ing` is `b" ing"`.

        Args:
            token: The ID.

        Raises:
            UnknownIdError: No token has it.
        """
        return _native.token_bytes(self._engine, token)

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        """`decode_single_token_bytes` for each of some IDs.

        Args:
            tokens: The IDs.
        """
        return list(map(self.decode_single_token_bytes, tokens))

    def stream_decoder(
        self,
        prompt_ids: Sequence[int] = (),
        *,
        stop: str | Iterable[str] | None = None,
        skip_special: bool = False,
        skip_unassigned: bool = False,
    ) -> _native.StreamDecoder:
        """A decoder for IDs as they arrive. Its `push(ids)` takes one or several, and gives the new text.

        `finish()` gives the rest, `stopped` and `stopped_at` tell whether a stop string has ended the text and which,
        and `copy()` gives a stream that goes on by itself.

        Args:
            prompt_ids: The IDs that came before. Their text is not given again, and no stop string is looked for in it.
            stop: The text ends before the first of these strings, even if that spans several tokens.
            skip_special: As for `decode`.
            skip_unassigned: As for `decode`.
        """
        stops = [] if stop is None else [stop] if isinstance(stop, str) else _arguments.several(stop, "stop")
        stops = [_arguments.text(each, "each stop string") for each in stops]
        # As in text that is encoded, a pair of surrogates is joined, and a lone one becomes U+FFFD.
        stops = [each.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for each in stops]
        return _native.StreamDecoder(self._engine, prompt_ids, skip_special, skip_unassigned, stops)

    # Chats.

    def encode_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = UNLESS_CONTINUED,
        *,
        continue_final_message: bool | str = False,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> list[int]:
        """The IDs that the model reads for a chat. A control token's spelling in a message stays text.

        Args:
            messages: Spelled as in OpenAI's Chat Completions API.
            tools: The functions that the model may call, spelled in the same way.
            add_generation_prompt: Whether to end with the opening of the model's answer.
            continue_final_message: Whether to end within the last message, for the model to go on with it. There is
                then no generation prompt. `"reasoning_content"` ends within the message's reasoning.
            allow_loss: Whether the template may drop a part of the chat, as it would on a server.
            chat_template: The name of one of the model's templates, or the source of another.
            chat_template_kwargs: Variables for the template, which need not read them.
            **variables: Variables that the template reads, such as `enable_thinking`, or whose names end in `_token`.

        Raises:
            TemplateError: The template refuses the chat, or would drop a part of it.
            ArgumentTypeError: Nothing reads one of the keywords.
        """
        settings = add_generation_prompt, continue_final_message, allow_loss, chat_template, chat_template_kwargs
        return self._chat_formats.read(Tokenizer.encode_chat, messages, tools, *settings, variables).encode()

    def count_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = UNLESS_CONTINUED,
        *,
        continue_final_message: bool | str = False,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> int:
        """The number of tokens that the model reads for a chat. For OpenAI's hosted models it is an estimate.

        Args:
            messages: As for `encode_chat`.
            tools: As for `encode_chat`.
            add_generation_prompt: As for `encode_chat`.
            continue_final_message: As for `encode_chat`.
            allow_loss: As for `encode_chat`.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.
        """
        settings = add_generation_prompt, continue_final_message, allow_loss, chat_template, chat_template_kwargs
        return self._chat_formats.read(Tokenizer.count_chat, messages, tools, *settings, variables).count()

    def render_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        add_generation_prompt: bool = UNLESS_CONTINUED,
        *,
        continue_final_message: bool | str = False,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> str:
        """The text of a chat, for people to read. Encoding it would turn spellings in messages into control tokens.

        Args:
            messages: As for `encode_chat`.
            tools: As for `encode_chat`.
            add_generation_prompt: As for `encode_chat`.
            continue_final_message: As for `encode_chat`.
            allow_loss: As for `encode_chat`.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.
        """
        settings = add_generation_prompt, continue_final_message, allow_loss, chat_template, chat_template_kwargs
        return self._chat_formats.read(Tokenizer.render_chat, messages, tools, *settings, variables).render()

    def count_request(
        self, body: Mapping[str, Any], count_part: CountPart | None = None, *, allow_loss: bool = False
    ) -> int:
        """The number of tokens that the model reads for a whole request. For OpenAI's hosted models it is an estimate.

        Args:
            body: A request to OpenAI's Chat Completions or Responses or to Anthropic's Messages, or a line of a Batch
                file of either.
            count_part: A function that gives the tokens of what is not text, such as an image, a file or a tool that
                the provider runs. It gets that part as a dict.
            allow_loss: As for `encode_chat`.

        Raises:
            ArgumentError: The request has something that is not text, and there is no `count_part`.
        """
        chat, other_tokens = self._chat_formats.read_request(body, count_part, bool(allow_loss))
        return chat.count() + other_tokens

    def continue_chat(
        self,
        ids: Sequence[int],
        history: Iterable[Any],
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> list[int]:
        """The next prompt of a chat: `ids` as they are, then the new messages and the generation prompt.

        Encoding the model's own text again can give other IDs than it has sampled, and a template may rewrite earlier
        turns. Either would spoil a prefix cache, and the log-probabilities of reinforcement learning.

        Args:
            ids: The last prompt, and the IDs that were sampled after it. A turn that they leave open is closed.
            history: The chat so far, which ends with the sampled answer as a message.
            messages: The new messages, such as tools' results. Their text stays text, as in `encode_chat`.
            tools: Those of the last prompt, as are the further arguments.
            allow_loss: Whether the template may drop a part of the new messages.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.

        Raises:
            TemplateError: The template refuses the chat, or would put a new message before the answer.
        """
        from .chat.options import as_list

        settings = True, False, allow_loss, chat_template, chat_template_kwargs
        chat = self._chat_formats.read(
            Tokenizer.continue_chat, as_list(history, "history"), tools, *settings, variables
        )
        old = chat.messages()
        new = [chat.read_message(given, position) for position, given in enumerate(as_list(messages, "messages"))]
        return chat.with_messages(old + new).continued(ids, len(old) - 1, self._stop_ids)

    def parse_reply(self, ids: Sequence[int]) -> dict[str, Any]:
        """A reply in Harmony's format as a message, with `content`, `reasoning_content` and `tool_calls`.

        Args:
            ids: The IDs that were sampled after the generation prompt. They may break off anywhere.

        Raises:
            UnsupportedError: The model has another format.
            InputError: The reply does not follow Harmony's.
        """
        return _native.parse_reply(self._engine, ids)

    def prepare_chat(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> dict[str, NDArray[np.int64]]:
        """A chat for training, with no generation prompt, as three `int64` arrays with an entry for each token.

        They are `input_ids`; `assistant_mask`, with 1 for what the assistant wrote, its end-of-turn token included and
        its role header not; and `message_index`, with the index of each token's message, or -1 if it has none.

        Args:
            messages: As for `encode_chat`.
            tools: As for `encode_chat`.
            allow_loss: As for `encode_chat`.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.

        Raises:
            TemplateError: As for `encode_chat`, or the template leaves it in doubt what the assistant wrote.
        """
        settings = False, False, allow_loss, chat_template, chat_template_kwargs
        arrays = self._chat_formats.read(Tokenizer.prepare_chat, messages, tools, *settings, variables).prepare()
        return dict(zip(("input_ids", "assistant_mask", "message_index"), arrays, strict=True))

    def fit_chat(
        self,
        messages: Iterable[Any],
        window: int,
        reserve: int = 0,
        overflow: Overflow = "error",
        *,
        tools: Iterable[Any] | None = None,
        sources: Iterable[str] = (),
        format_sources: FormatSources | None = None,
        truncate: bool = False,
        add_generation_prompt: bool = UNLESS_CONTINUED,
        continue_final_message: bool | str = False,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> FittedChat:
        """Makes a chat fit a context window.

        Args:
            messages: As for `encode_chat`.
            window: The size of the window, in tokens.
            reserve: The tokens that stay free for the answer.
            overflow: What to do if the history is too long. `"error"` raises, and `"drop_oldest"` leaves out old
                turns. `"trim"` keeps the first task, and drops old rounds in large steps, so that the start of the
                prompt seldom changes. A function
                `overflow(old_messages, max_tokens)` returns messages to stand in for old ones.
            tools: As for `encode_chat`.
            sources: Texts to put before the question, best first. As many are taken as fit.
            format_sources: A function of the sources and the question, which returns that message's content.
            truncate: Whether one tool result or source may be cut short. With `"trim"`, any number of results may.
            add_generation_prompt: As for `encode_chat`.
            continue_final_message: As for `encode_chat`.
            allow_loss: As for `encode_chat`.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.

        Raises:
            ContextOverflow: What must be kept does not fit.
        """
        from .chat.fit import Fitting
        from .chat.options import as_list

        given = as_list(messages, "messages")
        settings = add_generation_prompt, continue_final_message, allow_loss, chat_template, chat_template_kwargs
        chat = self._chat_formats.read(Tokenizer.fit_chat, given, tools, *settings, variables)
        return Fitting(self, chat, window, reserve, format_sources).fit(given, overflow, sources, truncate)

    def conversation_usage(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        cached: bool = False,
        allow_loss: bool = False,
        chat_template: str | None = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> list[Usage]:
        """The tokens of each request in a conversation, where every request sends the history again.

        Args:
            messages: Each message of the assistant is the output of one request. If another role speaks last, a
                further request has no output yet. It can also be a whole request, as for `count_request`.
            tools: As for `encode_chat`.
            cached: Whether each request finds the input of the one before it in the provider's cache.
            allow_loss: As for `encode_chat`.
            chat_template: As for `encode_chat`.
            chat_template_kwargs: As for `encode_chat`.
            **variables: As for `encode_chat`.
        """
        from .chat.conversations import requests
        from .cost import Usage

        formats, settings = self._chat_formats, (True, False, allow_loss, chat_template, chat_template_kwargs)
        if isinstance(messages, dict) and not (tools or chat_template or chat_template_kwargs or variables):
            chat, other_tokens = formats.read_request(messages, None, bool(allow_loss), is_conversation=True)
        else:
            chat, other_tokens = formats.read(Tokenizer.conversation_usage, messages, tools, *settings, variables), 0
        return [Usage(*tokens) for tokens in requests(chat, other_tokens, self.count, cached)]

    @property
    def chat_template(self) -> str | None:
        """The source of the model's default chat template, if it has one."""
        return self._config.chat_templates.get("default")

    @property
    def chat_is_estimate(self) -> bool:
        """Whether counts of chats are estimates, as they are for OpenAI's hosted models."""
        return self._chat_formats.is_estimate

    @lazy
    def _chat_formats(self) -> Formats:
        from .chat.formats import Formats

        return Formats(self.name, self._openai_name, self._engine, self._config)

    @lazy
    def _openai_name(self) -> str | None:
        if self._config.is_harmony:
            return "o200k_harmony"
        return openai.name_of_chat_encoding(self._special_tokens, lambda: self.fingerprint)

    # The vocabulary.

    @property
    def bos_id(self) -> int | None:
        """The ID that begins a sequence, if the model has one."""
        return self._config.bos_id

    @property
    def eos_id(self) -> int | None:
        """The ID that ends a sequence, if the model has one."""
        return self._config.eos_id

    @property
    def stop_ids(self) -> list[int]:
        """The IDs that end a reply: those of generation_config.json, or else the chat format's and `eos_id`."""
        return list(self._stop_ids)

    @lazy
    def _stop_ids(self) -> tuple[int, ...]:
        if isinstance(stated := self._config.stop_ids, str):
            raise InputError(stated)
        ids = stated or self._chat_formats.stop_ids()
        # Harmony's own reference stops at no other.
        is_complete = stated or (ids and not self._config.chat_templates)
        return tuple(dict.fromkeys(ids if is_complete or self.eos_id is None else [*ids, self.eos_id]))

    @property
    def pad_id(self) -> int | None:
        """The ID that pads a sequence, if the model has one."""
        return self._config.pad_id

    @property
    def unk_id(self) -> int | None:
        """The ID that stands for text which the vocabulary cannot spell, if the model has one."""
        if (token := self._config.named_tokens.get("unk_token")) is not None:
            return self.token_to_id(token)
        id_, _ = _native.unknown_token(self._engine) or (None, "")
        return id_

    @property
    def max_length(self) -> int | None:
        """The most tokens that the model takes at once, if its settings say so."""
        return self._config.model_max_length

    @lazy
    def max_token_value(self) -> int:
        """The highest ID. Some lower ones may be unassigned."""
        return self._engine.max_id()

    @property
    def n_vocab(self) -> int:
        """The highest ID plus one."""
        return self.max_token_value + 1

    @property
    def special_tokens(self) -> dict[str, int]:
        """The special tokens with their IDs. Those with which the chat template opens a turn are among them."""
        return dict(self._special_tokens)

    @lazy
    def special_tokens_set(self) -> set[str]:
        """The spellings of the special tokens."""
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        """Whether an ID is a special token's.

        Args:
            token: The ID.
        """
        if not hasattr(token, "__index__"):
            raise AssertionError(f"is_special_token takes an ID, not {type(token).__name__}")  # tiktoken's type
        return token in self._special_token_values

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The ID of one token. It is the inverse of `decode_single_token_bytes`.

        Args:
            text_or_bytes: The token's bytes, or else the spelling of an added token.

        Raises:
            KeyError: There is no such token.
        """
        token = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        id_ = self._engine.id_of_bytes(token)
        return self._added_ids[token] if id_ is None else id_

    def token_to_id(self, token: str) -> int | None:
        """The ID of a token, or `None` if there is no such token.

        Args:
            token: Spelled as in a tokenizer.json, such as `Ġthe`, `▁the` or `##ing`.
        """
        return _native.token_to_id(self._engine, _arguments.text(token, "token"))

    def id_to_token(self, id: int) -> str | None:
        """A token as a tokenizer.json spells it, or `None` if there is no such token.

        Args:
            id: The ID.
        """
        id = _arguments.whole("id", id, None)
        return _native.id_to_token(self._engine, id) if 0 <= id <= _arguments.HIGHEST_ID else None

    def get_vocab(self) -> dict[str, int]:
        """Every token as a tokenizer.json spells it, with its ID. Added tokens are included."""
        return _native.vocabulary(self._engine)

    def with_tokens(
        self,
        tokens: str | Iterable[str] = (),
        pad_token: str | None = None,
        *,
        bos_token: str | None = None,
        eos_token: str | None = None,
        unk_token: str | None = None,
        sep_token: str | None = None,
        cls_token: str | None = None,
        mask_token: str | None = None,
        special: bool = False,
    ) -> Tokenizer:
        """A new tokenizer with more tokens and roles, numbered as by transformers' `add_tokens`. This one is unchanged.

        The tokens get the next IDs in order, and then those of the roles do, in the order below. A token that is
        there already keeps its ID. A role's token is special.

        Args:
            tokens: One token, or several.
            pad_token: The token for `pad_id`.
            bos_token: The token for `bos_id`. The tokens that frame a text stay as they are.
            eos_token: The token for `eos_id`. It is also among the `stop_ids`.
            unk_token: The token for `unk_id`. Text that the vocabulary cannot spell still becomes the old one.
            sep_token: The separator, for chat templates and for the saved folder.
            cls_token: The same for the token that a text is classified by.
            mask_token: The same for the mask.
            special: Whether `tokens` are special ones, which text becomes only where `allowed_special` says so.

        Raises:
            ArgumentError: A token is empty, or is how the vocabulary spells a token for other text.
            InputError: Two tokens match the same text, as `"Foo"` and `"foo"` do in a model that ignores case.
        """
        from ._files.more_tokens import add

        roles = {"pad_token": pad_token, "bos_token": bos_token, "eos_token": eos_token, "unk_token": unk_token}
        roles |= {"sep_token": sep_token, "cls_token": cls_token, "mask_token": mask_token}
        config = self._config._replace(is_harmony=self._openai_name == "o200k_harmony")
        return Tokenizer(self.name, *add(self._engine, config, tokens, bool(special), roles))

    @lazy
    def _special_token_values(self) -> set[int]:
        return set(self._special_tokens.values())

    @lazy
    def _added_ids(self) -> dict[bytes, int]:
        return {content.encode(): id_ for content, id_, _ in self._engine.added_tokens()}

    @lazy
    def _frame_length(self) -> int:
        return sum(map(len, self._engine.frame()))

    # Keeping a tokenizer with its model.

    @lazy
    def fingerprint(self) -> str:
        """A hash of all that decides the IDs when all special tokens are allowed.

        It is the same in every release, and after `save` or pickling.
        """
        return _native.fingerprint(self._engine)

    @property
    def pattern(self) -> str | None:
        """The `pattern=` to load this tokenizer's rank file with, or `None` if no one pattern splits as it does."""
        return _native.rank_pattern(self._engine)

    def check_model(self, config: StrPath | Mapping[str, Any]) -> None:
        """Makes sure that a model has an embedding for each of this tokenizer's IDs.

        Args:
            config: The model's config.json: its path, its folder, or its content as a dict.

        Raises:
            ArgumentError: An ID is at or above the model's `vocab_size`.
        """
        from ._files.model_config import vocab_size

        size, highest = vocab_size(config), self.max_token_value
        if highest >= size:
            raise ArgumentError(
                f"{self.name} has IDs up to {highest} ({self.id_to_token(highest)!r}), but the model has entries only "
                f"for IDs below its vocab_size of {size}. Use the model's own tokenizer, or resize its embeddings."
            )

    def save(self, path: StrPath, format: Literal["json", "ranks", "folder"] | None = None) -> None:
        """Writes the tokenizer, or nothing at all if the result would not load as the same tokenizer.

        Args:
            path: `*.json` for a tokenizer.json, `*.tiktoken` for a rank file, which holds only the vocabulary, or
                else a folder that transformers opens.
            format: `"json"`, `"ranks"` or `"folder"`, whatever the path's ending.

        Raises:
            UnsupportedError: The format cannot hold this tokenizer exactly.
            ArgumentError: The path holds a file that is not a tokenizer's.
        """
        from ._files.saving import save

        _arguments.choice("format", format, None, "json", "ranks", "folder")
        save(self._engine, self._config, _arguments.path("path", path), format)


_OWN_METHODS = {name: getattr(Tokenizer, name) for name in ("encode", "encode_ordinary", "decode", "decode_bytes")}


def _chosen(**flags: bool) -> dict[str, bool]:
    """Those that are set. An override that was written for tiktoken would not take the others."""
    return {name: flag for name, flag in flags.items() if flag}
