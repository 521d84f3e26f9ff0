"""What a folder's settings add to its vocabulary, whatever the class."""

import json
import pickle
import random

import pytest
import sentencepiece
import transformers
from sentencepiece import sentencepiece_model_pb2

import tokenwerk
from formats.documents import added, bytes_document, hub_file, seeds
from formats.folders import assert_as_transformers, auto, folder_with, ids
from tokenwerk import get_tokenizer

GENERIC = {"tokenizer_class": "PreTrainedTokenizerFast"}
CHAT = [{"role": "user", "content": "hi"}]


def with_end_token(folder, **settings):
    document = bytes_document(added_tokens=[added("</s>", 256, special=True)])
    return folder_with(folder, tokenizer=document, tokenizer_config=GENERIC | settings)


def test_tokens_that_only_the_settings_list_get_the_next_ids(shared, tmp_path):
    source = shared / "tokenizers" / "qwen3"
    settings = json.loads((source / "tokenizer_config.json").read_text())
    settings["additional_special_tokens"] += ["<say>", "</say>"]
    tokenizer = assert_as_transformers(folder_with(tmp_path, source / "tokenizer.json", tokenizer_config=settings))
    assert ids(tokenizer, "<say>Hi</say>") == [151669, 13048, 151670]
    with pytest.raises(tokenwerk.SpecialTokenError):
        tokenizer.encode("<say>")


def test_a_padding_token_that_the_vocabulary_lacks_is_added(tmp_path):
    assert assert_as_transformers(with_end_token(tmp_path, pad_token="<pad>")).pad_id == 257
    assert get_tokenizer(tmp_path, special_tokens={"<pad>": 300}).pad_id == 300


def random_settings(rng):
    """tokenizer_config.json and the two older files, with their keys in any order."""
    names = ["<a>", "<b>", "<c>", "<d>", "<e>", "<f>", "</s>", "x"]

    def flags():
        return {flag: rng.random() < 0.3 for flag in ("lstrip", "rstrip", "normalized")}

    def token(**kind):
        return rng.choice([rng.choice(names), {"content": rng.choice(names), **flags(), **kind}])

    roles = ["bos_token", "eos_token", "pad_token", "sep_token", "mask_token"]
    settings = {role: token(__type="AddedToken") for role in rng.sample(roles, 2)}
    settings |= {
        role: token(__type="AddedToken") for role in rng.sample(["video_token", "image_token"], rng.randrange(3))
    }
    listed = {rng.randrange(257, 262): {"content": name, "special": rng.random() < 0.5, **flags()} for name in names}
    optional = {
        "additional_special_tokens": rng.sample(names, rng.randrange(3)),
        "extra_special_tokens": rng.choice([{}, [], rng.sample(names, 2), {"z_mark": "<f>", "a_mark": "<e>"}]),
        "added_tokens_decoder": dict(rng.sample(sorted(listed.items()), 1 + rng.randrange(len(listed)))),
    }
    settings |= rng.sample(sorted(optional.items()), rng.randrange(4))
    older = {
        "special_tokens_map": {"unk_token": token(), "eos_token": token(), "additional_special_tokens": ["<d>"]},
        "added_tokens": {"<c>": 258, "<g>": 257},
    }
    settings["tokenizer_class"] = rng.choice(["PreTrainedTokenizerFast", "GPT2Tokenizer", "RobertaTokenizer"])
    # A class that rebuilds the tokenizer would lose the file's own token if the list did not have it.
    settings.get("added_tokens_decoder", {})[256] = {"content": "</s>", "special": True}
    files = dict(rng.sample(sorted(older.items()), rng.randrange(3)))
    return {"tokenizer_config": dict(rng.sample(sorted(settings.items()), len(settings))), **files}


def test_random_settings_number_their_tokens_as_transformers_does(tmp_path):
    document = bytes_document(added_tokens=[added("</s>", 256, special=True)])
    for seed in seeds(150):
        files = random_settings(random.Random(seed))
        folder = folder_with(tmp_path / str(seed), tokenizer=document, **files)
        try:
            assert_as_transformers(folder, ["<a><b> <c> <d><e> <f> <g> x </s>"], awkward=[])
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {files}") from error


def test_split_special_tokens_makes_their_spellings_text_in_a_models_input(tmp_path):
    ours = assert_as_transformers(with_end_token(tmp_path, split_special_tokens=True))
    ours.save(tmp_path / "again")
    for tokenizer in ours, get_tokenizer(tmp_path / "again"), pickle.loads(pickle.dumps(ours)):
        assert tokenizer.prepare("</s>")["input_ids"].tolist() == [ours.encode_ordinary("</s>")]
        assert tokenizer.prepare("</s>", allowed_special={"</s>"})["input_ids"].tolist() == [[256]]


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({"model_max_length": float("inf"), "pad_token": "Infinity"}, None),
        ({"max_len": 512}, 512),
        ({"max_len": 512, "model_max_length": 128}, 128),
    ],
)
def test_the_maximum_length_is_read_in_each_spelling(settings, length, tmp_path):
    folder_with(with_end_token(tmp_path, **settings), config={"time_step_limit": [0, float("inf")]})
    assert assert_as_transformers(tmp_path).max_length == length


def test_a_damaged_config_json_is_named_unless_a_file_is_loaded_alone(tmp_path):
    (folder_with(tmp_path, tokenizer=bytes_document()) / "config.json").write_text("{ // an application's")
    with pytest.raises(tokenwerk.InputError, match=r"in its config\.json"):
        get_tokenizer(tmp_path)
    assert get_tokenizer(tmp_path / "tokenizer.json").n_vocab == 256


def test_a_saved_tokenizer_is_not_changed_by_the_model_beside_it(tmp_path, load):
    load("bert").save(folder_with(tmp_path, config={"model_type": "qwen2"}))
    assert get_tokenizer(tmp_path).fingerprint == load("bert").fingerprint


