"""What a model needs of its tokenizer: batches as arrays, the vocabulary, an identity, and files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._base import BaseTokenizer, checked_threads
from ._lazy import lazy
from ._special import ALL, NONE, Allowed, Disallowed, refusal

if TYPE_CHECKING:
    import os
    from collections.abc import Iterable, Mapping

    import numpy as np
    from numpy.typing import NDArray

Side = Literal["left", "right"]
Strategy = Literal["longest_first", "only_first", "only_second"]


def _choice(name: str, value: object, *options: object) -> None:
    if value not in options:
        raise ValueError(f"{name} is {value!r}; pass one of {', '.join(map(repr, options))}")


class ModelInput(BaseTokenizer):
    def prepare(
        self,
        texts: str | Iterable[str],
        pairs: str | Iterable[str] | None = None,
        max_length: int | None = None,
        padding: bool | Literal["longest", "max_length"] = True,
        *,
        truncation: bool | Strategy | None = None,
        truncation_side: Side | None = None,
        padding_side: Side | None = None,
        pad_id: int | None = None,
        pad_to_multiple_of: int | None = None,
        add_special_tokens: bool = True,
        return_token_type_ids: bool | None = None,
        allowed_special: Allowed | None = None,
        disallowed_special: Disallowed | None = None,
        num_threads: int | None = None,
    ) -> dict[str, NDArray[np.int64]]:
        """The arrays that transformers gives a model, with one row for each text or pair.

        Rows have the model's start and end tokens, and are cut to `max_length` where that is given. `truncation=True`
        and `padding="max_length"` fall back on the model's own maximum. As in `encode`, a special token's
        spelling raises `ValueError` unless it is in `allowed_special`. To keep all such spellings as text, pass
        `disallowed_special=()` or `allowed_special=set()`.
        """
        config = self._config
        _choice("padding", padding, True, False, "longest", "max_length")
        _choice("truncation", truncation, None, True, False, "longest_first", "only_first", "only_second")
        _choice("padding_side", padding_side, None, "left", "right")
        _choice("truncation_side", truncation_side, None, "left", "right")
        for name, value, least in (
            ("max_length", max_length, 0),
            ("pad_id", pad_id, 0),
            ("pad_to_multiple_of", pad_to_multiple_of, 1),
        ):
            if value is not None and value < least:
                raise ValueError(f"{name} is {value}; pass at least {least}")
        length = config.model_max_length if max_length is None else max_length
        if length is None and (truncation or padding == "max_length"):
            raise ValueError(f"{self.name} states no maximum length; pass max_length=")
        if disallowed_special is None:
            disallowed_special = ALL if allowed_special is None or allowed_special else ()
        try:
            ids, type_ids, mask = _native.prepare(
                self._engine,
                [texts] if isinstance(texts, str) else texts,
                [pairs] if isinstance(pairs, str) else pairs,
                self._policies.get(allowed_special or NONE, disallowed_special),
                add_special_tokens=add_special_tokens,
                max_length=max_length if truncation is None else length if truncation else None,
                truncation=truncation if isinstance(truncation, str) else "longest_first",
                truncate_left=(truncation_side or config.truncation_side) == "left",
                pad_id=(config.pad_id if pad_id is None else pad_id) if padding else None,
                pad_to=length if padding == "max_length" else None,
                pad_to_multiple_of=pad_to_multiple_of if padding else None,
                pad_left=(padding_side or config.padding_side) == "left",
                threads=checked_threads(num_threads),
            )
        except _native.DisallowedText as found:
            raise refusal(found) from None
        if return_token_type_ids is None:
            return_token_type_ids = "token_type_ids" in (config.model_input_names or ())
        return {
            "input_ids": ids,
            **({"token_type_ids": type_ids} if return_token_type_ids else {}),
            "attention_mask": mask,
        }

    def token_to_id(self, token: str) -> int | None:
        """The ID of a token as the vocabulary spells it ("Ġthe", "▁the", "##ing"), or None."""
        return _native.token_to_id(self._engine, token)

    def id_to_token(self, id: int) -> str | None:
        """The vocabulary's spelling of an ID, or None if no token has it."""
        return _native.id_to_token(self._engine, id) if 0 <= id < 1 << 32 else None

    def get_vocab(self) -> dict[str, int]:
        """Every token's spelling with its ID, added tokens included."""
        return _native.vocabulary(self._engine)

    @property
    def special_tokens(self) -> dict[str, int]:
        """The special tokens with their IDs."""
        return dict(self._special_tokens)

    @property
    def pattern(self) -> str | None:
        """The `pattern=` that this tokenizer's rank file is loaded with, or None if no one pattern does its work."""
        return _native.rank_pattern(self._engine)

    @lazy
    def fingerprint(self) -> str:
        """A hash of all that decides the IDs. It is the same in every release, and after `save` or pickling."""
        return _native.fingerprint(self._engine)

    def check_model(self, config: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        """Raises `ValueError` if this tokenizer has an ID that the model lacks an entry for.

        `config` is the model's config.json: its path, its folder, or its content as a dict.
        """
        from ._model_config import vocab_size

        size, highest = vocab_size(config), self.max_token_value
        if highest >= size:
            raise ValueError(
                f"{self.name} has IDs up to {highest} ({self.id_to_token(highest)!r}), but the model has entries only "
                f"for IDs below its vocab_size of {size}. Use the model's own tokenizer, or resize its embeddings."
            )

    def save(self, path: str | os.PathLike[str], format: Literal["json", "ranks", "folder"] | None = None) -> None:
        """Writes a tokenizer.json (`*.json`), a rank file (`*.tiktoken`), or else a folder that transformers opens.

        If that would not load as the same tokenizer, or would replace a file that is not a tokenizer's, `ValueError`
        says why and nothing is written. A rank file holds only the vocabulary.
        """
        from ._saving import save

        _choice("format", format, None, "json", "ranks", "folder")
        save(self._engine, self._config, path, format)
