"""`train`."""

import os
from typing import Any

from ... import _training
from ..._errors import ArgumentError
from ..._files.saving import UNWRITTEN_ENDINGS
from ..._texts.reading import Texts
from .. import options, saving
from ..inputs import Inputs

_TUNING = "Tuning"
_SPECIAL = "Special tokens"


@options.command
@options.value("--out -o", "PATH", "A .json file, a .tiktoken file or a folder to write.", required=True)
@options.whole("--vocab-size -n", "The number of IDs, with special tokens. Give this or --merges.", least=1)
@options.choice("--model", "bpe|sentencepiece-bpe|unigram|wordpiece", "The kind of tokenizer.", default="bpe")
@options.threads
@options.force
@options.as_json
@options.bundle(
    "inputs",
    Inputs,
    options.argument("paths", "[PATH]...", "Files, folders or globs. Without any, standard input is read."),
    *options.walking,
    options.plain,
)
@options.value("--pattern", "NAME", "How bpe splits: gpt2, cl100k (the default), o200k or a regex.", heading=_TUNING)
@options.whole("--merges", "Stop after this many merges.", heading=_TUNING)
@options.whole("--min-frequency", "Merge no pair that is seen less often.", least=1, default="1", heading=_TUNING)
@options.whole("--max-token-length", "In bytes for bpe, else in characters.", least=1, heading=_TUNING)
@options.whole("--max-word-length", "To wordpiece, a longer word is unknown.", least=1, heading=_TUNING)
@options.share(
    "--character-coverage", "How much of the text gets its characters' tokens.", may_be_one=True, heading=_TUNING
)
@options.choice("--normalization", "nfc|nfd|nfkc|nfkd", "Put text in this Unicode form.", heading=_TUNING)
@options.flag("--lowercase", "Put text in lower case.", heading=_TUNING)
@options.value("--special-token special_tokens", "TOKEN", "Repeat it for several.", multiple=True, heading=_SPECIAL)
@options.value("--bos-token", "TOKEN", "The start token.", heading=_SPECIAL)
@options.value("--eos-token", "TOKEN", "The end token.", heading=_SPECIAL)
@options.value("--pad-token", "TOKEN", "The padding token.", heading=_SPECIAL)
@options.value("--unk-token", "TOKEN", "The unknown token.", heading=_SPECIAL)
@options.flag("--frame", "Model input gets the start and end tokens.", heading=_SPECIAL)
def train(inputs: Inputs, out: str, force: bool, as_json: bool, **settings: Any) -> None:
    """Learn a tokenizer from your own text.

    Examples:
      tokenwerk train corpus/ --vocab-size 32768 -o tokenizer.json
      tokenwerk train mails.jsonl --field body --model unigram -n 8000 -o mails/
    """
    given = {name: value for name, value in settings.items() if value is not None}
    model = given["model"]
    if given.keys().isdisjoint(["vocab_size", "merges"]):
        raise ArgumentError("Say how large the vocabulary is to be, with --vocab-size or --merges.")
    if "pattern" in given and model != "bpe":
        raise ArgumentError(f"--pattern is for --model bpe, and {model} has its own way to split. Leave it out.")
    ending = os.path.splitext(out)[1].lower()
    is_more_than_ranks = model != "bpe" or any(map(given.get, ["normalization", "lowercase", "frame"]))
    if ending in UNWRITTEN_ENDINGS or (ending == ".tiktoken" and is_more_than_ranks):
        raise ArgumentError(f"This tokenizer could not be saved as {out}. Name a .json file or a folder.")
    saving.check(out, force)
    texts = Texts(inputs.find("records"), [])
    tokenizer = _training.train(texts, name=os.path.basename(os.path.abspath(out)), **given)
    saving.save(tokenizer, out, None, as_json, inputs.unread())