def test_a_processors_template_counts_where_the_tokenizer_has_none(tmp_path, load):
    folder_with(with_end_token(tmp_path), chat_template={"chat_template": "{{ messages[0].content }}!"})
    assert get_tokenizer(tmp_path).render_chat(CHAT) == "hi!"
    own = get_tokenizer(with_end_token(tmp_path, chat_template="{{ messages[0].content }}?"))
    own.save(tmp_path)
    assert get_tokenizer(tmp_path).render_chat(CHAT) == "hi?" and (tmp_path / "chat_template.json").exists()
    load("gpt2").save(tmp_path)
    assert get_tokenizer(tmp_path).chat_template is None


def llama_with(shared, folder, *pieces):
    """Llama's .model with further pieces, each a text and a type."""
    model = sentencepiece_model_pb2.ModelProto.FromString((shared / "tokenizers/llama2/tokenizer.model").read_bytes())
    for text, kind in pieces:
        model.pieces.add(piece=text, type=kind)
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    return folder


@pytest.mark.parametrize("kind", ["NORMAL", "USER_DEFINED", "CONTROL"])
def test_the_settings_rename_spare_pieces_of_the_generic_class(kind, shared, tmp_path):
    listed = {"32001": {"content": "<|im_end|>", "special": True}}
    settings = GENERIC | {"added_tokens_decoder": listed, "add_bos_token": True}
    folder_with(llama_with(shared, tmp_path, ("[SPARE_0]", kind), ("[SPARE_1]", kind)), tokenizer_config=settings)
    for text in "<|im_end|>", "a<|im_end|> b":
        assert ids(get_tokenizer(tmp_path), text) == auto(tmp_path)(text)["input_ids"]
    assert get_tokenizer(tmp_path).special_tokens["<|im_end|>"] == 32001


def test_a_user_defined_piece_that_the_settings_call_special_is_special(shared, tmp_path):
    listed = {"32000": {"content": "<start_of_turn>", "special": True}}
    settings = {"tokenizer_class": "GemmaTokenizer", "added_tokens_decoder": listed}
    folder_with(llama_with(shared, tmp_path, ("<start_of_turn>", "USER_DEFINED")), tokenizer_config=settings)
    assert ids(get_tokenizer(tmp_path), "<start_of_turn>a") == auto(tmp_path)("<start_of_turn>a")["input_ids"]
    assert 32000 not in get_tokenizer(tmp_path).encode_ordinary("<start_of_turn>")


def test_a_piece_that_is_the_nul_character_is_used_as_in_training(shared, tmp_path):
    llama_with(shared, tmp_path, ("\0", "NORMAL"))
    a, b = sentencepiece.SentencePieceProcessor(str(shared / "tokenizers/llama2/tokenizer.model")).piece_to_id(
        ["▁a", "b"]
    )
    assert get_tokenizer(tmp_path).encode("a\0b") == [a, 32000, b]


def test_an_id_that_the_class_would_not_give_is_refused_without_a_tokenizer_json(tmp_path):
    settings = {"tokenizer_class": "T5Tokenizer", "added_tokens_decoder": {"40000": {"content": "<far>"}}}
    with pytest.raises(tokenwerk.InputError, match=r'"<far>" cannot have the ID 40000: .* 32100'):
        get_tokenizer(folder_with(tmp_path, hub_file("google-t5/t5-small", "spiece.model"), tokenizer_config=settings))


@pytest.fixture(scope="module")
def mistral_small(load, shared, tmp_path_factory):
    """Mistral's vocabulary in a tokenizer.json with Llama 3's pattern, as Mistral Small 3.1 has it."""
    path = tmp_path_factory.mktemp("mistral") / "tokenizer.json"
    load("mistral-tekken").save(path)
    document = json.loads(path.read_bytes())
    document["pre_tokenizer"] = json.loads((shared / "tokenizers/llama3/tokenizer.json").read_bytes())["pre_tokenizer"]
    path.write_text(json.dumps(document))
    return path


def test_the_pattern_of_a_tekken_json_beats_that_of_tokenizer_json(mistral_small, shared, documents, tmp_path):
    folder_with(tmp_path, mistral_small, config={"model_type": "mistral3"})
    assert get_tokenizer(tmp_path).encode("'The'")[:2] != [1039, 1784]
    reference = transformers.TokenizersBackend.from_pretrained(tmp_path, fix_mistral_regex=True)
    folder_with(tmp_path, shared / "tokenizers/mistral-tekken/tekken.json")
    ours = get_tokenizer(tmp_path)
    assert ours.encode("'The'")[1] == 1784
    for text in documents("english", 10) + documents("code", 10):
        assert ids(ours, text) == reference(text)["input_ids"]


def test_the_setting_fix_mistral_regex_mends_the_pattern_too(mistral_small, tmp_path):
    settings = GENERIC | {"fix_mistral_regex": True}
    folder_with(tmp_path, mistral_small, config={"model_type": "mistral"}, tokenizer_config=settings)
    assert ids(get_tokenizer(tmp_path), "'The'") == auto(tmp_path)("'The'")["input_ids"] == [1, 1039, 1784, 1039]


def test_a_tekken_json_of_another_tokenizer_changes_nothing(mistral_small, shared, load, tmp_path):
    folder_with(tmp_path, shared / "tokenizers/mistral-tekken/tekken.json")
    load("gpt2").save(tmp_path)
    assert get_tokenizer(tmp_path).fingerprint == load("gpt2").fingerprint
    with pytest.raises(tokenwerk.UnsupportedError, match=r"tekken\.json .* another fingerprint"):
        get_tokenizer(mistral_small).save(tmp_path)
