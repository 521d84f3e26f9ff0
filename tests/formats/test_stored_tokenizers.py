"""Tokenizers that earlier releases saved and pickled. Add to the stored files, and never write one again."""

import pickle
from pathlib import Path

import pytest

from tokenwerk import get_tokenizer

SAVED = Path(__file__).parent / "saved" / "1"
PICKLES = Path(__file__).parents[1] / "encoding" / "pickles"
# The fingerprint, the model's input for "walked talks", and the start, end and padding tokens, when they were stored.
STORED = {
    "wordpiece": ("b75976bc26c80e179749653d3cbcdd59666e3842ed3c2711199f6a72cc1e8483", [2, 26, 27, 1, 3], (2, 3, 0)),
    "unigram": (
        "186a11773bafd867212aea06c2937beeec67874da0a065a92216ed47e25a8420",
        [0, 262, 260, 259, 261, 118, 1],
        (0, 1, None),
    ),
    "bpe": (
        "2c1387ed75eddc603205ff8738d32cce6884418d727ebbc46fb938ec7e52dbc7",
        [259, 262, 260, 115],
        (None, 265, None),
    ),
}


def described(tokenizer):
    ids = tokenizer.prepare("walked talks")["input_ids"][0].tolist()
    return tokenizer.fingerprint.removeprefix("v1:"), ids, (tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_folder_or_pickle_opens_whole_and_saves_again(name, tmp_path):
    unpickled = pickle.loads((PICKLES / f"1-trained-{name}.pickle").read_bytes())
    for tokenizer in get_tokenizer(SAVED / name), unpickled:
        assert described(tokenizer) == STORED[name]
        for path in tmp_path / "again", tmp_path / "again.json":
            tokenizer.save(path)
            assert described(get_tokenizer(path)) == STORED[name]


def test_a_stored_chat_template_renders():
    for tokenizer in get_tokenizer(SAVED / "bpe"), pickle.loads((PICKLES / "1-trained-bpe.pickle").read_bytes()):
        assert tokenizer.render_chat([{"role": "user", "content": "walk"}]) == "<|im_start|>walk<|im_end|>"


def test_a_stored_tokenizer_json_opens():
    assert described(get_tokenizer(SAVED / "wordpiece.json")) == (*STORED["wordpiece"][:2], (None, None, 0))


def test_a_stored_rank_file_opens():
    specials = {"<|endoftext|>": 263, "<|im_start|>": 264, "<|im_end|>": 265}
    assert described(get_tokenizer(SAVED / "bpe.tiktoken", "cl100k", specials))[:2] == STORED["bpe"][:2]
