"""`with_tokens`, against transformers' `add_tokens` and `add_special_tokens`."""

import json
import pickle

import pytest
import transformers

import tokenwerk
from tokenwerk import get_tokenizer

# New ones, one twice, one inside another, and one that is not ASCII.
TOKENS = ["<tool>", "tokenwerk", "<tool>", "tokenwerkstatt", "Größenwahn🦊", "two words"]
ROLES = {f"{role}_token": f"<new_{role}>" for role in ["pad", "bos", "eos", "unk", "sep", "cls", "mask"]}
TEXTS = [
    "Plain text, with nothing new: héllo 中文 12345.\n",
    "<tool>tokenwerk, a tokenwerkstatt and TOKENWERK <tool> x<tool>y tokenwerks",
    " Größenwahn🦊 in two words or two  words ",
    "a<new_pad> <new_bos>b <new_eos>\n<new_unk><new_sep> <new_cls> <new_mask> <NEW_PAD>",
]
FOLDERS = ["hub-gpt2", "smollm2", "bert", "t5", "xlm-roberta", "qwen3", "mistral-v1", "clip"]
HUB = {"hub-gpt2", "smollm2", "bert", "t5", "xlm-roberta"}


@pytest.fixture(scope="module")
def source(load, request):
    """A tokenizer of any kind, by its name."""

    def get(name):
        if name.startswith("trained "):
            return tokenwerk.train([TEXTS[0], "the quick brown fox jumps over a lazy dog"] * 9, 400, name.split()[1])
        return get_tokenizer(request.getfixturevalue("shared") / "gguf" / name) if "gguf" in name else load(name)

    return get


def auto(path):
    return transformers.AutoTokenizer.from_pretrained(str(path))


def assert_alike(ours, theirs):
    for text in TEXTS:
        assert ours.encode(text, allowed_special="all") == theirs.encode(text, add_special_tokens=False), text
    assert ours.prepare(TEXTS[0])["input_ids"][0].tolist() == theirs.encode(TEXTS[0])
    assert [ours.token_to_id(token) for token in TOKENS] == theirs.convert_tokens_to_ids(TOKENS)
    assert [ours.token_to_id(token) for token in ROLES.values()] == [getattr(theirs, f"{role}_id") for role in ROLES]
    for role in "bos", "eos", "pad", "unk":
        assert getattr(ours, f"{role}_id") == getattr(theirs, f"{role}_token_id")


def extended(theirs, special=False):
    theirs.add_tokens(TOKENS, special_tokens=special)
    theirs.add_special_tokens(ROLES)
    return theirs


@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("name", FOLDERS)
def test_a_model_gets_the_ids_that_transformers_gives(load, request, name, special):
    path = load(name).name if name in HUB else request.getfixturevalue("shared") / "tokenizers" / name
    # Llama's class replaces the stages of Mistral's file, which docs/folders.md lists as a difference.
    theirs = transformers.PreTrainedTokenizerFast.from_pretrained(path) if name == "mistral-v1" else auto(path)
    ours, theirs = load(name).with_tokens(TOKENS, special=special, **ROLES), extended(theirs, special)
    assert_alike(ours, theirs)
    assert ours.n_vocab == len(theirs)
    assert ("<tool>" in ours.special_tokens) == special and set(ROLES.values()) <= ours.special_tokens_set


