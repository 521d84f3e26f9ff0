"""A folder gives what `AutoTokenizer` gives, for each class in the table, or is refused by the class's name."""

import functools
import json

import pytest
import sentencepiece
import tokenizers
import transformers
from sentencepiece import sentencepiece_model_pb2
from transformers.models.auto import tokenization_auto

import tokenwerk
from formats.documents import bytes_document, hub_file
from formats.folders import assert_as_transformers, auto, folder_with, ids
from tokenwerk import _native, get_tokenizer

BERT, ROBERTA, XLM_R = "google-bert/bert-base-uncased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
GPT2, T5, ALBERT = "openai-community/gpt2", "google-t5/t5-small", "albert/albert-base-v2"
MPNET, CASED = "sentence-transformers/all-mpnet-base-v2", "google-bert/bert-base-cased"
CORPORA = ["english", "code", "german", "cjk", "multilingual"]
# For each row of the table, where its bare vocabulary comes from, and the file's name. Where the model's
# own is not at hand, another of the same kind stands in.
FILES = {
    "Bert": (BERT, "vocab.txt"),
    "DistilBert": (BERT, "vocab.txt"),
    "MPNet": (MPNET, "vocab.txt"),
    "Roberta": (ROBERTA, "vocab.json"),
    "Deberta": (GPT2, "vocab.json"),
    "XLMRoberta": (XLM_R, "sentencepiece.bpe.model"),
    "Camembert": (XLM_R, "sentencepiece.bpe.model"),
    "Albert": (ALBERT, "spiece.model"),
    "DebertaV2": (ALBERT, "spm.model"),
    "T5": (T5, "spiece.model"),
    "XLNet": ("xlnet", "spiece.model"),
    "Llama": ("llama2", "tokenizer.model"),
    "CodeLlama": ("llama2", "tokenizer.model"),
    "Gemma": ("llama2", "tokenizer.model"),
    "GPT2": (GPT2, "vocab.json"),
    "GPTNeoX": ("gpt-neox", "vocab.json"),
    "Qwen2": ("qwen3", "vocab.json"),
    "Qwen3_5": (GPT2, "vocab.json"),
    "Cohere": (GPT2, "vocab.json"),
    "CLIP": ("clip", "vocab.json"),
    "Whisper": ("openai/whisper-tiny", "vocab.json"),
}
NEED_TOKENIZER_JSON = {"CodeLlama", "Qwen3_5", "Cohere", "Whisper"}
# Each setting that a class follows, at the value that is not its default.
SETTINGS = {
    "Bert": [
        {"do_lower_case": False},
        {"strip_accents": False},
        {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False},
        {"cls_token": "[unused1]", "unk_token": "[unused2]", "sep_token": "<new>"},
    ],
    "Roberta": [{"add_prefix_space": True}, {"add_bos_token": False, "add_eos_token": False}],
    "Deberta": [{"add_prefix_space": True}],
    "Camembert": [{"add_prefix_space": False, "additional_special_tokens": ["<new>"]}],
    "Albert": [{"do_lower_case": False}, {"keep_accents": True}, {"add_prefix_space": False}],
    "DebertaV2": [{"do_lower_case": True}, {"split_by_punct": True}, {"add_prefix_space": False}],
    "T5": [{"extra_ids": 0}, {"additional_special_tokens": ["<new>"]}],
    "XLNet": [{"do_lower_case": True, "keep_accents": True, "remove_space": False}],
    "Llama": [{"legacy": True}, {"add_prefix_space": False}, {"add_bos_token": True, "add_eos_token": True}],
    "Gemma": [{"add_bos_token": True, "add_prefix_space": True}],
    "GPT2": [{"add_prefix_space": True, "add_bos_token": True}],
    "GPTNeoX": [{"add_prefix_space": True}],
    "Qwen2": [{"add_prefix_space": True, "eos_token": {"content": "<e>", "lstrip": True, "__type": "AddedToken"}}],
    "CLIP": [{"add_prefix_space": True, "pad_token": "!"}],
}


