"""A subclass that was written for tiktoken's `Encoding` behaves the same on ours."""

import copy
import pickle
import threading

import pytest
import tiktoken

import tokenwerk

RANKS = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
ARGUMENTS = {"pat_str": r"\w+|\W", "mergeable_ranks": RANKS, "special_tokens": {"<|endoftext|>": 257}}
# Our own attributes that are no methods. A subclass for tiktoken is free to use their names.
OUR_NAMES = [
    name
    for name in sorted(set(dir(tokenwerk.Encoding)) - set(dir(tiktoken.Encoding)))
    if not name.startswith("_") and not callable(getattr(tokenwerk.Encoding, name))
]
COPIERS = [copy.copy, copy.deepcopy, lambda encoding: pickle.loads(pickle.dumps(encoding))]
EACH_COPIER = pytest.mark.parametrize("copier", COPIERS, ids=["copy", "deepcopy", "pickle"])


class Overriding:
    def encode(self, text, *, allowed_special=frozenset(), disallowed_special="all"):
        return [1, *super().encode(text, allowed_special=allowed_special, disallowed_special=disallowed_special)]

    def encode_ordinary(self, text):
        return [*super().encode_ordinary(text), 2]

    def decode(self, tokens, errors="replace"):
        return super().decode(tokens, errors).upper()

    def decode_bytes(self, tokens):
        return super().decode_bytes(tokens)[::-1]

    def decode_single_token_bytes(self, token):
        return super().decode_single_token_bytes(token) + b"|"


class Assigning:
    def __init__(self, name, **arguments):
        self.pattern = "assigned first"
        super().__init__(name, **arguments)
        self.eos_id, self.special_tokens, self.max_length = 7, ["<s>"], 512
        self.lock = threading.Lock()  # It does not pickle.


class OurAssigning(Assigning, tokenwerk.Encoding):
    pass


class TheirAssigning(Assigning, tiktoken.Encoding):
    pass


class OwnArguments(tokenwerk.Encoding):
    def __init__(self, max_length):
        super().__init__("own", **ARGUMENTS)
        self.max_length, self._notes = max_length, ["kept"]


def both(*mixins):
    return [type("Mine", (*mixins, library.Encoding), {})("mine", **ARGUMENTS) for library in (tokenwerk, tiktoken)]


def test_methods_call_the_overrides_that_they_call_in_tiktoken():
    def results(encoding):
        texts, rows = ["ab c", "", "é"], [[256, 99], []]
        return [
            encoding.encode_batch(texts),
            encoding.encode_batch(["a<|endoftext|>"], allowed_special="all"),
            encoding.encode_batch(["a<|endoftext|>"], disallowed_special=()),
            encoding.encode_ordinary_batch(texts, num_threads=2),
            encoding.encode_to_numpy("ab c").tolist(),
            encoding.decode_batch(rows),
            encoding.decode_batch([[255]], errors="ignore"),
            encoding.decode_bytes_batch(rows),
            encoding.decode_tokens_bytes(rows[0]),
            encoding.decode_with_offsets(rows[0]),
            repr(encoding),
        ]

    ours, theirs = map(results, both(Overriding))
    assert ours == theirs
    assert ours[0][0] == [1, 256, 32, 99]


@pytest.mark.parametrize("name", OUR_NAMES)
def test_a_subclass_may_assign_a_name_that_tiktoken_lacks(name):
    for encoding in both():
        setattr(encoding, name, "mine")
        assert getattr(encoding, name) == vars(encoding)[name] == "mine"
        assert encoding.encode("ab<|endoftext|>", allowed_special="all") == [256, 257]
        delattr(encoding, name)
        with pytest.raises(AttributeError):
            delattr(encoding, name)


def test_a_name_that_a_subclass_leaves_alone_keeps_its_meaning():
    assigned, untouched = both()[0], both()[0]
    assigned.eos_id = None
    assert (assigned.eos_id, untouched.eos_id, assigned.special_tokens) == (None, 257, ARGUMENTS["special_tokens"])


@pytest.mark.parametrize("name", ["n_vocab", "eot_token"])
def test_what_is_read_only_in_tiktoken_stays_so(name):
    for encoding in both():
        with pytest.raises(AttributeError):
            setattr(encoding, name, 1)


@pytest.mark.parametrize("name", ["eos_id", "special_tokens", "pattern", "max_length"])
def test_a_plain_encoding_stays_immutable(name):
    with pytest.raises(AttributeError):
        setattr(tokenwerk.get_encoding("gpt2"), name, 1)


@EACH_COPIER
def test_a_copy_of_a_subclass_has_the_attributes_that_it_has_in_tiktoken(copier):
    def described(kind):
        original = kind("gpt2", **ARGUMENTS)  # A registered name must not turn it into that encoding.
        copied = copier(original)
        assert type(copied) is kind and copied.lock is not original.lock
        return copied.name, copied.pattern, copied.eos_id, copied.special_tokens, copied.max_length, copied.encode("ab")

    tokenwerk.get_encoding("gpt2"), tiktoken.get_encoding("gpt2")
    assert described(OurAssigning) == described(TheirAssigning)


@EACH_COPIER
def test_a_subclass_with_arguments_of_its_own_is_copied_with_its_attributes(copier):
    original = OwnArguments(512)  # tiktoken cannot copy such a class.
    data = pickle.dumps(original)
    original.decode(original.encode("ab")), original.is_special_token(1), original.count("a", add_special_tokens=True)
    assert original.fingerprint and original.special_tokens_set and not original.chat_is_estimate
    assert pickle.dumps(original) == data
    copied = copier(original)
    assert (type(copied), copied.max_length, copied._notes, copied.encode("ab")) == (OwnArguments, 512, ["kept"], [256])
