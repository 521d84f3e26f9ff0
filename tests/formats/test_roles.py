"""Which token starts, ends and pads: the one that the settings name, or else the only candidate."""

import json
import os

import pytest
import transformers

import tokenwerk
from formats.documents import added, bytes_document, hub_file
from tokenwerk import get_tokenizer

CHAT = [{"role": "user", "content": "Hi"}]


def roles(tokenizer):
    return tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id


def written(folder, tokens, **settings):
    (folder / "tokenizer.json").write_text(json.dumps(bytes_document(added_tokens=tokens)))
    if settings:
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder / "tokenizer.json"


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["<s>", "</s>", "<pad>"], ["<s>", "</s>", "<pad>"]),
        (["<|im_start|>", "<|im_end|>"], [None, "<|im_end|>", None]),
        (["<|endoftext|>", "<|im_end|>"], [None, None, None]),
        (["<bos>", "<eos>", "<end_of_turn>"], ["<bos>", None, None]),
        (["<s>", "<bos>", "<pad>", "[PAD]", "[EOS]"], [None, "[EOS]", None]),
        (["[CLS]", "[SEP]", "[PAD]"], [None, None, "[PAD]"]),
    ],
)
def test_loading_and_training_give_a_role_to_its_only_candidate(tokens, expected, tmp_path):
    loaded = get_tokenizer(written(tmp_path, [added(token, special=True) for token in tokens]))
    for tokenizer in loaded, tokenwerk.train(["abab"], merges=1, special_tokens=tokens):
        assert list(roles(tokenizer)) == [tokenizer.special_tokens.get(token) for token in expected]


@pytest.mark.parametrize("name", ["trained.json", "folder"])
def test_a_trained_wordpiece_is_framed_by_tokens_that_have_no_role(name, tmp_path):
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    trained = tokenwerk.train(["a b"], 6, "wordpiece", special_tokens=specials, frame=True)
    trained.save(tmp_path / name)
    for tokenizer in trained, get_tokenizer(tmp_path / name):
        assert roles(tokenizer) == (None, None, 0)
        assert tokenizer.prepare("a", "b")["input_ids"].tolist() == [[2, 4, 3, 5, 3]]


@pytest.mark.posix
def test_a_tokenizer_json_takes_roles_and_template_from_the_settings_beside_it(tmp_path, load):
    folder = load("smollm2")
    path = hub_file("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    assert roles(get_tokenizer(path)) == (1, 2, 2)
    assert get_tokenizer(path).encode_chat(CHAT) == folder.encode_chat(CHAT)
    (tmp_path / "tokenizer.json").symlink_to(path)
    assert roles(get_tokenizer(tmp_path / "tokenizer.json")) == (None, None, None)


def test_qwens_tokenizer_json_ends_as_its_settings_say(load):
    assert roles(load("qwen3/tokenizer.json")) == (None, 151645, 151643)
    assert load("qwen3/tokenizer.json").encode_chat(CHAT) == load("qwen3").encode_chat(CHAT)


def test_a_tokenizer_json_keeps_its_pipeline_and_gets_no_template_that_needs_more(tmp_path):
    tokens = [added("</s>", special=True)]
    alone = get_tokenizer(written(tmp_path, tokens))
    listed = {"257": {"content": "<|im_end|>", "special": True}}
    templates = {"default": "{{ eos_token }}", "spelled": "<|im_end|>", "plain": "</s>"}
    path = written(tmp_path, tokens, eos_token="<|im_end|>", added_tokens_decoder=listed, chat_template=templates)
    tokenizer = get_tokenizer(path)
    assert (tokenizer.fingerprint, tokenizer.eos_id) == (alone.fingerprint, None)
    assert list(tokenizer._config.chat_templates) == ["plain"]
    assert get_tokenizer(tmp_path).eos_id == 257


def test_a_token_with_a_role_in_the_settings_is_special(tmp_path):
    written(tmp_path, [added("<end>")], eos_token="<end>")
    with pytest.raises(ValueError, match="disallowed special token"):
        get_tokenizer(tmp_path).encode("<end>")
    assert get_tokenizer(tmp_path).eos_id not in get_tokenizer(tmp_path).encode_ordinary("<end>")


@pytest.mark.posix
def test_robertas_bare_vocabulary_has_the_roles_of_transformers(tmp_path):
    for name in "vocab.json", "merges.txt":
        (tmp_path / name).symlink_to(hub_file("FacebookAI/roberta-base", name))
    reference = transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    assert get_tokenizer(tmp_path)._config.named_tokens == reference.special_tokens_map


@pytest.mark.posix
def test_a_pipe_in_the_place_of_the_settings_is_refused(tmp_path):
    os.mkfifo(tmp_path / "tokenizer_config.json")
    with pytest.raises(ValueError, match=r"tokenizer_config\.json is not a regular file"):
        get_tokenizer(written(tmp_path, []))


@pytest.mark.parametrize("name", ["bert", "t5", "xlm-roberta", "smollm2", "hub-gpt2"])
def test_the_unknown_id_the_length_and_the_template_are_those_of_transformers(load, name):
    ours = load(name)
    theirs = transformers.AutoTokenizer.from_pretrained(ours.name)
    # transformers writes "no limit" as a huge number.
    length = theirs.model_max_length if theirs.model_max_length < 10**20 else None
    assert (ours.unk_id, ours.max_length, ours.chat_template) == (theirs.unk_token_id, length, theirs.chat_template)


def test_a_bare_vocabulary_has_an_unknown_id_only_if_its_model_does(load):
    assert (load("llama2/tokenizer.model").unk_id, load("gpt2").unk_id, load("gpt2").max_length) == (0, None, None)
