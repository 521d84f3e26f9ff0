"""Our engine for one state of a `tokenizers.Tokenizer`, and what it can do exactly in that one's place."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from ... import _native
from ..._errors import Error, UnsupportedError

# Servers keep a pool of copies of one tokenizer, which can all use one engine.
_BY_DIGEST: WeakValueDictionary[bytes, Mirror] = WeakValueDictionary()
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


class Mirror:
    """It never changes, so a batch can still ask it for offsets after its tokenizer has changed.

    Attributes:
        document: The backend as a tokenizer.json.
        frame_length: How many tokens are put around a single text.
        has_one_segment: Whether all tokens of a single text have the type ID 0.
        is_roberta: Whether the post-processor is RoBERTa's own, which gives windows other segments.
        spells_frames: Whether the post-processor spells its tokens as the vocabulary does, and marks its texts.
        is_bpe: Whether the model is BPE, whose text transformers 5 does not clean up.
    """

    def __init__(self, backend: Any, document: str) -> None:
        self.document = document
        engine, _ = _native.from_files(document.encode(), {}, None, {}, scope="object")
        added = backend.get_added_tokens_decoder()
        if {id_: content for content, id_, _ in engine.added_tokens()} != {i: it.content for i, it in added.items()}:
            raise UnsupportedError("its added tokens have other IDs than a file would give them")
        self.native = _native.Backend(engine, _odd_ids(backend, engine, list(added)))

        processor = backend.post_processor
        frame: dict[str, Any] = {"type": None} if processor is None else _frame(json.loads(processor.__getstate__()))
        self.frame_length = sum(map(len, engine.frame()))
        self.has_one_segment = not any(part["type_id"] for piece in frame.get("single", ()) for part in piece.values())
        self.is_roberta = frame["type"] == "RobertaProcessing"
        named = [frame[role] for role in ("cls", "sep") if role in frame]
        for tokens in frame.get("special_tokens", {}).values():
            named += zip(tokens["tokens"], tokens["ids"], strict=True)
        self.spells_frames = bool(frame["type"]) and all(_native.id_to_token(engine, i) == name for name, i in named)
        self.is_bpe = type(backend.model).__name__ == "BPE"


def mirror_of(backend: Any) -> Mirror | str:
    """The mirror of the backend as it stands, or the reason why it can have none."""
    # The truncation and padding come first in the file. They are left over from the last call, so they are left out.
    document = '{"version":"1.0","added_tokens":' + backend.to_str().partition('"added_tokens":')[2]
    digest = hashlib.sha256(document.encode()).digest()
    try:
        mirror = _BY_DIGEST.get(digest) or _BY_DIGEST.setdefault(digest, Mirror(backend, document))
        if backend.normalizer is not None:
            with _plain(backend):
                _check_added(backend, mirror.native)
        return mirror
    except Error as error:
        return f"the tokenizer cannot be mirrored: {error}"


def _frame(processor: dict[str, Any]) -> dict[str, Any]:
    """The step of a post-processor that adds tokens, or else its only one. Refuses an unusual arrangement."""
    *earlier, last = processor.get("processors") or [processor]
    orders = [
        [piece["Sequence"]["id"] for piece in last.get(kind, ()) if "Sequence" in piece] for kind in ("single", "pair")
    ]
    is_usual = [step["type"] for step in earlier] in ([], ["ByteLevel"]) and last["type"] != "Sequence"
    trims_twice = earlier and earlier[0].get("trim_offsets") and last.get("trim_offsets")
    if not is_usual or trims_twice or ("single" in last and orders != [["A"], ["A", "B"]]):
        raise UnsupportedError("its post-processor has an unusual order of steps or texts")
    return dict(last)


def _odd_ids(backend: Any, engine: _native.Engine, added: list[int]) -> list[int]:
    """The added tokens that the backend does not decode to their own text, or that it skips otherwise than we do."""

    def is_odd(id_: int, skips: bool) -> bool:
        # Some decoders treat the first token differently, so each is also tried as the second.
        theirs = type(backend).decode(backend, [id_, id_], skip_special_tokens=skips)
        return bool(theirs != _native.decode(engine, [id_, id_], "replace", skips, True))

    return [id_ for id_ in added if is_odd(id_, False) or is_odd(id_, True)]


def _check_added(backend: Any, native: _native.Backend) -> None:
    """Refuses added tokens that normalize to nothing, or that the backend does not match as its file says.

    It can keep the normalizer that it had when a token was added, and a special token's first setting of `normalized`.
    """
    for token in backend.get_added_tokens_decoder().values():
        if token.normalized or token.special:
            name = token.content
            text = f"a{name}a {name} {name.swapcase()} {name.translate(_FULL_WIDTH)}"
            is_empty = token.normalized and not backend.normalizer.normalize_str(name)
            if is_empty or native.encode(text, False) != backend.encode(text, add_special_tokens=False).ids:
                raise UnsupportedError(f"it matches the added token {name!r} otherwise than a file would say")


@contextmanager
def _plain(backend: Any) -> Iterator[None]:
    """Lifts for a while the settings that the last call has left in the backend."""
    truncation, padding, splits_special = backend.truncation, backend.padding, backend.encode_special_tokens
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = False
    try:
        yield
    finally:
        backend.encode_special_tokens = splits_special
        if truncation:
            backend.enable_truncation(**truncation)
        if padding:
            backend.enable_padding(**padding)
