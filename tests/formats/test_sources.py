"""What `get_tokenizer` takes, and what it learns from the files beside a vocabulary."""

import shutil
import subprocess
import sys

import pytest
import tiktoken
import transformers

import tokenwerk
from formats.documents import added, bytes_document, hub_file
from formats.folders import folder_with
from tokenwerk import get_tokenizer

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "Héllo, WORLD! It's 12345 ﬁne 中文\n\n  e\u0301nd [MASK] <|endoftext|>"


def assert_equal_to_transformers(folder):
    tokenizer, reference = get_tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert tokenizer.prepare(TEXT, allowed_special="all")["input_ids"].tolist() == reference([TEXT])["input_ids"]
    roles = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    assert roles == (reference.bos_token_id, reference.eos_token_id, reference.pad_token_id)


def test_an_encodings_or_a_models_name_gives_that_encoding():
    assert get_tokenizer("o200k_base") is get_tokenizer("gpt-4o") is tokenwerk.get_encoding("o200k_base")


def test_a_folder_cannot_take_an_encodings_name_but_can_take_a_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "gpt2", "gpt-4-mine":
        (tmp_path / name).mkdir()
        folder_with(tmp_path / name, tokenizer=bytes_document())
    assert [get_tokenizer(name).n_vocab for name in ["gpt2", "./gpt2", "gpt-4-mine"]] == [50257, 256, 256]


@pytest.mark.parametrize(("name", "advice"), [("gtp2", "'gpt2'"), ("O200K", "'o200k_base'"), ("bert", "owner/name")])
def test_a_mistyped_name_gets_advice(name, advice):
    with pytest.raises(ValueError, match=advice):
        get_tokenizer(name)


@pytest.mark.parametrize("path", ["missing.json", "models/tokenizer.json", "./a", "/no/such/folder", "a/b/c"])
def test_a_missing_path_is_not_looked_for_on_the_hub(path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        get_tokenizer(path)


def test_an_option_that_does_not_apply_is_refused(tmp_path):
    folder_with(tmp_path, tokenizer=bytes_document())
    for source, option in [("gpt2", "pattern"), ("gpt2", "revision"), (tmp_path, "pattern"), (tmp_path, "revision")]:
        with pytest.raises(ValueError, match=option):
            get_tokenizer(source, **{option: "x"})


def test_a_repository_loads_at_a_revision_and_then_offline(monkeypatch):
    commit = hub_file(GPT2, "tokenizer.json").parent.name
    fingerprint = get_tokenizer(GPT2, revision=commit).fingerprint
    assert get_tokenizer(GPT2, offline=True).fingerprint == fingerprint
    monkeypatch.setenv("TOKENWERK_OFFLINE", "1")
    assert get_tokenizer(GPT2, revision=commit).fingerprint == fingerprint
    for source, revision in ("someone/uncached", None), (GPT2, "uncached"):
        with pytest.raises(FileNotFoundError, match="nor in the hub's cache, and tokenwerk is offline"):
            get_tokenizer(source, revision=revision)


def test_loading_a_file_imports_nothing_heavy(tmp_path):
    folder_with(tmp_path, tokenizer=bytes_document(), tokenizer_config={})
    script = f"import sys, tokenwerk; tokenwerk.get_tokenizer({str(tmp_path)!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"huggingface_hub", "numpy", "json"}.isdisjoint(modules)


@pytest.mark.parametrize("repository", [SMOLLM2, BERT])
def test_a_repositorys_start_end_and_padding_tokens_are_those_of_transformers(repository, load):
    tokenizer, reference = load(repository), transformers.AutoTokenizer.from_pretrained(repository)
    roles = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    assert roles == (reference.bos_token_id, reference.eos_token_id, reference.pad_token_id)
    assert tokenizer.prepare("Hello there").keys() == reference("Hello there").keys()


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("llama3", (128000, 128009, None)),
        ("qwen3", (None, 151645, 151643)),
        ("deepseek-v3", (0, 1, 1)),
        ("mistral-v1", (1, 2, None)),
        ("llama2", (1, 2, None)),
        ("mistral-tekken", (1, 2, 11)),
        ("gpt-neox", (0, 0, None)),
        ("xlm-roberta", (0, 2, 1)),
        ("hub-gpt2", (50256, 50256, None)),
        ("t5", (None, 1, 0)),
    ],
)
def test_a_folder_supplies_the_start_end_and_padding_tokens(name, roles, load):
    assert (load(name).bos_id, load(name).eos_id, load(name).pad_id) == roles


