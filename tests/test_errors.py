"""Errors are values: each kind is the built-in error that was always raised, has its fields, and pickles."""

import json
import pickle

import pandas
import pytest

import tokenwerk

CHAT = [{"role": "user", "content": "Hello there"}]


def raised(call):
    with pytest.raises(tokenwerk.Error) as caught:
        call()
    return caught.value


def saved(path, content):
    path.write_text(content, encoding="utf-8")
    return path


def with_dropout(path):
    model = {"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.5}
    return saved(path / "a.json", json.dumps({"version": "1.0", "added_tokens": [], "model": model}))


def too_large(path):
    with open(path / "a.json", "wb") as file:
        file.truncate(257 << 20)
    return path / "a.json"


CASES = {
    "an argument": (lambda tok, _: tok.chunks("a", -1), "ArgumentError", ValueError, {"argument": "max_tokens"}),
    "an argument that the engine refuses": (
        lambda tok, _: tok.chunks("🦊", 1),
        "ArgumentError",
        ValueError,
        {"argument": "max_tokens"},
    ),
    "a type": (lambda tok, _: tok.chunks("a", "3"), "ArgumentTypeError", TypeError, {"argument": "max_tokens"}),
    "a record": (
        lambda _, folder: list(tokenwerk.read_texts(saved(folder / "a.jsonl", '{"text": "a"}\n{"body": "b"}'))),
        "InputError",
        ValueError,
        {"record": 2, "argument": "field"},
    ),
    "a setting": (lambda _, folder: tokenwerk.get_tokenizer(with_dropout(folder)), "UnsupportedError", ValueError, {}),
    "a limit": (
        lambda _, folder: tokenwerk.get_tokenizer(too_large(folder)),
        "LimitError",
        ValueError,
        {"limit": 256 << 20, "amount": 257 << 20},
    ),
    "a limit of the engine": (
        lambda tok, _: tok.merge_steps("a" * (5 << 20)),
        "LimitError",
        ValueError,
        {"limit": 4 << 20},
    ),
    "a special token": (
        lambda tok, _: tok.encode_batch(["a<|endoftext|>"]),
        "SpecialTokenError",
        ValueError,
        {"token": "<|endoftext|>"},
    ),
    "an ID": (lambda tok, _: tok.decode([1, 60000]), "UnknownIdError", KeyError, {"id": 60000}),
    "a template": (lambda tok, _: tok.count_chat(CHAT, chat_template="{{ x"), "TemplateError", ValueError, {}),
    "a template's limit": (
        lambda tok, _: tok.count_chat(CHAT, chat_template="{{ 'a' * 10**9 }}"),
        "LimitError",
        tokenwerk.TemplateError,
        {"amount": 10**9},
    ),
    "a window": (
        lambda tok, _: tok.fit_chat(CHAT, 2, 1, chat_template="{{ messages[0].content }}"),
        "ContextOverflow",
        ValueError,
        {"tokens": 2, "window": 2, "reserve": 1, "excess": 1},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_error_has_its_kind_and_fields_and_keeps_them_in_a_pickle(case, load, tmp_path):
    call, kind, base, fields = CASES[case]
    error = raised(lambda: call(load("gpt2"), tmp_path))
    copy = pickle.loads(pickle.dumps(error))
    for each in error, copy:
        assert isinstance(each, getattr(tokenwerk, kind)) and isinstance(each, base)
        assert {name: getattr(each, name) for name in fields} == fields
    assert (type(copy), str(copy), copy.args, copy.path) == (type(error), str(error), (str(error),), error.path)


def test_an_error_in_a_tokenizers_file_names_the_file_and_the_setting(tmp_path):
    error = raised(lambda: tokenwerk.get_tokenizer(with_dropout(tmp_path)))
    assert error.path == str(tmp_path / "a.json") and "dropout" in error.setting


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda tok: tokenwerk.get_tokenizer("a.json", special_tokens=["<pad>"]), 'its ID, as in {"<pad>": 50257}'),
        (lambda tok: tokenwerk.get_tokenizer("a.json", special_tokens={"<pad>": "1"}), "must be a whole number"),
        (lambda tok: tokenwerk.get_tokenizer(None), "source must be a str or a Path"),
        (lambda tok: tokenwerk.get_tokenizer("a.json", pattern=1), "pattern must be a str"),
        (lambda tok: tok.chunks("a", "3"), "max_tokens is '3'; pass a whole number"),
        (lambda tok: tok.truncate("a", 2.5), "max_tokens is 2.5; pass a whole number"),
        (lambda tok: tok.truncate("a", 2, marker=None), "marker must be a str"),
        (lambda tok: tok.encode(b"a"), "decode it first"),
        (lambda tok: tok.count(None), "text must be a str, not NoneType"),
        (lambda tok: tok.count_batch(5), "texts must be an iterable of str"),
        (lambda tok: tok.encode("a", num_threads="2"), "num_threads is '2'"),
        (lambda tok: tok.encode("a", allowed_special=None), "a set of spellings"),
        (lambda tok: tok.encode("a", allowed_special={50256}), "a set of spellings"),
        (lambda tok: tok.prepare("a", max_length="5"), "max_length is '5'"),
        (lambda tok: tok.encode_sampled("a", dropout="0.1"), "dropout must be a number"),
        (lambda tok: tok.id_to_token("5"), "id must be a whole number"),
        (lambda tok: tok.save(None), "path must be a str or a Path"),
        (lambda tok: tok.compare_languages(["a"]), "translations must be a dict"),
        (lambda tok: tokenwerk.read_texts([1]), "paths must be a str or a Path"),
        (lambda tok: tokenwerk.train(["a"], 300, model=1), "model must be a str"),
        (lambda tok: tokenwerk.train(["a"], 300, min_frequency=None), "min_frequency must be a whole number"),
        (lambda tok: tok.encode("a", disallowed_special=-1), "disallowed_special takes"),
        (lambda tok: tokenwerk.Tally().add(2.5, 1, 1), "tokens must be a whole number"),
        (lambda tok: tokenwerk.compare_tokenizers("a", None), "tokenizers must be a list"),
        (lambda tok: tokenwerk.corpus.pack("a", "b", None), "tokenizer must be a Tokenizer"),
        (lambda tok: tok.count_batch(pandas.DataFrame({"text": ["a"]})), "pass one column"),
        (lambda tok: tok.measure({"text": ["a"]}), "only the keys"),
    ],
    ids=range(27),
)
def test_an_argument_of_the_wrong_type_is_named_with_the_fix(load, call, expected):
    error = raised(lambda: call(load("gpt2")))
    assert isinstance(error, TypeError) and expected in str(error)


def test_a_chat_error_that_an_earlier_release_pickled_loads():
    stored = b"ctokenwerk.chat.errors\nContextOverflow\n(I9\nI8\nI1\nVshorten it\ntR."
    assert pickle.loads(stored).excess == 2
