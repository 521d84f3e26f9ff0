"""Decoding with real models, against each one's reference."""

import array
import codecs
import random
import threading

import numpy as np
import pytest
import sentencepiece
import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

import tokenwerk

HUB = ["google-bert/bert-base-uncased", "google-t5/t5-small", "FacebookAI/xlm-roberta-base", "openai-community/gpt2"]
FOLDERS = ["mistral-v1", "gpt-neox", "deepseek-v3"]


def random_rows(ids, count=1500):
    rng = random.Random(1)
    return [[], *(rng.choices(ids, k=rng.randint(1, 7)) for _ in range(count))]


def pieces(tok, ids, **options):
    stream = tok.stream_decoder(**options)
    return [*map(stream.push, ids), stream.finish()]


@pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_harmony"])
def test_every_id_gives_the_bytes_of_tiktoken(load, name):
    tok, reference = load(name), tiktoken.get_encoding(name)
    ids = sorted({*reference._mergeable_ranks.values(), *reference._special_tokens.values()})
    assert tok.decode_bytes(ids) == reference.decode_bytes(ids)
    assert tok.decode_tokens_bytes(ids) == reference.decode_tokens_bytes(ids)
    assert tok.decode(ids) == reference.decode(ids)


@pytest.mark.parametrize("errors", ["replace", "ignore", "backslashreplace", "surrogateescape"])
def test_invalid_bytes_decode_as_in_tiktoken(load, errors):
    tok, reference = load("gpt2"), tiktoken.get_encoding("gpt2")
    for ids in random_rows(range(400)):
        assert tok.decode(ids, errors) == reference.decode(ids, errors)


def test_strict_decoding_raises_on_invalid_bytes(load):
    with pytest.raises(UnicodeDecodeError):
        load("o200k_base").decode([158, 8975], "strict")


