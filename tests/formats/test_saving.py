"""`save` and `fingerprint`."""

import itertools
import json
import os
import pickle
import signal

import pytest
import tiktoken
import tiktoken.load
import tokenizers
import transformers

import tokenwerk
from formats.documents import SPELLINGS, added, bpe, bytes_document, hub_file, ours, split
from interpreters import start_python
from tokenwerk import get_tokenizer

TEXTS = [
    "Héllo, WORLD! It's 12345 ﬁne 中文\n\n  end  \n",
    " việc <|endoftext|> </s>[SEP]",
    "  \n x",
    *(f"a{' ' * n}b" for n in range(40)),
]
TEXT = "a <unk> b<s></s> [UNK]<|im_end|><|endoftext|>  in New York"
GOLDEN = {
    "o200k_base": "d187263a57af4bece33bf750b12aaeaa4e0bb8a18970d53c2ac99acadfaa57c0",
    "gpt2": "3518e636127d55c6ee38049d144712317ed1c7c71152efd79ad36a192c9015d3",
    "smollm2": "22c0ec864d0a4eb8e18852917fb314e83776ea70261ae92d77e71e4d4b0be8c8",
    "bert": "3d6a91a6ac1c19f0474981b6d1715b557eef519e9d515acb5175bdca00b2a365",
    "t5": "88f3c12f6185fc4f07376a4f7b14c70faec3adca6575c83076bc161ffa959400",
    "qwen3": "733b2fa75948b63c82c2d941a4bf42d8e0458e45dcd20b22bc316194db770919",
    "llama2": "23f2792612d49a6f7c4cca8495db3a3c84a7019184849b19d0f218cbe1a0599c",
    "mistral-tekken": "7be79b373af27408d9d46c4ad2653b74fc38623c2f61dc5206915f06cc739864",
}


def toy_encoding(pattern=r"\S+|\s+"):
    ranks = {bytes([byte]): byte for byte in range(256)}
    return tokenwerk.Encoding("toy", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def identity(tokenizer):
    config = tokenizer._config
    roles = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    return tokenizer.fingerprint, roles, config.chat_templates, config.model_max_length, tokenizer.prepare("a").keys()


def chatty(folder, **templates):
    """A small tokenizer with two candidates for the end, and chat templates."""
    folder.mkdir()
    tokens = [added("<|endoftext|>", 256, special=True), added("<|im_end|>", 257, special=True)]
    (folder / "tokenizer.json").write_text(json.dumps(bytes_document(added_tokens=tokens)))
    settings = {"eos_token": "<|im_end|>", "chat_template": {"default": "{{ eos_token }}", **templates}}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return get_tokenizer(folder)


@pytest.mark.parametrize("name", GOLDEN)
def test_a_fingerprint_never_changes(name, load):
    assert load(name).fingerprint == f"v1:{GOLDEN[name]}"


def test_one_tokenizer_has_one_fingerprint_whatever_its_file(load):
    assert load("gpt2").fingerprint == load("r50k_base").fingerprint == load("hub-gpt2").fingerprint


def test_all_that_decides_ids_changes_the_fingerprint_and_nothing_else_does():
    tokens, merges = [*SPELLINGS, "ab", "bc", "xyz"], [("a", "b"), ("b", "c")]
    base = bytes_document(model=bpe(tokens, merges))
    changes = [
        {},
        {"model": bpe(tokens, merges[::-1])},
        {"model": bpe(tokens[::-1], merges)},
        {"model": bpe(tokens, merges, ignore_merges=True)},
        {"model": bpe(tokens, merges, end_of_word_suffix="</w>")},
        {"normalizer": {"type": "NFC"}},
        {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [split("a"), base["pre_tokenizer"]]}},
        {"post_processor": {"type": "BertProcessing", "cls": ["!", 0], "sep": ["#", 2]}},
        *({"added_tokens": [added("<a>", **{flag: True})]} for flag in ["special", "lstrip", "rstrip", "single_word"]),
    ]
    assert len({ours({**base, **change}).fingerprint for change in changes}) == len(changes)
    truncation = {"direction": "Left", "max_length": 3}
    assert ours({**base, "decoder": None, "truncation": truncation}).fingerprint == ours(base).fingerprint