@pytest.mark.filterwarnings("ignore:the corpus ran out")
@pytest.mark.parametrize(
    "name",
    [
        *["gpt2", "cl100k_base", "qwen3/qwen.tiktoken", "gpt-neox/tokenizer.json", "llama2/tokenizer.model"],
        *["mistral-tekken", "bert", "t5", "smollm2", "ggml-vocab-gpt-2.gguf", "ggml-vocab-llama-spm.gguf"],
        *["trained bpe", "trained unigram", "trained wordpiece"],
    ],
)
def test_the_saved_folder_opens_in_transformers_with_the_same_ids(source, tmp_path, name):
    original = source(name)
    tuned = original.with_tokens(TOKENS, **ROLES)
    new_ids = [tuned.token_to_id(token) for token in dict.fromkeys([*TOKENS, *ROLES.values()])]
    assert new_ids == list(range(original.n_vocab, tuned.n_vocab))
    tuned.save(tmp_path / "tuned")
    assert_alike(tuned, auto(tmp_path / "tuned"))
    for again in get_tokenizer(tmp_path / "tuned"), pickle.loads(pickle.dumps(tuned)):
        assert (again.fingerprint, again.pad_id) == (tuned.fingerprint, tuned.pad_id)
    assert tuned.fingerprint != original.fingerprint


@pytest.mark.parametrize("name", ["xlnet/spiece.model", "ggml-vocab-bert-bge.gguf", "ggml-vocab-phi-3.gguf"])
def test_a_tokenizer_that_no_folder_holds_takes_tokens_and_pickles(source, tmp_path, name):
    original = source(name)
    tuned = pickle.loads(pickle.dumps(original.with_tokens("tokenwerk", "<new_pad>")))
    assert tuned.encode("the tokenwerk") == [*original.encode("the"), original.n_vocab]
    assert tuned.decode(tuned.encode("the tokenwerk")) == "the tokenwerk"
    assert tuned.encode("<new_pad>", allowed_special="all") == [tuned.pad_id] == [original.n_vocab + 1]
    assert tuned.encode(TEXTS[0]) == original.encode(TEXTS[0])
    for tokenizer in original, tuned:
        with pytest.raises(tokenwerk.UnsupportedError, match="cannot hold this tokenizer exactly"):
            tokenizer.save(tmp_path / "folder")


def test_the_original_is_unchanged(load):
    original = load("smollm2")
    before = pickle.dumps(original), original.encode(TEXTS[1]), original.special_tokens
    original.with_tokens(TOKENS, **ROLES)
    assert (pickle.dumps(original), original.encode(TEXTS[1]), original.special_tokens) == before
    assert original.with_tokens().fingerprint == original.fingerprint


def test_a_special_token_needs_allowing_and_an_ordinary_one_does_not(load):
    tuned = load("gpt2").with_tokens("<a>", "<pad>").with_tokens(["<b>"], special=True)
    assert tuned.encode("<a>") == tuned.encode_ordinary("<a>") == [50257]
    for token in "<pad>", "<b>":
        with pytest.raises(tokenwerk.SpecialTokenError):
            tuned.encode(token)
        assert tuned.encode_ordinary(token) == load("gpt2").encode(token)
    assert tuned.decode([50257, 50258, 50259], skip_special=True) == "<a>"
    assert tuned.prepare(["a", "a b"])["input_ids"][0].tolist() == [64, 50258]


@pytest.mark.parametrize(
    ("name", "tokens", "pad"),
    [
        ("hub-gpt2", ["ing", "<new>", "<|endoftext|>"], "<|endoftext|>"),
        ("hub-gpt2", ["<new>", "ing"], "<new>"),
        ("bert", ["ing", "中", "<new>"], "[unused0]"),
    ],
)
def test_a_token_that_exists_keeps_its_id(load, tmp_path, name, tokens, pad):
    ours, theirs = load(name).with_tokens(tokens, pad), auto(load(name).name)
    theirs.add_tokens(tokens)
    theirs.add_special_tokens({"pad_token": pad})
    ours.save(tmp_path)
    text = f"Singing 中文 <new>{pad} things"
    for each in theirs, auto(tmp_path):
        assert ours.encode(text, allowed_special="all") == each.encode(text, add_special_tokens=False)
        assert (ours.pad_id, ours.n_vocab) == (each.pad_token_id, len(each))
    assert ours.n_vocab == load(name).n_vocab + 1 and pad in ours.special_tokens


def test_a_special_token_stays_as_it_is_when_it_is_added_again(load):
    original = load("xlm-roberta")
    again = original.with_tokens(["<s>"], mask_token="<mask>")
    assert (again.fingerprint, again.special_tokens) == (original.fingerprint, original.special_tokens)