@pytest.mark.parametrize("name", HUB + FOLDERS)
def test_any_ids_decode_as_in_tokenizers(request, load, name):
    if name in HUB:
        path = hf_hub_download(name, "tokenizer.json")
    else:
        path = request.getfixturevalue("shared") / "tokenizers" / name / "tokenizer.json"
    tok, reference = load(name), tokenizers.Tokenizer.from_file(str(path))
    # The reference replaces a whole run of byte tokens if one is bad, so bytes that can be bad have their own test.
    lone_bytes = {f"<0x{byte:02X}>" for byte in range(0x80, 0x100)}
    ids = sorted(id_ for token, id_ in reference.get_vocab().items() if token not in lone_bytes)
    added = list(reference.get_added_tokens_decoder())
    for row in [ids, *random_rows(ids), *random_rows(ids[:1100] + added * (300 // len(added) + 1))]:
        for skip in (False, True):
            expected = reference.decode(row, skip_special_tokens=skip)
            assert tok.decode(row, skip_special=skip) == expected, row[:9]
            assert "".join(pieces(tok, row, skip_special=skip)) == expected, row[:9]


@pytest.mark.parametrize("name", ["llama2/tokenizer.model", "mistral-v1/tokenizer.model", "google-t5/t5-small"])
def test_any_ids_decode_as_in_sentencepiece(request, name):
    if name in HUB:
        path = hf_hub_download(name, "spiece.model")
    else:
        path = request.getfixturevalue("shared") / "tokenizers" / name
    tok, reference = tokenwerk.get_tokenizer(path), sentencepiece.SentencePieceProcessor(model_file=str(path))
    lone_bytes = {f"<0x{byte:02X}>" for byte in range(0x80, 0x100)}
    ids = [id_ for id_ in range(reference.vocab_size()) if reference.id_to_piece(id_) not in lone_bytes]
    text_ids = [id_ for id_ in ids if not reference.is_control(id_)]
    blanks = [id_ for id_ in ids if not reference.id_to_piece(id_).strip("▁")]
    for row in [text_ids, *random_rows(text_ids), *random_rows(text_ids[:300] + blanks[-2:] * 200)]:
        assert tok.decode(row) == "".join(pieces(tok, row)) == reference.decode(row), row[:9]
    for row in random_rows([id_ for id_ in ids[:300] if not reference.is_unknown(id_)] + [reference.eos_id()] * 99):
        assert tok.decode(row, skip_special=True) == reference.decode(row), row


def test_control_pieces_are_kept(load):
    tok = load("llama2/tokenizer.model")
    assert tok.decode([1, *tok.encode("Hello"), 2]) == "<s> Hello</s>"


def test_an_unassigned_id_is_a_key_error_unless_skipped(load):
    tok = load("cl100k_base")
    with pytest.raises(KeyError, match="Invalid token for decoding: 100270"):
        tok.decode([100270])
    assert tok.decode([15339, 100270, 2**32 - 1, 1917], skip_unassigned=True) == "hello world"


def test_of_two_names_for_one_id_the_first_is_given(load):
    assert load("o200k_harmony").decode([200018]) == "<|endofprompt|>"


def test_ranks_of_four_billion_decode():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 2**32 - 2, b"ab" * 20: 2**30, b"abab": 70_000}
    tok = tokenwerk.Encoding("sparse", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={"<s>": 2**32 - 1})
    assert tok.decode([2**32 - 1, 2**32 - 2, 0, 2**30, 70_000]) == "<s>ab\0" + "ab" * 22
    with pytest.raises(KeyError):
        tok.decode([2**31])


class Id(int):
    pass


CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "int subclass": lambda ids: [*ids[:-1], Id(ids[-1])],
    "numpy scalars": lambda ids: list(np.array(ids)),
    "array": lambda ids: array.array("q", ids),
    "strided": lambda ids: np.repeat(ids, 2)[::2],
    **{kind: lambda ids, kind=kind: np.array(ids, kind) for kind in ["i2", "i4", "i8", ">i4", ">i8", "O"]},
}


@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
def test_ids_come_in_any_container(load, make):
    tok = load("gpt2")
    assert tok.decode(make([15496, 11, 995, 0])) == "Hello, world!"
    with pytest.raises(OverflowError):
        tok.decode(make([15496, -100]))


@pytest.mark.parametrize("kind", ["u2", "u4", "u8", ">u4"])
def test_ids_come_in_unsigned_arrays(load, kind):
    assert load("gpt2").decode(np.array([15496, 11, 995, 0], kind)) == "Hello, world!"


@pytest.mark.parametrize("ids", [[-1], [2**32], [2**64 + 5], [1, -(2**70)], np.array([2**32 + 1])])
def test_an_id_outside_32_bits_is_an_overflow_error(load, ids):
    with pytest.raises(OverflowError):
        load("gpt2").decode(ids)


@pytest.mark.parametrize("ids", ["text", [1.0], [None], [[1]], np.ones((1, 2), int), np.ones(2), 5, None])
def test_what_is_not_a_row_of_ids_is_a_type_error(load, ids):
    with pytest.raises(TypeError):
        load("gpt2").decode(ids)


def test_a_list_may_change_while_another_thread_decodes_it(load):
    tok, ids, done = load("gpt2"), [15496] * 20_000, threading.Event()

    def churn():
        while not done.is_set():
            ids[:] = [int("15496") for _ in range(random.randrange(1, 3000))]

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        assert {tok.decode(ids).replace("Hello", "") for _ in range(100)} == {""}
    finally:
        done.set()
        thread.join()


def test_a_stream_gives_what_incremental_utf8_gives(load):
    tok, reference = load("gpt2"), tiktoken.get_encoding("gpt2")
    for ids in random_rows(range(90, 400), 5000):
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        expected = [utf8.decode(reference.decode_single_token_bytes(id_)) for id_ in ids] + [utf8.decode(b"", True)]
        found = pieces(tok, ids)
        assert "".join(found) == tok.decode(ids)
        # Python holds the first two bytes of a surrogate back, though no third can mend them.
        assert found == expected or b"\xed" in reference.decode_bytes(ids)


def test_a_stream_does_not_stall_on_a_bad_byte(load):
    assert pieces(load("o200k_base"), [158, 8975, 2163]) == ["", "\ufffd fine", " day", ""]


def test_a_stream_completes_a_character_that_its_prompt_began(load):
    assert load("gpt2").stream_decoder([25515, 12520, 99]).push(232) == "🦊"


def test_a_stream_keeps_the_space_after_its_prompt(load):
    tok = load("t5")
    first, second = tok.encode("Hello world")
    assert tok.stream_decoder([first]).push(second) == " world"


def test_a_stream_goes_on_after_an_unassigned_id_and_starts_anew_when_finished(load):
    tok = load("bert")
    hello, stream = tok.encode("hello")[0], tok.stream_decoder()
    with pytest.raises(KeyError):
        stream.push(99_999)
    assert [stream.push(hello), stream.push(hello), stream.finish(), stream.push(hello)] == [
        "hello",
        " hello",
        "",
        "hello",
    ]