@pytest.mark.parametrize("name", ["p50k_edit", "bert", "t5", "llama2"])
def test_a_saved_tokenizer_json_gives_the_same_ids_here_and_in_tokenizers(name, load, tmp_path):
    tokenizer, path = load(name), tmp_path / "saved.json"
    tokenizer.save(path)
    reference = tokenizers.Tokenizer.from_file(str(path))
    assert get_tokenizer(path).fingerprint == tokenizer.fingerprint
    for text in TEXTS:
        ids = tokenizer.encode(text, allowed_special="all")
        assert reference.encode(text, add_special_tokens=False).ids == ids
        assert reference.decode(ids, skip_special_tokens=False) == tokenizer.decode(ids)
        assert (
            reference.encode(text, text).ids
            == tokenizer.prepare(text, text, allowed_special="all")["input_ids"][0].tolist()
        )


@pytest.mark.parametrize("name", ["p50k_base", "hub-gpt2"])
def test_a_saved_rank_file_gives_the_same_ids_in_tiktoken(name, load, tmp_path):
    tokenizer, path = load(name), tmp_path / "saved.tiktoken"
    tokenizer.save(path)
    ranks, specials = tiktoken.load.load_tiktoken_bpe(str(path)), tokenizer.special_tokens
    reference = tiktoken.Encoding("saved", pat_str=tokenizer.pattern, mergeable_ranks=ranks, special_tokens=specials)
    assert reference.encode_batch(TEXTS, allowed_special="all") == tokenizer.encode_batch(TEXTS, allowed_special="all")


def test_a_published_rank_file_is_saved_byte_for_byte(load, vocab_dir, tmp_path):
    load("cl100k_base").save(tmp_path / "ranks", format="ranks")
    assert (tmp_path / "ranks").read_bytes() == (vocab_dir / "cl100k_base.tiktoken").read_bytes()


@pytest.mark.parametrize("name", ["smollm2", "bert", "t5", "llama2/tokenizer.model", "gpt-neox", "p50k_edit"])
def test_a_saved_folder_opens_in_transformers_and_here(name, load, tmp_path):
    tokenizer, folder = load(name), tmp_path / "models" / "mine-1.5"
    tokenizer.save(folder)
    copy, reference = get_tokenizer(folder), transformers.AutoTokenizer.from_pretrained(folder)
    assert {key: array.tolist() for key, array in tokenizer.prepare(TEXTS[0]).items()} == reference(TEXTS[:1])
    roles = tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id
    assert (copy.bos_id, copy.eos_id, copy.pad_id) == roles
    assert (reference.bos_token_id, reference.eos_token_id, reference.pad_token_id) == roles
    assert identity(copy) == identity(tokenizer)
    assert reference.encode(TEXT, add_special_tokens=False) == tokenizer.encode(TEXT, allowed_special="all")
    assert copy._config.chat_templates == tokenizer._config.chat_templates
    assert reference.chat_template == tokenizer._config.chat_templates.get("default")