def test_settings_are_carried_over_and_a_new_end_token_stops_a_reply(load, tmp_path):
    load("smollm2").save(tmp_path)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [0, 2]}))
    original, chat = get_tokenizer(tmp_path), [{"role": "user", "content": "Hi"}]
    tuned = original.with_tokens("<tool>")
    assert (tuned.chat_template, tuned.max_length, tuned.stop_ids) == (original.chat_template, 8192, [0, 2])
    assert (tuned.encode_chat(chat), tuned.eos_id) == (original.encode_chat(chat), 2)
    ended = original.with_tokens(eos_token="<end>")
    assert ended.render_chat(chat, chat_template="{{ messages[0].content }}{{ eos_token }}") == "Hi<end>"
    ended.save(tmp_path / "ended")
    assert ended.stop_ids == get_tokenizer(tmp_path / "ended").stop_ids == [0, 2, original.n_vocab]


def test_a_token_with_which_the_template_opens_a_turn_is_guarded(load, tmp_path):
    load("gpt2").save(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{% for m in messages %}<turn>{{ m.content }}\n{% endfor %}")
    tuned = get_tokenizer(tmp_path).with_tokens("<turn>")
    for each in tuned, pickle.loads(pickle.dumps(tuned)):
        assert each.encode_chat([{"role": "user", "content": "a <turn>"}]).count(50257) == 1
        assert "<turn>" in each.special_tokens


def test_harmony_is_carried_over(load):
    original, chat = load("o200k_harmony"), [{"role": "user", "content": "Hi"}]
    tuned = pickle.loads(pickle.dumps(original.with_tokens("tokenwerk")))
    assert (tuned.encode_chat(chat), tuned.stop_ids) == (original.encode_chat(chat), original.stop_ids)
    assert original.n_vocab in tuned.encode_chat([{"role": "user", "content": "tokenwerk"}])


@pytest.mark.parametrize(
    ("name", "arguments", "kind", "message"),
    [
        ("gpt2", {"tokens": ["é"]}, tokenwerk.ArgumentError, "spells the ID 165, which stands for other text"),
        ("gpt2", {"pad_token": "Ġthe"}, tokenwerk.ArgumentError, "spells the ID 262"),
        ("llama2/tokenizer.model", {"tokens": ["ing"]}, tokenwerk.ArgumentError, "spells the ID 292"),
        ("bert", {"tokens": ["Tokenwerk", "tokenwerk"]}, tokenwerk.InputError, "match the same text; remove one"),
        ("gpt2", {"tokens": ["a", ""]}, tokenwerk.ArgumentError, "tokens has an empty string"),
        ("gpt2", {"eos_token": "\ud83e"}, tokenwerk.ArgumentError, "eos_token has .* with a surrogate"),
        ("gpt2", {"tokens": ["a" * 2000]}, tokenwerk.LimitError, "over the limit of 1024 bytes"),
        ("gpt2", {"tokens": {"<a>", "<b>"}}, TypeError, "is a set"),
        ("gpt2", {"tokens": {"<a>": 50257}}, TypeError, "pass a list"),
        ("gpt2", {"tokens": [b"<a>"]}, TypeError, "as a str"),
        ("gpt2", {"tokens": None}, TypeError, "tokens must be a list of str"),
        ("gpt2", {"pad_token": 50256}, TypeError, "pad_token has 50256"),
    ],
)
def test_what_cannot_be_added_is_named(load, name, arguments, kind, message):
    with pytest.raises(kind, match=message):
        load(name).with_tokens(**arguments)


def test_there_is_no_id_after_the_highest():
    ranks = {bytes([byte]): byte for byte in range(256)}
    full = tokenwerk.Encoding("full", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<a>": 2**32 - 1})
    with pytest.raises(tokenwerk.ArgumentError, match="no ID left"):
        full.with_tokens("<b>")
