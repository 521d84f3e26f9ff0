"""An accelerated tokenizer beside its original, and comparing all that the two give."""

import copy
import functools
import json

import numpy as np
import transformers

import tokenwerk

HUB = {
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
    "modernbert": "answerdotai/ModernBERT-base",
}
SHARED = ["llama3", "qwen3", "mistral-v1"]
MODELS = [*HUB, *SHARED]


@functools.cache
def _loaded(source):
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def both(name, request=None):
    """Two new tokenizers of one model: the original, and the accelerated one."""
    source = str(request.getfixturevalue("shared") / "tokenizers" / name) if name in SHARED else HUB.get(name, name)
    return copy.deepcopy(_loaded(source)), tokenwerk.accelerate(copy.deepcopy(_loaded(source)))


def described(value):
    """A value with the type of each of its parts."""
    if isinstance(value, transformers.BatchEncoding):
        ids = value["input_ids"]
        rows = range(len(ids) if len(ids) and np.ndim(ids[0]) else 1)
        # These come first, since they have a way of their own until the encodings are made.
        numbers = [(value.word_ids(row), value.sequence_ids(row)) for row in rows]
        states = [json.loads(encoding.__getstate__()) for encoding in value.encodings]
        kinds = type(value.encodings), {type(encoding) for encoding in value.encodings}
        return type(value), described(value.data), value.n_sequences, kinds, states, numbers
    if isinstance(value, dict):
        return [(key, described(item)) for key, item in value.items()]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, described(value.tolist())
    if isinstance(value, list | tuple):
        return type(value), [item if type(item) in (int, str) else described(item) for item in value]
    return type(value), value


def outcome(call, tokenizer):
    try:
        result, backend = described(call(tokenizer)), tokenizer.backend_tokenizer
        return result, backend.truncation, backend.padding, backend.encode_special_tokens
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic of tokenizers is no Exception.
        return "raised", type(error), str(error)


def _first_difference(ours, theirs, path=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        ours, theirs = sorted(ours.items()), sorted(theirs.items())
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        for at, (one, other) in enumerate(zip(ours, theirs, strict=False)):
            if one != other:
                return _first_difference(
                    one, other, f"{path}/{ours[0] if at == 1 and isinstance(ours[0], str) else at}"
                )
    return f"at {path}: {ours!a:.300} against the original's {theirs!a:.300}"


def assert_same(pair, call, note=""):
    """Gives whether the call raised."""
    theirs, ours = (outcome(call, tokenizer) for tokenizer in pair)
    # tokenizers panics where added tokens that strip spaces overlap, and so has no result to compare with.
    if ours != theirs and not (theirs[0] == "raised" and "bad split" in theirs[2]):
        raise AssertionError(f"{_first_difference(ours, theirs)}; {note!a:.1500}")
    return theirs[0] == "raised"