def test_saving_into_a_folder_keeps_its_other_files(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "added_tokens.json").write_text(json.dumps({"<stale>": 256}))
    toy_encoding().save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == [
        "added_tokens.json",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    assert get_tokenizer(tmp_path).fingerprint == toy_encoding().fingerprint


@pytest.mark.parametrize(
    ("make", "name", "reason"),
    [
        (lambda load: load("o200k_harmony"), "a.json", "share the ID 200018"),
        (lambda _: get_tokenizer(hub_file("google-t5/t5-small", "spiece.model")), "folder", "32 bits"),
        (lambda _: toy_encoding(r"\w+|\W"), "a.json", "dialect"),
        (lambda load: load("bert"), "a.tiktoken", "not byte-level"),
        (lambda load: load("smollm2"), "a.tiktoken", "not one pattern"),
        (lambda load: load("qwen3"), "a.tiktoken", "normalizes"),
        (lambda load: load("gpt2"), "a.model", "does not say what to write"),
    ],
)
def test_what_cannot_be_written_exactly_is_refused_with_the_reason(make, name, reason, load, tmp_path):
    with pytest.raises(ValueError, match=reason):
        make(load).save(tmp_path / name)
    assert not os.listdir(tmp_path)


def test_merges_that_are_not_in_the_order_of_their_ids_make_no_rank_file(tmp_path):
    model = bpe([*SPELLINGS, "ab", "bc"], [("b", "c"), ("a", "b")])
    document = bytes_document(model=model)
    document["pre_tokenizer"]["use_regex"] = True
    with pytest.raises(ValueError, match="order of its IDs"):
        ours(document).save(tmp_path / "a.tiktoken")


@pytest.mark.parametrize("name", ["tokenizer.json", ""])
def test_a_failed_write_leaves_the_old_file_and_no_draft(name, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    (tmp_path / "tokenizer.json").write_text("old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError, match="No space"):
        toy_encoding().save(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("tokenizer.json", "old")]


@pytest.mark.parametrize("name", ["pipe.json", "pipe.tiktoken"])
@pytest.mark.posix
def test_saving_to_a_pipe_leaves_it_a_pipe(tmp_path, name):
    tokenizer, pipe, file = tokenwerk.train(["abab"], merges=1), tmp_path / name, tmp_path / f"not-a-{name}"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        tokenizer.save(pipe)
        received = reader.read()
    tokenizer.save(file)
    assert pipe.is_fifo() and received == file.read_bytes()


def test_a_saved_roberta_has_its_roles_and_offsets_in_transformers(tmp_path):
    name = "FacebookAI/roberta-base"
    pickle.loads(pickle.dumps(get_tokenizer(name))).save(tmp_path)
    saved, original = map(transformers.AutoTokenizer.from_pretrained, [tmp_path, name])
    assert saved.special_tokens_map == original.special_tokens_map
    assert (saved.cls_token_id, saved.sep_token_id) == (0, 2)
    assert saved("in New York", return_offsets_mapping=True)["offset_mapping"][2:4] == [(3, 6), (7, 11)]
    for texts in ["in New York"], [" a  b <mask>", " in New York"]:
        assert saved(*texts, return_offsets_mapping=True) == original(*texts, return_offsets_mapping=True)


@pytest.mark.parametrize("name", ["saved.json", "tokenizer.json", "folder"])
@pytest.mark.parametrize("templates", [{}, {"default": "a\r\nb"}, {"rag": "b"}])
def test_roles_and_templates_come_back_from_a_file_or_a_folder(name, templates, tmp_path):
    tokenizer = chatty(tmp_path / "source", **templates)
    tokenizer.save(tmp_path / name)
    assert identity(get_tokenizer(tmp_path / name)) == identity(tokenizer)
    if name != "folder":
        assert tokenizers.Tokenizer.from_file(str(tmp_path / name)).encode("<|im_end|>").ids == [257]


def test_a_file_carries_no_settings_that_its_tokens_give(tmp_path):
    tokenwerk.train(["abab"], merges=1, special_tokens=["<s>", "</s>"]).save(tmp_path / "a.json")
    assert "tokenwerk" not in (tmp_path / "a.json").read_text()


def test_no_template_outlives_its_tokenizer(tmp_path):
    chatty(tmp_path / "source").save(tmp_path / "model")
    (tmp_path / "model/additional_chat_templates").mkdir()
    (tmp_path / "model/additional_chat_templates/tool_use.jinja").write_text("old")
    toy_encoding().save(tmp_path / "model")
    assert identity(get_tokenizer(tmp_path / "model")) == identity(toy_encoding())
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "model").chat_template is None


def test_a_tokenizer_json_is_saved_beside_settings_only_if_they_are_its_own(tmp_path):
    tokenizer, path = chatty(tmp_path / "model"), tmp_path / "model/tokenizer.json"
    tokenizer.save(path)
    with pytest.raises(ValueError, match=r"settings that lie beside it.*chat_template"):
        toy_encoding().save(path)
    toy_encoding().save(path.with_name("other.json"))
    assert identity(get_tokenizer(path)) == identity(tokenizer)
    assert identity(get_tokenizer(path.with_name("other.json"))) == identity(toy_encoding())


def test_a_role_that_transformers_would_turn_into_another_token_makes_no_folder(tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps(bytes_document(padding={"pad_token": "!"})))
    with pytest.raises(ValueError, match="pad_token '!' is not a special token"):
        get_tokenizer(tmp_path).save(tmp_path / "folder")


@pytest.mark.parametrize("format", [None, "ranks"])
@pytest.mark.parametrize("content", ['{"vocab_size": 5}', '{"model": "gpt-4o"}', '{"a": 0, "b": 1}', "[1]", "notes"])
def test_a_file_that_is_not_a_tokenizers_is_not_replaced(content, format, tmp_path):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ValueError, match="is not a tokenizer"):
        toy_encoding().save(tmp_path / "config.json", format)
    assert (tmp_path / "config.json").read_text() == content


@pytest.mark.parametrize("name", ["a.json", "a.tiktoken", ""])
@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.posix
def test_a_replaced_file_keeps_its_mode(name, mode, tmp_path):
    toy_encoding().save(tmp_path / name)
    for file in tmp_path.iterdir():
        file.chmod(mode)
    tokenwerk.train(["abab"], merges=1).save(tmp_path / name)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {mode}
    assert get_tokenizer(tmp_path / name, "gpt2" if name == "a.tiktoken" else None).n_vocab == 257


@pytest.mark.posix
def test_a_killed_save_leaves_a_folder_that_is_old_new_or_refused(tmp_path):
    old, new = chatty(tmp_path / "old"), tokenwerk.train(["abab"], merges=1, special_tokens=["</s>"])
    new.save(tmp_path / "new")
    code = """
        import itertools, os, signal, sys, tokenwerk
        new, steps = tokenwerk.get_tokenizer(sys.argv[1]), itertools.count()

        def die(event, _):
            if event in ("os.rename", "os.remove") and next(steps) == int(sys.argv[3]):
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(die)
        new.save(sys.argv[2])
    """
    states = []
    for step in range(5):
        old.save(folder := tmp_path / str(step))
        with start_python(code, tmp_path / "new", folder, step) as process:
            assert process.wait() == -signal.SIGKILL
        try:
            states.append(identity(get_tokenizer(folder)))
        except ValueError as error:
            states.append("save the tokenizer again" in str(error))
            with pytest.raises(Exception, match="line 1"):
                tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        new.save(folder)
        assert identity(get_tokenizer(folder)) == identity(new)
    assert states == [identity(old), True, True, True, identity(new)]


@pytest.mark.parametrize("failing", range(3))
def test_an_interrupted_save_brings_the_old_folder_back(failing, tmp_path, monkeypatch):
    chatty(tmp_path / "source").save(folder := tmp_path / "model")
    before, steps, replace = {file: file.read_bytes() for file in folder.iterdir()}, itertools.count(), os.replace

    def interrupt(*paths):
        if next(steps) == failing:
            raise KeyboardInterrupt
        replace(*paths)

    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        toy_encoding().save(folder)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_folder_that_is_saved_while_it_is_being_read_is_refused(tmp_path, monkeypatch):
    chatty(folder := tmp_path / "model")
    format_of = tokenwerk._native.format_of
    monkeypatch.setattr(tokenwerk._native, "format_of", lambda data: toy_encoding().save(folder) or format_of(data))
    with pytest.raises(ValueError, match="replaced while it was being read"):
        get_tokenizer(folder)