def merging_by_id(path):
    """transformers merges a .model's pieces by their IDs. With these scores, so does sentencepiece."""
    model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())
    for id_, piece in enumerate(model.pieces):
        piece.score = -id_
    return model.SerializeToString()


@pytest.fixture(scope="module")
def files_of(tmp_path_factory, request):
    """`files_of(class)`: the paths of its bare files, and that of a tokenizer.json that transformers made of them."""

    @functools.cache
    def bare(name):
        (source, file), folder = FILES[name], tmp_path_factory.mktemp(name)
        if "/" in source:
            names = [file, "merges.txt"] if file == "vocab.json" else [file]
            folder_with(folder, {each: hub_file(source, each.replace("spm", "spiece")) for each in names})
            return list(folder.iterdir())
        source = request.getfixturevalue("shared") / "tokenizers" / source
        if file == "vocab.json":
            tokenizers.Tokenizer.from_file(str(source / "tokenizer.json")).model.save(str(folder))
        else:
            path = source / file
            (folder / file).write_bytes(merging_by_id(path) if source.name == "llama2" else path.read_bytes())
        return list(folder.iterdir())

    @functools.cache
    def whole(name):
        if name == "Whisper":
            return [hub_file(FILES[name][0], "tokenizer.json")]
        folder = folder_with(tmp_path_factory.mktemp(name), *bare(name))
        if name == "Qwen3_5":
            files = {"vocab": str(folder / "vocab.json"), "merges": str(folder / "merges.txt")}
            made = transformers.Qwen3_5Tokenizer(**files)
        else:
            made = getattr(transformers, f"{name}Tokenizer").from_pretrained(folder)
        made.backend_tokenizer.save(str(folder / "tokenizer.json"))
        return [folder / "tokenizer.json"]

    return lambda name, has_tokenizer_json: (whole if has_tokenizer_json else bare)(name)


@pytest.fixture(scope="module")
def sample(documents):
    return [text[:2000] for corpus in CORPORA for text in documents(corpus, 8)]


def test_each_row_of_the_table_is_tested():
    rows = [names[0].removesuffix("Tokenizer") for names, _ in _native.tokenizer_classes() if names]
    assert rows == list(FILES)


@pytest.mark.parametrize("has_tokenizer_json", [False, True], ids=["bare", "tokenizer.json"])
@pytest.mark.parametrize("name", FILES)
def test_a_class_gives_the_ids_of_transformers_on_the_corpus(name, has_tokenizer_json, files_of, sample, tmp_path):
    settings = {"tokenizer_class": f"{name}Tokenizer"}
    folder_with(tmp_path, *files_of(name, has_tokenizer_json), tokenizer_config=settings)
    if name in NEED_TOKENIZER_JSON and not has_tokenizer_json:
        with pytest.raises(tokenwerk.UnsupportedError, match=rf"{name}Tokenizer.*add the model's tokenizer\.json"):
            get_tokenizer(tmp_path)
    elif name == "CodeLlama":
        # Its class cuts a single text at <FILL_ME>, and does not cut the texts of a batch.
        reference = auto(tmp_path)
        reference.fill_token = None
        assert_as_transformers(tmp_path, sample, reference)
    else:
        assert_as_transformers(tmp_path, sample)


@pytest.mark.parametrize("has_tokenizer_json", [False, True], ids=["bare", "tokenizer.json"])
@pytest.mark.parametrize(("name", "settings"), [(name, each) for name in SETTINGS for each in SETTINGS[name]], ids=str)
def test_a_class_follows_the_settings_that_it_follows_in_transformers(
    name, settings, has_tokenizer_json, files_of, tmp_path
):
    settings = {"tokenizer_class": f"{name}TokenizerFast", **settings}
    folder_with(tmp_path, *files_of(name, has_tokenizer_json), tokenizer_config=settings)
    assert_as_transformers(tmp_path, ["<extra_id_0> <new> [unused1] <e>"])


