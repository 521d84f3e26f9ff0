"""The tokenizer that users hold: all features in one class, and its pickles."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from . import _native
from ._base import BaseTokenizer
from ._chatting import Chatting
from ._config import Config
from ._frames import Frames
from ._measuring import Measuring
from ._model_input import ModelInput
from ._sampling import Sampling

_PICKLE_FORMAT = 1


@lru_cache(maxsize=4)
def _compile(spec: bytes, drops_unmatched: bool) -> _native.Engine:
    # A worker is often sent the same tokenizer with each task.
    return _native.Engine.from_bytes(spec, drops_unmatched)


class Tokenizer(Chatting, Frames, Measuring, ModelInput, Sampling):
    """Turns text into token IDs and back. It is immutable, and threads can share it.

    `get_tokenizer`, `get_encoding` and `train` make one.
    """

    # Whether text that the split pattern does not match is dropped, where it would else be an error.
    _DROPS_UNMATCHED = False

    def __getstate__(self) -> Any:
        spec = self._engine.to_bytes()
        return {"format": _PICKLE_FORMAT, "name": self.name, "spec": spec, "config": self._config._asdict()}

    def __setstate__(self, state: Any) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(f"this tokenizer was pickled in format {state['format']}; upgrade tokenwerk to load it")
        engine = _compile(state["spec"], self._DROPS_UNMATCHED)
        BaseTokenizer.__init__(self, state["name"], engine, Config(**state["config"]))


# Pickles name the class, so they get the name that will not move.
Tokenizer.__module__ = "tokenwerk"
