import functools

import pytest


@pytest.fixture(scope="session")
def reference(request):
    """`reference(name)`: transformers' tokenizer for a chat model, which runs the model's tokenizer.json as it is."""
    from transformers import PreTrainedTokenizerFast

    @functools.cache
    def load(name):
        if name == "smollm2":
            return PreTrainedTokenizerFast.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        return PreTrainedTokenizerFast.from_pretrained(request.getfixturevalue("shared") / "tokenizers" / name)

    return load


@pytest.fixture(scope="session")
def smol(load):
    return load("smollm2")
