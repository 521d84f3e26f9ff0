"""Seeded random SentencePiece models."""

import functools

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from formats import random_documents
from formats.documents import FALLBACK_TOKENS, hub_file

Piece = ModelProto.SentencePiece
USER_DEFINED = ["<sep>", "ab", "abc", "\n", "\n\n", "▁▁", "ﬁ", "中文", "a b", "1", "▁a"]


@functools.cache
def charsmap():
    model = ModelProto.FromString(hub_file("google-t5/t5-small", "spiece.model").read_bytes())
    return model.normalizer_spec.precompiled_charsmap


def random_model(rng):
    model = ModelProto()
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    trainer.model_type = rng.choice([TrainerSpec.UNIGRAM] * 3 + [TrainerSpec.BPE] * 3 + [TrainerSpec.CHAR])
    trainer.byte_fallback = rng.random() < 0.4
    trainer.treat_whitespace_as_suffix = rng.random() < 0.15
    normalizer.precompiled_charsmap = charsmap() if rng.random() < 0.4 else b""
    normalizer.add_dummy_prefix = rng.random() < 0.7
    normalizer.remove_extra_whitespaces = rng.random() < 0.4
    normalizer.escape_whitespaces = rng.random() < 0.9

    kinds = {"<unk>": Piece.UNKNOWN, "<s>": Piece.CONTROL, "</s>": Piece.CONTROL}
    kinds |= dict.fromkeys(rng.sample(USER_DEFINED, rng.choice([0, 0, 2, 5])), Piece.USER_DEFINED)
    kinds |= dict.fromkeys(FALLBACK_TOKENS * trainer.byte_fallback, Piece.BYTE)
    samples = [random_documents.text(rng).replace("\0", "0").replace(" ", rng.choice("▁▁▁ ")) for _ in range(20)]
    unused = 0.05 * (trainer.model_type == TrainerSpec.UNIGRAM)
    for piece in random_documents.fragments(rng, samples) + random_documents.fragments(rng, samples):
        kinds.setdefault(piece, Piece.UNUSED if rng.random() < unused else Piece.NORMAL)
    score = rng.choice([lambda: -rng.randint(1, 4), lambda: -rng.randint(1, 9) / 10, lambda: -rng.random() * 12])
    for piece, kind in kinds.items():
        model.pieces.add(piece=piece, type=kind, score=score())
    return model