def test_names_and_model_types_mean_the_classes_that_they_mean_in_transformers():
    def kind(name):
        """A class that only renames another is that other."""
        found = tokenization_auto.tokenizer_class_from_name(name)
        return "TokenizersBackend" if name == "MistralCommonBackend" else found.__name__

    for names, model_types in _native.tokenizer_classes():
        classes = {kind(name) for name in names} or {"TokenizersBackend"}
        for model_type in model_types:
            assert kind(tokenization_auto.TOKENIZER_MAPPING_NAMES.get(model_type, "TokenizersBackend")) in classes


OTHER_NAMES = [(names[0], name) for names, _ in _native.tokenizer_classes() for name in names[1:]]


@pytest.mark.parametrize(("row", "name"), OTHER_NAMES)
def test_a_class_that_shares_a_row_gives_the_ids_of_transformers(row, name, files_of, tmp_path):
    files = files_of(row.removesuffix("Tokenizer"), False)
    assert_as_transformers(folder_with(tmp_path, *files, tokenizer_config={"tokenizer_class": name}))


@pytest.mark.parametrize(
    "repository",
    [BERT, CASED, MPNET, ROBERTA, XLM_R, ALBERT, T5, GPT2, "answerdotai/ModernBERT-base", "dslim/bert-base-NER"],
)
def test_a_published_repository_gives_the_ids_of_transformers(repository, sample):
    ours = assert_as_transformers(repository, sample)
    assert ours.max_length == auto(repository).model_max_length


@pytest.mark.parametrize("name", ["clip", "deepseek-v3", "llama3", "qwen3"])
def test_a_published_folder_gives_the_ids_of_transformers(name, shared, sample):
    assert_as_transformers(shared / "tokenizers" / name, sample)


@pytest.mark.parametrize(
    ("name", "model_type", "text", "expected"),
    [
        ("XLMRoberta", "xlm-roberta", "Hi there", [0, 2673, 2685, 2]),
        ("Albert", "albert", "Hi there", [2, 4148, 80, 3]),
        ("T5", "t5", "<extra_id_0>", [32099, 1]),
        ("DebertaV2", "deberta-v2", "hi", [2, 4148, 3]),
    ],
)
def test_the_model_type_implies_the_class(name, model_type, text, expected, files_of, tmp_path):
    folder_with(tmp_path, *files_of(name, False), config={"model_type": model_type})
    assert ids(assert_as_transformers(tmp_path), text) == expected


def test_opt_is_not_framed_as_roberta_whose_vocabulary_it_has(files_of, tmp_path):
    settings = {"add_bos_token": True, "bos_token": "</s>", "eos_token": "</s>", "unk_token": "</s>"}
    folder_with(tmp_path, *files_of("Roberta", False), config={"model_type": "opt"}, tokenizer_config=settings)
    assert ids(assert_as_transformers(tmp_path), "Hello world") == [2, 31414, 232]


@pytest.mark.parametrize("legacy", [True, False, None])
@pytest.mark.parametrize("file", ["tokenizer.model", "tokenizer.json"])
def test_mistral_gets_the_generic_class_though_it_names_llamas(file, legacy, shared, sample, tmp_path):
    source = shared / "tokenizers" / "mistral-v1"
    settings = json.loads((source / "tokenizer_config.json").read_text()) | {"legacy": legacy}
    folder_with(tmp_path, source / file, config={"model_type": "mistral"}, tokenizer_config=settings)
    assert_as_transformers(tmp_path, sample)


