"""Fingerprints never change: each value here is the one that version 0.1.0 gave."""

import hashlib
import random

import pytest

import tokenwerk
from formats import random_documents
from formats.documents import ours
from formats.random_models import random_model

PUBLISHED = {
    "gpt2": "v1:3518e636127d55c6ee38049d144712317ed1c7c71152efd79ad36a192c9015d3",
    "p50k_base": "v1:8213bc9bce34f23b50f8e94e7ac8d06334d9c56523a0a5e996519d449084acf6",
    "cl100k_base": "v1:e56bddd9b6c9164f87ed88c45d91c9f2b28eeb868b328ebc9be90eb5104a78e7",
    "qwen3": "v1:733b2fa75948b63c82c2d941a4bf42d8e0458e45dcd20b22bc316194db770919",
    "llama2/tokenizer.model": "v1:23f2792612d49a6f7c4cca8495db3a3c84a7019184849b19d0f218cbe1a0599c",
    "mistral-v1": "v1:eea294f357a190a4f80f53491ce7b3b5a75ad441a1e9219aa9cda7ce3630ad7d",
    "gpt-neox": "v1:d2b1fd69bb3bfbc7320524e64e570dbb5d95bb2d15a3fd101bb0c7c901cc0cb0",
    "clip": "v1:08ab948512b614d1e00aa593eaf91c29cd45fb79b478e7758a1355ecd2a2c011",
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_model_keeps_its_fingerprint(load, name):
    assert load(name).fingerprint == PUBLISHED[name]


def random_ranks(seed):
    """Some lack a byte, and half have their ranks in an order that no training gives."""
    rng = random.Random(seed)
    tokens = [bytes([byte]) for byte in b"abc"[: rng.choice([2, 3, 3, 3])]]
    tokens += dict.fromkeys(bytes(rng.choices(b"abc", k=rng.randint(2, 6))) for _ in range(rng.choice([5, 50, 900])))
    if seed % 2:
        rng.shuffle(tokens)
    return {token: rank for rank, token in enumerate(tokens)}


def test_random_models_keep_their_fingerprints(tmp_path):
    digest = hashlib.sha256()
    for seed in range(200):
        (tmp_path / "model").write_bytes(random_model(random.Random(seed)).SerializeToString())
        for tokenizer in (
            ours(random_documents.document(random.Random(seed))),
            tokenwerk.get_tokenizer(tmp_path / "model"),
            tokenwerk.Encoding("random", pat_str=".+", mergeable_ranks=random_ranks(seed), special_tokens={}),
        ):
            digest.update(tokenizer.fingerprint.encode())
    assert digest.hexdigest() == "1f0907d0f8207b9f2803469a0db56573f74daf207cd492d645f5cf72d41ca6a6"
