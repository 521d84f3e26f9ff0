"""Finds the tokenizers that a command is to use."""

import os
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from .._errors import ArgumentError, Error
from .._sources import encoding_of_hosted, get_tokenizer
from .._tokenizer import Tokenizer

VARIABLE = "TOKENWERK_TOKENIZER"
DEFAULT = "o200k_base"


class Loader(NamedTuple):
    """The options that choose a tokenizer. A command takes either one `source`, or several `sources`."""

    source: str | None = None
    sources: Sequence[str] = ()
    pattern: str | None = None
    revision: str | None = None
    subfolder: str | None = None
    filename: str | None = None

    def load(self) -> Tokenizer:
        source = (os.environ.get(VARIABLE) or DEFAULT) if self.source is None else self.source
        return get_tokenizer(
            source, pattern=self.pattern, revision=self.revision, subfolder=self.subfolder, filename=self.filename
        )

    def load_for(self, model: str | None) -> Tokenizer:
        """Unless -t or the variable names a tokenizer, one of OpenAI's models is counted with its own."""
        own = encoding_of_hosted(model) if model and self.source is None and not os.environ.get(VARIABLE) else None
        return (self._replace(source=own) if own else self).load()

    def load_for_models(self, models: Sequence[str]) -> dict[str, Tokenizer]:
        """By the models' names. With no models, by the tokenizers' own."""
        for names in models, () if models else self.sources:
            if len(set(names)) < len(names):
                raise ArgumentError(f"{max(names, key=names.count)} is named twice. Name it once.")
        if not self.sources:
            return {model: self.load_for(model) for model in models} or {(own := self.load()).name: own}
        if models and len(self.sources) not in (1, len(models)):
            raise ArgumentError(
                "Each --model goes with the -t in the same place. Give as many of each, or only one -t."
            )
        loaded = self.load_each(list(dict.fromkeys(self.sources)))
        return {model: loaded[source] for model, source in zip(models, cycle(self.sources))} or loaded

    def load_each(self, sources: Sequence[str]) -> dict[str, Tokenizer]:
        """By the names as given. Among several, the pattern is for rank files and the revision for the hub."""
        if len(sources) == 1:
            return {sources[0]: self._replace(source=sources[0]).load()}
        repositories = [each for each in sources if "/" in each and not os.path.exists(os.path.expanduser(each))]
        if self.revision is not None and not repositories:
            raise ArgumentError("--revision is for a hub repository, and no tokenizer here is one. Leave it out.")
        if self.subfolder is not None or self.filename is not None:
            raise ArgumentError("--subfolder and --tokenizer-file are for one tokenizer, and here there are several.")
        loaded, is_pattern_used = {}, False
        for source in sources:
            own = self._replace(source=source, revision=self.revision if source in repositories else None)
            try:
                loaded[source] = own.load()
                is_pattern_used = True
            except Error as refusal:
                if self.pattern is None:
                    raise
                try:
                    loaded[source] = own._replace(pattern=None).load()
                except Error:
                    raise refusal from None
        if self.pattern is not None and not is_pattern_used:
            raise ArgumentError("--pattern is for a rank file, and no tokenizer here takes it. Leave it out.")
        return loaded
