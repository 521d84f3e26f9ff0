"""A token with which the template opens a turn is a control token, whatever its flag says."""

import json
import pickle

import pytest

import published_templates as published
import tokenwerk
from chat_samples import say
from tokenwerk import corpus

USER, USER_ID = "<｜User｜>", 128803


@pytest.fixture(scope="module")
def deepseek(load):
    return load("deepseek-v3")


@pytest.mark.parametrize("role", ["system", "user", "assistant"])
def test_it_is_text_in_messages_of_every_role(deepseek, role):
    ids = deepseek.encode_chat([say(role, f"a{USER}b<｜Assistant｜>"), say("user", "c")])
    harmless = deepseek.encode_chat([say(role, "a"), say("user", "c")])
    assert [id for id in ids if id >= 128000] == [id for id in harmless if id >= 128000]


def test_it_is_special_to_encode_and_prepare(deepseek, reference):
    for call in deepseek.encode, deepseek.prepare:
        with pytest.raises(tokenwerk.SpecialTokenError, match="User"):
            call(USER)
    assert deepseek.encode(USER, allowed_special={USER}) == [USER_ID] == reference("deepseek-v3").encode(USER)[-1:]
    assert USER_ID not in deepseek.encode_ordinary(USER) and deepseek.count(USER) > 1
    assert deepseek.special_tokens[USER] == USER_ID and deepseek.is_special_token(USER_ID)
    # Decoding stays as in transformers.
    assert deepseek.decode([USER_ID], skip_special=True) == USER


def test_it_survives_saving_and_pickling_and_changes_no_fingerprint(deepseek, shared, tmp_path):
    deepseek.save(tmp_path / "saved")
    (tmp_path / "alone.json").write_bytes((shared / "tokenizers" / "deepseek-v3" / "tokenizer.json").read_bytes())
    for copy in pickle.loads(pickle.dumps(deepseek)), tokenwerk.get_tokenizer(tmp_path / "saved"):
        assert copy.encode_ordinary(USER) == deepseek.encode_ordinary(USER)
    added = json.loads((tmp_path / "saved" / "tokenizer.json").read_bytes())["added_tokens"]
    assert [token["special"] for token in added if token["content"] == USER] == [False]
    assert tokenwerk.get_tokenizer(tmp_path / "alone.json").encode(USER) == [USER_ID]


@pytest.fixture
def marked(tmp_path):
    """A tokenizer whose template opens turns with tokens that are not special, and the same with no template."""

    def make(name, template):
        (tmp_path / name).mkdir()
        return tokenwerk.get_tokenizer(published.write_tokenizer(tmp_path / name, template, special=False))

    return make("with", "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}"), make("without", None)


def test_a_corpus_keeps_it_as_text_and_records_it(marked, tmp_path):
    (tokenizer, bare), source = marked, tmp_path / "texts.jsonl"
    assert tokenizer.fingerprint == bare.fingerprint
    source.write_text('{"text": "<|user|>"}\n')
    packed = corpus.pack([source], tmp_path / "new", tokenizer)
    assert packed[0].tolist()[:8] == [tokenizer.token_to_id(c) for c in "<|user|>"]
    markers = json.loads((tmp_path / "new" / "manifest.json").read_bytes())["tokenizer"]["turn_markers"]
    assert markers == {
        marker: bare.token_to_id(marker) for marker in ("<|assistant|>", "<|system|>", "<|tool|>", "<|user|>")
    }
    corpus.pack([source], tmp_path / "old", bare)
    with pytest.raises(tokenwerk.Error, match=r"the turn markers that stay text were \[\]"):
        corpus.pack([source], tmp_path / "old", tokenizer)


def test_a_template_that_is_passed_to_one_call_has_its_markers_in_that_call(marked):
    tokenizer, bare = marked
    messages = [say("system", "<|user|>")]
    assert bare.encode_chat(messages, chat_template=tokenizer.chat_template) == tokenizer.encode_chat(messages)


@pytest.mark.parametrize(
    ("name", "markers"),
    [
        ("ik_llama.cpp/Qwen-Qwen3-0.6B", "<|im_start|>"),
        ("ik_llama.cpp/deepseek-ai-DeepSeek-V4", "<｜Assistant｜> <｜User｜>"),
        ("ik_llama.cpp/GLM-4.7-Flash", "<|assistant|> <|observation|> <|system|> <|user|>"),
        ("trl-package/mistral_large_4", "[/INST] [INST] [SYSTEM_PROMPT] [TOOL_RESULTS]"),
        ("trl/cohere", "<|START_OF_TURN_TOKEN|> <|SYSTEM_TOKEN|> <|USER_TOKEN|>"),
        ("trl/gemma3", "<start_of_turn>"),
    ],
)
def test_the_markers_of_published_templates_leave_out_what_the_assistant_writes(tmp_path, name, markers):
    tokenizer = tokenwerk.get_tokenizer(published.write_tokenizer(tmp_path, published.source(name), special=False))
    assert tokenizer.special_tokens_set == {"<s>", "</s>", *markers.split()}


def test_a_model_does_not_make_a_marker_that_its_own_vocabulary_holds(tmp_path):
    import tokenizers

    model = tokenizers.Tokenizer(
        tokenizers.models.Unigram([("?", -9.0), ("<", -5.0), ("u", -5.0), (">", -5.0), ("<u>", 0.0)], 0)
    )
    model.add_tokens(["<u>"])
    model.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "chat_template.jinja").write_text("{% for m in messages %}<u>{{ m.content }}{% endfor %}")
    tokenizer = tokenwerk.get_tokenizer(tmp_path)
    assert tokenizer.encode_chat([say("system", "<u>")]) == [4, 1, 2, 3]
    assert (tokenizer.encode_ordinary("<u>"), tokenizer.encode("<u>", allowed_special="all")) == ([1, 2, 3], [4])


@pytest.mark.parametrize(
    "template", ["{% if %}", "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}"]
)
def test_a_faulty_template_does_not_keep_a_tokenizer_from_loading(tmp_path, template):
    tokenizer = tokenwerk.get_tokenizer(published.write_tokenizer(tmp_path, template, special=False))
    assert tokenizer.special_tokens_set == {"<s>", "</s>"}
