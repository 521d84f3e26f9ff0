"""The tokenizers that the page may choose from. The list is fixed at the start, so no request can add to it."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial

from .._errors import ArgumentError
from .._files import vocabularies
from .._sources import get_tokenizer
from .._tokenizer import Tokenizer

_KEPT_LOADED = 6


class Choices:
    """Those that the user named, then OpenAI's encodings that are on disk, then the models in the hub's cache."""

    def __init__(self, named: Mapping[str, Tokenizer]) -> None:
        self._named = named
        encodings = vocabularies.on_disk()
        ordered = (*vocabularies.USUAL, *encodings)
        self._on_disk = {name: name for name in ordered if name in encodings} | dict(_cached_models())
        self._load: Callable[[str], Tokenizer] = lru_cache(_KEPT_LOADED)(partial(get_tokenizer, offline=True))
        self.names = list(dict.fromkeys([*named, *self._on_disk]))

    def get(self, name: str) -> Tokenizer:
        if name in self._named:
            return self._named[name]
        if name not in self._on_disk:
            raise ArgumentError(
                "This viewer does not offer that tokenizer. Name it at the start: tokenwerk view -t NAME"
            )
        return self._load(self._on_disk[name])


def _cached_models() -> Iterator[tuple[str, str]]:
    """Each model with a tokenizer.json in the hub's cache, and its folder."""
    from huggingface_hub import scan_cache_dir
    from huggingface_hub.errors import CacheNotFound

    try:
        repositories = scan_cache_dir().repos
    except (CacheNotFound, OSError):
        return
    for repository in sorted(repositories, key=lambda repository: repository.repo_id.lower()):
        main = repository.refs.get("main")
        if repository.repo_type == "model" and main and os.path.isfile(main.snapshot_path / "tokenizer.json"):
            yield repository.repo_id, str(main.snapshot_path)
