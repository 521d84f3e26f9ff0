"""Each library's fastest call for each job. None adds a start or end token.

A source is the name of one of OpenAI's encodings, a tokenizer.json, or a SentencePiece .model. A library gives no
calls for a source that it cannot read.
"""

import os


def tokenwerk(source):
    import tokenwerk

    tokenwerk.registry.ENCODINGS.pop(source, None)
    ours = tokenwerk.get_tokenizer(source)
    return {
        "encode": ours.encode,
        "array": ours.encode_to_numpy,
        "count": ours.count,
        "batch": ours.encode_batch,
        "offsets": ours.encode_with_offsets,
        "decode": ours.decode,
    }


def tiktoken(source):
    if os.path.isfile(source):
        return {}
    import tiktoken

    peer = tiktoken.get_encoding(source)
    return {
        "encode": peer.encode,
        "array": peer.encode_to_numpy,
        "count": lambda text: len(peer.encode_ordinary(text)),
        "batch": peer.encode_batch,
        "decode": peer.decode,
    }


def tokenizers(source):
    if not source.endswith(".json"):
        return {}
    import tokenizers

    peer = tokenizers.Tokenizer.from_file(source)
    if hasattr(peer, "compile"):  # From version 1.0, which then gives no offsets.
        peer = peer.compile()

    def with_offsets(text):
        encoded = peer.encode(text, add_special_tokens=False)
        return encoded.ids, encoded.offsets

    return {
        "encode": lambda text: peer.encode(text, add_special_tokens=False).ids,
        "count": lambda text: len(peer.encode(text, add_special_tokens=False)),
        "offsets": with_offsets,
    }


def sentencepiece(source):
    if not source.endswith(".model"):
        return {}
    import sentencepiece

    return {"encode": sentencepiece.SentencePieceProcessor(source).encode}


def _rank_file(name):
    return os.path.join(os.environ["TOKENWERK_VOCAB_DIR"], f"{name}.tiktoken")


def fastokens(source):
    if source.endswith(".model"):
        return {}
    import numpy
    from fastokens import Tokenizer

    is_file = os.path.isfile(source)
    peer = Tokenizer.from_file(source) if is_file else Tokenizer.from_tiktoken(_rank_file(source), encoding=source)
    return {
        "encode": lambda text: peer.encode(text, add_special_tokens=False).ids,
        "array": lambda text: numpy.frombuffer(peer.encode_batch_flat([text])[0], numpy.uint32),
        "count": lambda text: len(peer.encode(text, add_special_tokens=False)),
        "batch": lambda texts: [row.ids for row in peer.encode_batch(texts, add_special_tokens=False)],
        "decode": peer.decode,
    }


def gigatoken(source):
    if source.endswith(".model"):
        return {}
    from gigatoken import Tokenizer

    peer = Tokenizer(source) if os.path.isfile(source) else Tokenizer.from_tiktoken(_rank_file(source))
    return {
        "encode": lambda text: peer.encode(text).tolist(),
        "array": peer.encode,
        "count": lambda text: len(peer.encode(text)),
        "batch": peer.encode_batch_list,
        "decode": lambda ids: peer.decode(ids).decode(),
    }


# The references come first.
LOADERS = {load.__name__: load for load in (tiktoken, tokenizers, sentencepiece, tokenwerk, fastokens, gigatoken)}