@pytest.mark.parametrize(
    ("repository", "name"), [(GPT2, "tokenizer.json"), (T5, "spiece.model"), (BERT, "vocab.txt"), (GPT2, "vocab.json")]
)
def test_a_file_is_recognised_by_its_content(repository, name, tmp_path):
    folder_with(tmp_path, hub_file(GPT2, "merges.txt"))
    shutil.copyfile(hub_file(repository, name), tmp_path / "download.tiktoken")
    assert get_tokenizer(tmp_path / "download.tiktoken").encode("the") in ([1169], [8], [1996])


def test_the_order_of_a_json_files_keys_does_not_hide_its_format(tmp_path):
    document = {"comment": {"a": 1}, "version": "1.0", **dict(reversed(bytes_document().items()))}
    assert get_tokenizer(folder_with(tmp_path, tokenizer=document)).n_vocab == 256


def test_a_rank_file_without_a_pattern_is_refused(vocab_dir):
    with pytest.raises(ValueError, match=r"cl100k_base\.tiktoken: .* pattern="):
        get_tokenizer(vocab_dir / "cl100k_base.tiktoken")


def test_a_rank_file_with_its_pattern_and_special_tokens_is_that_encoding(vocab_dir, load):
    encoding = load("cl100k_base")
    tokenizer = get_tokenizer(vocab_dir / "cl100k_base.tiktoken", encoding._pat_str, encoding.special_tokens)
    assert tokenizer.encode("row.name<|endoftext|>", allowed_special="all") == [654, 2710, 100257]
    assert tokenizer.fingerprint == encoding.fingerprint


@pytest.mark.parametrize(
    ("pattern", "name"), [("cl100k", "cl100k_base"), ("o200k_base", "o200k_base"), ("gpt2", "p50k_base")]
)
def test_a_pattern_may_be_given_by_its_name(pattern, name, vocab_dir, load):
    tokenizer = get_tokenizer(vocab_dir / f"{name}.tiktoken", pattern, load(name).special_tokens)
    assert tokenizer.encode_ordinary(TEXT) == tiktoken.get_encoding(name).encode_ordinary(TEXT)
    assert tokenizer.fingerprint == load(name).fingerprint


def test_a_vocab_json_takes_a_patterns_name_too(tmp_path, load):
    folder_with(tmp_path, hub_file(GPT2, "vocab.json"), hub_file(GPT2, "merges.txt"))
    assert get_tokenizer(tmp_path, pattern="gpt2").fingerprint == load(GPT2).fingerprint


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [("cl100", "cl100k"), ("O200K", "o200k"), ("gpt-2", "gpt2"), ("cl100k\n", "cl100k"), ("gpt-3.5", "gpt2"), ("", "")],
)
def test_a_mistyped_pattern_name_is_never_a_regular_expression(typed, nearest, vocab_dir):
    with pytest.raises(ValueError, match=f'nearest name is "{nearest}'):
        get_tokenizer(vocab_dir / "p50k_base.tiktoken", pattern=typed)
    with pytest.raises(ValueError, match=f'nearest name is "{nearest}'):
        tokenwerk.train([TEXT], 260, pattern=typed)