def test_llamas_pieces_merge_as_in_training_where_transformers_merges_them_by_id(shared, sample, tmp_path):
    model = shared / "tokenizers" / "llama2" / "tokenizer.model"
    ours = get_tokenizer(folder_with(tmp_path, model, tokenizer_config={"tokenizer_class": "LlamaTokenizer"}))
    trained = sentencepiece.SentencePieceProcessor(str(model))
    for text in "if a:\n    return b", *sample:
        assert ours.encode_ordinary(text.lstrip(" ")) == trained.encode(text.lstrip(" "))
    assert ids(ours, "if a:\n    return b") != auto(tmp_path)("if a:\n    return b")["input_ids"]
    assert ids(ours, "<s>[INST]")[:2] == [1, 29961]


def test_a_pipeline_that_the_class_would_rebuild_stays_as_the_file_has_it(load, shared):
    smollm2 = tokenizers.Tokenizer.from_file(str(hub_file("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")))
    mistral = tokenizers.Tokenizer.from_file(str(shared / "tokenizers" / "mistral-v1" / "tokenizer.json"))
    for text in "a  12345", " leading":
        assert ids(load("smollm2"), text) == smollm2.encode(text).ids
        assert ids(load("mistral-v1"), text) == mistral.encode(text).ids


def test_a_setting_that_is_not_stated_is_the_files_and_not_the_classs_default(tmp_path):
    folder_with(tmp_path, hub_file(CASED, "tokenizer.json"), tokenizer_config={"tokenizer_class": "BertTokenizer"})
    assert get_tokenizer(tmp_path).encode("Hello") == [8667]
    folder_with(tmp_path, tokenizer_config={"tokenizer_class": "BertTokenizer", "do_lower_case": True})
    assert assert_as_transformers(tmp_path).encode("Hello") == [19082]
    assert get_tokenizer(tmp_path / "tokenizer.json").encode("Hello") == [8667]


def test_llamas_older_tokenizer_json_follows_legacy_false(shared, sample, tmp_path):
    settings = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    file = shared / "tokenizers" / "mistral-v1" / "tokenizer.json"
    assert_as_transformers(folder_with(tmp_path, file, tokenizer_config=settings), sample)


@pytest.mark.parametrize("has_tokenizer_json", [False, True])
def test_clip_decodes_the_ends_of_words_as_spaces(has_tokenizer_json, files_of, tmp_path):
    folder_with(tmp_path, *files_of("CLIP", has_tokenizer_json), config={"model_type": "clip"})
    ours, theirs = get_tokenizer(tmp_path), auto(tmp_path)
    for text in "a red fox", "größer, 中文 🦊!":
        for row in ours.encode(text), ids(ours, text):
            assert ours.decode(row) == theirs.decode(row) == get_tokenizer(theirs).decode(row)
    assert ours.decode(ours.encode("a red fox")) == "a red fox"


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"config": {"model_type": "bert", "tokenizer_class": "BertJapaneseTokenizer"}}, "BertJapaneseTokenizer"),
        ({"config": {"model_type": "esm"}}, "EsmTokenizer"),
        ({"config": {"model_type": "marian"}, "vocab": {"a": 0}}, "MarianTokenizer"),
        ({"config": {"model_type": "wav2vec2"}, "vocab": {"eng": {"a": 0}}}, "Wav2Vec2CTCTokenizer"),
        ({"tokenizer_config": {"tokenizer_class": "MineTokenizer"}}, "MineTokenizer"),
        ({"config": {"model_type": "mine"}}, 'model type "mine"'),
        ({"tokenizer_config": {"tokenizer_class": "LlamaTokenizer"}}, "LlamaTokenizer"),
        (
            {"tokenizer_config": {"auto_map": {"AutoTokenizer": ["mine.Tokenizer", None]}}},
            "remote code .mine.Tokenizer",
        ),
    ],
)
def test_a_class_that_the_files_do_not_describe_is_refused_by_name(files, name, tmp_path):
    (folder_with(tmp_path, **files) / "vocab.txt").write_text("[UNK]\na\n")
    with pytest.raises(tokenwerk.UnsupportedError, match=name):
        get_tokenizer(tmp_path)


