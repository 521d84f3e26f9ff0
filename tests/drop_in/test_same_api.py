"""Calls give the results, or the exception types, that they give in tiktoken."""

import inspect
import itertools
import operator
import random

import numpy as np
import pytest
import tiktoken
import tiktoken.load

import tokenwerk

NAMES = ["gpt2", "r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony"]
END, PROMPT = "<|endoftext|>", "<|endofprompt|>"


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except Exception as error:
        # Our own kinds of error are subclasses of the built-in ones that tiktoken raises.
        return next(kind for kind in type(error).__mro__ if kind.__module__ != "tokenwerk")
    return (result.dtype, result.tolist()) if isinstance(result, np.ndarray) else (type(result), result)


def assert_alike(method, *arguments, **options):
    call = operator.methodcaller(method, *arguments, **options)
    ours, theirs = tokenwerk.get_encoding("cl100k_base"), tiktoken.get_encoding("cl100k_base")
    assert outcome(call, ours) == outcome(call, theirs), call


def parameters(function):
    return [(parameter.name, parameter.kind) for parameter in inspect.signature(function).parameters.values()]


def test_every_public_method_takes_tiktokens_arguments():
    for name, method in inspect.getmembers(tiktoken.Encoding, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            theirs = parameters(method)
            assert parameters(getattr(tokenwerk.Encoding, name))[: len(theirs)] == theirs, name


@pytest.mark.parametrize("module", ["load", "model", "registry"])
def test_every_public_function_takes_tiktokens_arguments(module):
    for name, function in inspect.getmembers(getattr(tiktoken, module), inspect.isfunction):
        if not name.startswith("_"):
            assert parameters(getattr(getattr(tokenwerk, module), name)) == parameters(function), name


def test_the_same_encodings_are_listed():
    assert tokenwerk.list_encoding_names() == tiktoken.list_encoding_names() == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_an_encoding_has_tiktokens_attributes(name):
    ours, theirs = tokenwerk.get_encoding(name), tiktoken.get_encoding(name)
    assert ours is tokenwerk.get_encoding(name)
    assert isinstance(ours, tokenwerk.Tokenizer)
    assert repr(ours) == repr(theirs)
    for attribute in ("name", "n_vocab", "max_token_value", "eot_token", "special_tokens_set", "_pat_str"):
        assert outcome(getattr, ours, attribute) == outcome(getattr, theirs, attribute)
    for attribute in ("_mergeable_ranks", "_special_tokens"):
        assert type(getattr(ours, attribute)) is dict
        assert list(getattr(ours, attribute).items()) == list(getattr(theirs, attribute).items())
    assert ours.token_byte_values() == theirs.token_byte_values()
    ids = [*theirs._mergeable_ranks.values(), *theirs._special_tokens.values()]
    assert ours.decode_bytes(ids) == theirs.decode_bytes(ids)
    specials = " x".join(theirs._special_tokens)
    assert ours.encode(specials, allowed_special="all") == theirs.encode(specials, allowed_special="all")


@pytest.mark.parametrize("method", ["encode", "encode_to_numpy", "encode_batch"])
def test_special_tokens_follow_tiktokens_rules(method):
    texts = ["", "plain text", END, f"a  {END}  b{PROMPT}\n", f"{END}{END}", END[:-1], f"<|{END}|>", "<|other|>"]
    allowed = ["all", set(), {END}, frozenset({END, PROMPT}), {"<|other|>"}, END]
    disallowed = ["all", (), [END], {PROMPT}, frozenset({"n t"}), ["<|other|>", "<|end"], [""], "", "xyz"]
    for text, allow, disallow in itertools.product(texts, allowed, disallowed):
        argument = ["first", text] if method == "encode_batch" else text
        if allow != END or disallow == "all":  # with two faults in a call, either may be reported
            assert_alike(method, argument, allowed_special=allow, disallowed_special=disallow)
        assert_alike(method, argument)
    assert_alike("encode", END, disallowed_special=None)


@pytest.mark.parametrize("method", ["encode", "encode_ordinary", "encode_to_numpy", "encode_with_unstable"])
@pytest.mark.parametrize("text", [None, b"bytes", 5, ["a list"]])
def test_only_a_string_is_encoded(method, text):
    assert_alike(method, text)


def test_a_subclass_of_str_is_encoded():
    assert_alike("encode", np.str_("Grüße aus 東京"))


@pytest.mark.parametrize("method", ["encode_batch", "encode_ordinary_batch"])
def test_batches_take_what_tiktokens_take(method):
    for texts in ([], [""], ("a", "b c"), np.array(["a", "b c"]), {"a": 1}, ["a", None], ["\ud83e\udd8a\udc80"], None):
        assert_alike(method, texts)
    for threads in (1, 3, 1000, 0, -1):
        assert_alike(method, ["a", "b c"], num_threads=threads)


def test_surrogates_are_repaired_as_in_tiktoken():
    for characters in itertools.product("\ud83e\udd8aa é🦊", repeat=4):
        assert_alike("encode", "".join(characters))


@pytest.mark.parametrize("method", ["decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"])
def test_decoding_takes_what_tiktokens_takes(method):
    fox = [9468, 99, 232]
    for ids in ([], fox, [64, *fox, 100257, *fox], fox[:2], fox[1:], (64, 65), range(60, 70), np.array(fox), [True]):
        assert_alike(method, ids)
    for ids in ([100270], [2**32 - 1], [2**32], [-1], [2**70], [1.0], ["a"], [None], [[1]], "text", None, 5):
        assert_alike(method, ids)


@pytest.mark.parametrize("errors", ["strict", "replace", "ignore", "backslashreplace", "surrogateescape", "unknown"])
def test_invalid_bytes_decode_as_in_tiktoken(errors):
    rng = random.Random(errors)
    batch = [rng.choices([64, 9468, *range(94, 188)], k=rng.randrange(6)) for _ in range(300)]
    for ids in batch:
        assert_alike("decode", ids, errors)
    assert_alike("decode_batch", batch, errors=errors, num_threads=2)
    assert_alike("decode_bytes_batch", batch, num_threads=2)


def test_single_tokens_are_looked_up_as_in_tiktoken():
    for token in ("hello", b" world", b"\xff", END, END.encode(), "two words", b"\xff\xfe\xfd", "", "\ud800", 5):
        assert_alike("encode_single_token", token)
    for id_ in (0, 100255, 100256, 100257, 100276, 100277, -1, 2**32, "0", 1.0):
        assert_alike("decode_single_token_bytes", id_)
        assert_alike("is_special_token", id_)


def test_the_private_methods_that_others_call_agree():
    for piece in ("hello", "helloqqqq", "two words", "🦊", b"\xff\xfe", END):
        assert_alike("_encode_single_piece", piece)
    for data in (b"", b"plain text", b" \xec\x8b\xa4\xed", b"a  \n\xff tail", b"\x80" * 9, b"hello wor\xc3"):
        assert_alike("_encode_bytes", data)


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base"])
@pytest.mark.parametrize("text", ["", "hello fanta", "a\n\n \t", "x = 1234", "東京", "it'", f"a{END}", f"{END} wor"])
def test_unstable_endings_are_tiktokens(name, text):
    def ending(library):
        stable, completions = library.get_encoding(name).encode_with_unstable(text, allowed_special="all")
        return stable, sorted(completions)

    assert ending(tokenwerk) == ending(tiktoken)


@pytest.mark.parametrize("pattern", [r"[\s\S]+", r"[ab]+", r"\w+$|\w|\s+(?!\S)|\s", r"(?i)a\w{1,3}+|.", r"(\w)\1+|\S"])
def test_a_vocabulary_and_pattern_of_ones_own_give_tiktokens_ids(pattern):
    rng = random.Random(pattern)
    for _ in range(20):
        words = ("".join(rng.choices("abé ", k=rng.randint(2, 5))).encode() for _ in range(60))
        tokens = list(dict.fromkeys([*(bytes([byte]) for byte in range(256)), *words]))
        ranks = dict(zip(tokens, rng.sample(range(1, 2**32 - 1), len(tokens)), strict=True))
        arguments = {"pat_str": pattern, "mergeable_ranks": ranks, "special_tokens": {"<s>": 0}}
        ours, theirs = tokenwerk.Encoding("own", **arguments), tiktoken.Encoding("own", **arguments)
        for length in (*range(12), 40, 300):
            text = "".join(rng.choices([*"aaabbbéé A\n", "<s>"], k=length))
            assert ours.encode(text, allowed_special="all") == theirs.encode(text, allowed_special="all"), text


def test_models_have_tiktokens_encodings():
    prefixes = tiktoken.model.MODEL_PREFIX_TO_ENCODING
    assert tiktoken.model.MODEL_TO_ENCODING.items() <= tokenwerk.model.MODEL_TO_ENCODING.items()
    assert prefixes.items() <= tokenwerk.model.MODEL_PREFIX_TO_ENCODING.items()
    for model in [*tiktoken.model.MODEL_TO_ENCODING, *(prefix + "2026" for prefix in prefixes), "", "GPT-4", "llama"]:
        assert outcome(tokenwerk.encoding_name_for_model, model) == outcome(tiktoken.encoding_name_for_model, model)
    assert tokenwerk.encoding_for_model("gpt-4o") is tokenwerk.get_encoding("o200k_base")


@pytest.mark.parametrize("model", ["gpt-4.5", "ft:gpt-4.1", "ft:gpt-4.1-mini-2025-04-14:org::id"])
def test_models_that_tiktoken_gets_wrong_use_o200k(model):
    assert tokenwerk.encoding_name_for_model(model) == "o200k_base"


@pytest.mark.parametrize("name", ["o300k_base", "", None, b"gpt2", ["gpt2"]])
def test_an_unknown_encoding_is_a_value_error(name):
    assert outcome(tokenwerk.get_encoding, name) is outcome(tiktoken.get_encoding, name) is ValueError