def test_special_tokens_can_be_added_to_any_format_but_not_over_another_token(tmp_path):
    folder_with(tmp_path, tokenizer=bytes_document())
    assert get_tokenizer(tmp_path, special_tokens={"<a>": 300}).encode("x<a>", allowed_special="all") == [87, 300]
    with pytest.raises(ValueError, match='cannot have the ID 87, which belongs to "x"'):
        get_tokenizer(tmp_path, special_tokens={"<a>": 87})


@pytest.mark.parametrize("name", ["vocab.json", "merges.txt", ""])
def test_gpt2s_two_files_are_its_tokenizer_json(name, tmp_path, load):
    folder_with(tmp_path, hub_file(GPT2, "vocab.json"), hub_file(GPT2, "merges.txt"))
    assert get_tokenizer(tmp_path / name).fingerprint == load(GPT2).fingerprint


def test_berts_vocab_txt_is_its_tokenizer_json(tmp_path, load):
    assert get_tokenizer(folder_with(tmp_path, hub_file(BERT, "vocab.txt"))).fingerprint == load(BERT).fingerprint


@pytest.mark.parametrize(
    "settings",
    [
        {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "add_bos_token": True},
        {"tokenizer_class": "Qwen2Tokenizer", "bos_token": None, "pad_token": "<|endoftext|>"},
        {"tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {"50257": {"content": "WORLD", "lstrip": True}}},
    ],
)
def test_the_settings_complete_a_vocab_json_as_in_transformers(settings, tmp_path):
    files = hub_file(GPT2, "vocab.json"), hub_file(GPT2, "merges.txt")
    assert_equal_to_transformers(folder_with(tmp_path, *files, tokenizer_config=settings))


@pytest.mark.parametrize(
    "settings", [{"do_lower_case": False}, {"strip_accents": False, "tokenize_chinese_chars": False}]
)
def test_the_settings_complete_a_vocab_txt_as_in_transformers(settings, tmp_path):
    settings = {"tokenizer_class": "BertTokenizer", **settings}
    folder_with(tmp_path, hub_file(BERT, "vocab.txt"), tokenizer_config=settings, added_tokens={"12345": 30522})
    assert_equal_to_transformers(tmp_path)


def test_a_vocab_txt_with_capitals_is_cased_unless_its_settings_say_otherwise(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na\nA\n")
    assert get_tokenizer(tmp_path).encode("A a") == [2, 1]
    assert get_tokenizer(folder_with(tmp_path, tokenizer_config={"do_lower_case": True})).encode("A a") == [1, 1]


def test_a_bare_vocabulary_of_a_class_with_its_own_pipeline_is_refused(tmp_path):
    folder_with(tmp_path, hub_file(BERT, "vocab.txt"), tokenizer_config={"tokenizer_class": "BertJapaneseTokenizer"})
    with pytest.raises(ValueError, match="BertJapaneseTokenizer"):
        get_tokenizer(tmp_path)


def test_in_a_folder_tokenizer_json_comes_first(tmp_path):
    assert get_tokenizer(folder_with(tmp_path, hub_file(T5, "spiece.model"))).n_vocab == 32000
    assert get_tokenizer(folder_with(tmp_path, tokenizer=bytes_document())).n_vocab == 256


def test_the_settings_add_the_tokens_that_a_tokenizer_json_lacks_as_in_transformers(tmp_path):
    listed = {"256": {"content": "<s>", "special": True}, "257": {"content": "WORLD", "special": False}}
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": listed, "eos_token": "!"}
    document = bytes_document(added_tokens=[added("<s>", 256, special=True)])
    assert_equal_to_transformers(folder_with(tmp_path, tokenizer=document, tokenizer_config=settings))


def test_settings_that_number_a_models_pieces_differently_are_refused(tmp_path):
    settings = {"added_tokens_decoder": {"0": {"content": "<unk>", "special": True}}}
    with pytest.raises(ValueError, match=r'tokenizer_config\.json: "<unk>" cannot have the ID 0'):
        get_tokenizer(folder_with(tmp_path, hub_file(T5, "spiece.model"), tokenizer_config=settings))


def test_template_files_take_the_place_of_those_in_the_settings(tmp_path):
    listed = [{"name": "default", "template": "a"}, {"name": "rag", "template": "b"}]
    folder_with(tmp_path, tokenizer=bytes_document(), tokenizer_config={"chat_template": listed})
    assert get_tokenizer(tmp_path)._config.chat_templates == {"default": "a", "rag": "b"}
    (tmp_path / "chat_template.jinja").write_bytes(b"\xef\xbb\xbfc\r\nd")
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates" / "tool_use.jinja").write_text("e")
    assert get_tokenizer(tmp_path)._config.chat_templates == {"default": "c\nd", "tool_use": "e"}


def test_a_folder_without_a_vocabulary_says_what_was_looked_for(tmp_path):
    with pytest.raises(ValueError, match=r"holds none of tokenizer\.json"):
        get_tokenizer(tmp_path)


@pytest.mark.parametrize("name", ["openai/gpt-4o", "GPT-4o", "OpenAI/gpt-5-mini"])
def test_a_hosted_model_may_be_written_as_gateways_write_it(name):
    assert get_tokenizer(name, offline=True) is tokenwerk.get_encoding("o200k_base")


def test_an_open_model_of_openai_is_a_repository():
    with pytest.raises(FileNotFoundError, match="nor in the hub's cache"):
        get_tokenizer("openai/gpt-oss-20b", revision="uncached", offline=True)


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "gemini-2.5-pro", "anthropic/claude-opus-4", "google/Gemini-3"])
def test_a_model_whose_tokenizer_is_not_published_says_what_counts_it(name):
    with pytest.raises(tokenwerk.UnsupportedError, match=r"not published.*endpoint count"):
        get_tokenizer(name)


