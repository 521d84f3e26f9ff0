"""Every decoder of a tokenizer.json, in any order, against tokenizers."""

import itertools
import json
import random

import pytest
import tokenizers

import tokenwerk

WORDS = [
    "<unk>",
    "a",
    "▁a",
    "▁",
    "▁▁b▁",
    " ",
    "  c ",
    "##",
    "##b",
    "a</w>",
    "</w>",
    "</",
    "w>",
    ".",
    "n't",
    "do not",
    "Ġa",
    "é",
]
WORDS += ["Ã", "©", "' x", "\n"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
VOCAB = {token: id_ for id_, token in enumerate(WORDS + BYTES)}
SPECIAL = len(VOCAB)


def replace(kind, pattern, content):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def strip(content, start, stop=0):
    return {"type": "Strip", "content": content, "start": start, "stop": stop}


def metaspace(scheme):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": True}


FUSE, FALLBACK, SUFFIX = {"type": "Fuse"}, {"type": "ByteFallback"}, {"type": "BPEDecoder", "suffix": "</w>"}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
WORD_PIECE = {"type": "WordPiece", "prefix": "##", "cleanup": True}
DECODERS = [
    *[FUSE, FALLBACK, SUFFIX, BYTE_LEVEL, WORD_PIECE, WORD_PIECE | {"cleanup": False}],
    *[metaspace("always"), metaspace("never"), strip(" ", 1), strip("▁", 2)],
    *[replace("String", "▁", " "), replace("String", "aa", "a"), replace("Regex", " +", "_")],
    replace("Regex", r"(?<!\n)^ ", ""),
]


def added(id_, content, *, special=False, normalized=False):
    flags = {"single_word": False, "lstrip": False, "rstrip": False}
    return {"id": id_, "content": content, "special": special, "normalized": normalized, **flags}


@pytest.fixture
def both(tmp_path):
    """`both(decoders, **keys)`: our tokenizer and the reference, for a small vocabulary."""

    def make(decoders, **keys):
        source = json.dumps({
            "version": "1.0",
            "added_tokens": [added(SPECIAL, "<s>", special=True)],
            "model": {"type": "BPE", "vocab": VOCAB, "merges": [], "unk_token": "<unk>", "byte_fallback": True},
            "decoder": None if decoders is None else {"type": "Sequence", "decoders": decoders},
            **keys,
        })  # fmt: skip
        (tmp_path / "tokenizer.json").write_text(source, encoding="utf-8")
        return tokenwerk.get_tokenizer(tmp_path / "tokenizer.json"), tokenizers.Tokenizer.from_str(source)

    return make


def assert_agree(tok, reference, label):
    rng = random.Random(2)
    spelled_in_bytes = [[len(WORDS) + byte for byte in char.encode()] for char in " a▁é"]
    parts = [[id_] for id_ in [*range(len(WORDS)), SPECIAL]] + spelled_in_bytes
    for _ in range(120):
        ids, skip = [id_ for part in rng.choices(parts, k=rng.randint(1, 5)) for id_ in part], rng.random() < 0.5
        if skip and set(ids) == {SPECIAL}:
            continue  # The reference's BPEDecoder needs a token.
        stream = tok.stream_decoder(skip_special=skip)
        streamed = "".join([*map(stream.push, ids), stream.finish()])
        assert tok.decode(ids, skip_special=skip) == streamed == reference.decode(ids, skip), (label, ids)


def test_without_a_decoder_tokens_are_joined_by_spaces(both):
    assert_agree(*both(None), "none")


def test_any_order_of_decoders_is_exact_or_refused(both):
    orders = [list(order) for size in range(3) for order in itertools.product(DECODERS, repeat=size)]
    orders += random.Random(3).sample([list(order) for order in itertools.product(DECODERS, repeat=3)], 200)
    loaded = 0
    for decoders in orders:
        try:
            pair = both(decoders)
        except ValueError as error:
            assert "is not supported" in str(error)
            assert any(joiner in decoders[:-1] for joiner in (FUSE, FALLBACK, BYTE_LEVEL))
        else:
            assert_agree(*pair, decoders)
            loaded += 1
    assert loaded > len(orders) * 3 // 4


@pytest.mark.parametrize(
    "decoders",
    [
        [replace("String", "▁", " "), FALLBACK, FUSE, strip(" ", 1)],
        [FALLBACK, FUSE, replace("String", "▁", " "), strip(" ", 1)],
        [FALLBACK, replace("Regex", "▁", " "), FUSE, replace("Regex", r"(?<!\n)^ ", "")],
        [BYTE_LEVEL, replace("String", "</w>", " ")],
        [WORD_PIECE | {"cleanup": False}, strip("b", 0, 1)][::-1],
    ],
)
def test_the_usual_pipelines_load_and_agree(both, decoders):
    assert_agree(*both(decoders), decoders)


@pytest.mark.parametrize(
    ("decoders", "message"),
    [
        ([FUSE, strip(" ", 0, 1)], "Strip with stop > 0 after Fuse"),
        ([BYTE_LEVEL, WORD_PIECE], "WordPiece after Fuse or ByteLevel"),
        ([SUFFIX, FALLBACK, metaspace("always")], "Metaspace after ByteFallback"),
        ([replace("String", "a", "aa")] * 40, "times longer"),
    ],
)
def test_what_cannot_be_streamed_exactly_is_refused_by_name(both, decoders, message):
    with pytest.raises(ValueError, match=message):
        both(decoders)


def test_one_bad_byte_token_does_not_spoil_its_neighbours(both):
    tok, _ = both([FALLBACK, FUSE])
    ids, stream = [VOCAB[token] for token in ["<0xC3>", "<0xB1>", "<0xFF>", "a"]], tok.stream_decoder()
    assert [stream.push(id_) for id_ in ids] == ["", "ñ", "\ufffd", "a"]
    assert tok.decode(ids) == "ñ\ufffda"


def test_an_added_token_is_not_read_in_the_byte_level_spelling(both):
    tok, _ = both([BYTE_LEVEL], added_tokens=[added(SPECIAL, "čaj")])
    assert tok.decode([SPECIAL]) == "čaj"


def test_a_normalized_added_token_decodes_as_it_matches(both):
    tokens = [added(VOCAB["a"], "a", normalized=True), added(SPECIAL, "b c", normalized=True)]
    tok, reference = both([metaspace("first")], added_tokens=tokens, normalizer={"type": "Prepend", "prepend": "▁"})
    ids = [SPECIAL, VOCAB["a"], SPECIAL]
    assert tok.decode(ids) == reference.decode(ids) == "b c a b c"