def test_a_class_without_a_vocabulary_file_is_refused_by_name(tmp_path):
    with pytest.raises(tokenwerk.UnsupportedError, match="ByT5Tokenizer"):
        get_tokenizer(folder_with(tmp_path, tokenizer_config={"tokenizer_class": "ByT5Tokenizer"}))


@pytest.mark.parametrize("settings", [{"tokenizer_class": "MineTokenizer"}, {"auto_map": ["mine.Tokenizer", None]}])
def test_a_tokenizer_json_says_it_all_for_an_unknown_class(settings, tmp_path):
    folder_with(tmp_path, tokenizer=bytes_document(), tokenizer_config=settings | {"do_lower_case": False})
    assert get_tokenizer(tmp_path).fingerprint == get_tokenizer(tmp_path / "tokenizer.json").fingerprint


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tokenizer_class": "NllbTokenizer"}, "NllbTokenizer"),
        ({"tokenizer_class": "PhobertTokenizer"}, "PhobertTokenizer"),
        ({"tokenizer_class": "WhisperTokenizer", "language": "de"}, '"language"'),
        ({"tokenizer_class": "RemBertTokenizer", "do_lower_case": True}, '"do_lower_case"'),
        ({"fast_tokenizer_files": ["tokenizer.4.0.json"]}, '"fast_tokenizer_files"'),
    ],
)
def test_a_tokenizer_json_that_does_not_say_it_all_loads_only_by_its_name(settings, cause, tmp_path):
    folder_with(tmp_path, tokenizer=bytes_document(), tokenizer_config=settings)
    with pytest.raises(tokenwerk.UnsupportedError, match=f'{cause}.*filename="tokenizer.json"'):
        get_tokenizer(tmp_path)
    assert get_tokenizer(tmp_path, filename="tokenizer.json").n_vocab == 256


def test_every_class_of_transformers_that_works_in_python_is_refused(tmp_path):
    checked = 0
    for model_type, name in tokenization_auto.TOKENIZER_MAPPING_NAMES.items():
        found = name and getattr(transformers, name, None)
        if isinstance(found, type) and issubclass(found, transformers.PreTrainedTokenizer):
            for files in {"config": {"model_type": model_type}}, {"config": {"tokenizer_class": name}}:
                with pytest.raises(tokenwerk.UnsupportedError, match=name):
                    get_tokenizer(folder_with(tmp_path, tokenizer=bytes_document(), **files))
            checked += 1
    assert checked > 30


def test_a_padding_token_that_is_a_byte_of_clips_alphabet_stays_usable_in_text(files_of, tmp_path):
    settings = {"tokenizer_class": "CLIPTokenizer", "pad_token": "!"}
    folder_with(tmp_path, *files_of("CLIP", True), tokenizer_config=settings)
    reference = auto(tmp_path, split_special_tokens=True)
    for text in "wow!!!", "a cat!?":
        assert get_tokenizer(tmp_path).encode_ordinary(text) == reference.encode(text, add_special_tokens=False)


def test_two_joined_models_take_the_encoders_class(files_of, tmp_path):
    config = {"model_type": "encoder-decoder", "encoder": {"model_type": "roberta"}, "decoder": {"model_type": "gpt2"}}
    assert_as_transformers(folder_with(tmp_path, *files_of("Roberta", False), config=config))


def test_a_class_that_cannot_read_the_first_vocabulary_points_to_the_next(files_of, tmp_path):
    folder_with(tmp_path, *files_of("Bert", False), *files_of("T5", False), config={"model_type": "bert"})
    with pytest.raises(tokenwerk.UnsupportedError, match=r'filename="vocab\.txt"'):
        get_tokenizer(tmp_path)
    assert ids(get_tokenizer(tmp_path, filename="vocab.txt"), "Hi") == auto(tmp_path)("Hi")["input_ids"]