def test_a_subfolder_or_one_file_can_be_picked(tmp_path):
    folder_with(tmp_path / "tokenizer", tokenizer=bytes_document(), tokenizer_config={"pad_token": "<pad>"})
    with pytest.raises(tokenwerk.InputError, match='pass subfolder="tokenizer"'):
        get_tokenizer(tmp_path)
    assert get_tokenizer(tmp_path, subfolder="./tokenizer/").n_vocab == 257
    assert get_tokenizer(tmp_path, subfolder="tokenizer", filename="tokenizer.json").n_vocab == 256
    with pytest.raises(FileNotFoundError, match="missing"):
        get_tokenizer(tmp_path, subfolder="missing")
    for source, subfolder in (tmp_path, ".."), ("gpt2", "a"), (tmp_path / "tokenizer" / "tokenizer.json", "a"):
        with pytest.raises(tokenwerk.ArgumentError, match="subfolder"):
            get_tokenizer(source, subfolder=subfolder)


def test_mistrals_model_is_found_under_the_name_of_its_version(tmp_path):
    folder_with(tmp_path, {"tokenizer.model.v3": hub_file(T5, "spiece.model")})
    assert get_tokenizer(tmp_path).n_vocab == 32000
    with pytest.raises(tokenwerk.InputError, match=r"several vocabularies .* filename="):
        get_tokenizer(folder_with(tmp_path, {"tokenizer.model.v7": hub_file(T5, "spiece.model")}))


def test_a_folder_of_gguf_files_gives_the_model_among_them(shared, tmp_path):
    model = shared / "gguf" / "ggml-vocab-gpt-2.gguf"
    for name in "._M-Q4_0.gguf", "M-LoRA-F16.gguf", "mmproj-M.gguf":
        (tmp_path / name).write_bytes(model.read_bytes()[:100])
    with pytest.raises(tokenwerk.InputError, match=r"cut short.*filename="):
        get_tokenizer(tmp_path)
    assert get_tokenizer(folder_with(tmp_path, {"M-Q4_0.gguf": model, "M-Q4_0-imat.gguf": model})).n_vocab == 50257
