"""Accelerated tokenizers against their originals, on seeded random texts and options."""

import os
import random

import numpy as np
import pytest
import tokenizers
import transformers
from tokenizers import processors

import tokenwerk
from accelerate.pairs import MODELS, assert_same, both
from formats import random_documents
from formats.documents import theirs

ROUNDS = 3000 if os.environ.get("TOKENWERK_THOROUGH") else 150
PARTS = [
    *[
        "the",
        "Fox",
        "isn't",
        "unbelievable",
        "12345",
        ",",
        "!?",
        " ",
        " ",
        " ",
        "  ",
        "\n",
        "\t",
        "\r\n",
        "▁",
        "Ġ",
        "\0",
    ],
    *[
        "größer",
        "É",
        "e\u0301",
        "e\u0323\u0301",
        "\u0301\u0323",
        "İ",
        "ǅ",
        "ﬁ",
        "½",
        "Ｈ",
        "\u00a0",
        "\u200b",
        "\ufeff",
        "\x7f",
    ],
    *[
        "東京",
        "ｶﾞ",
        "한국",
        "\u1112\u1161\u11ab",
        "สวัสดี",
        "हिन्दी",
        "🦊",
        "👩‍👩‍👧",
        "\U000e0100",
        "\u0378",
        "…",
        "a" * 110,
    ],
]
FLAGS = [
    "return_token_type_ids",
    "return_attention_mask",
    "return_overflowing_tokens",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
    "add_special_tokens",
]
# Each takes a token and its ID.
PROCESSORS = [
    lambda token: None,
    lambda token: processors.BertProcessing(token, token),
    lambda token: processors.RobertaProcessing(token, token),
    lambda token: processors.RobertaProcessing(token, token, trim_offsets=False, add_prefix_space=False),
    lambda token: processors.ByteLevel(trim_offsets=True),
    lambda token: processors.TemplateProcessing("$A:1 <pad>:2", "<pad> $A:1 $B:0 <pad>:1", [token]),
    lambda token: processors.Sequence(
        [processors.ByteLevel(trim_offsets=True), processors.TemplateProcessing("<pad> $A", "$A <pad> $B:1", [token])]
    ),
]


@pytest.fixture(scope="module", params=MODELS)
def pair(request):
    return both(request.param, request)


def parts_of(tokenizer):
    added = [token.content for token in tokenizer.added_tokens_decoder.values()]
    return PARTS + added[:4] + added[-3:]


def random_call(rng, parts):
    """The arguments and options of one call."""

    def text():
        return "".join(rng.choices(parts, k=rng.choice([0, 1, 3, 8, 20])))

    are_words, size = rng.random() < 0.25, rng.choice([None, 1, 3])

    def column():
        def one():
            return [text()[:12] for _ in range(rng.randrange(6))] if are_words else text()

        return one() if size is None else [one() for _ in range(size)]

    options = {flag: rng.random() < 0.7 for flag in FLAGS if rng.random() < 0.5}
    choices = {
        "padding": [True, False, "longest", "max_length"],
        "truncation": [True, False, "only_first", "only_second", "longest_first"],
        "max_length": [2, 4, 8, 16, 16, 24, 40],
        "stride": [0, 1, 3],
        "pad_to_multiple_of": [None, 4, 8],
        "padding_side": ["left", "right"],
        "return_tensors": ["np"],
    }
    options |= {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.55}
    if "max_length" not in options and options.get("padding") == "max_length":
        options["max_length"] = 24
    options = options if rng.random() < 0.85 else {}
    return [column() for _ in range(rng.choice([1, 2]))], options | ({"is_split_into_words": True} if are_words else {})


def check_calls(pair, rounds, parts):
    """Gives how many calls neither raised nor fell back."""
    done = 0
    for seed in range(rounds):
        rng = random.Random(seed)
        arguments, options = random_call(rng, parts)
        pair[0].truncation_side = pair[1].truncation_side = rng.choice(["left", "right"])
        before = tokenwerk.fallbacks(pair[1])
        has_raised = assert_same(pair, lambda tok: tok(*arguments, **options), (seed, arguments, options))  # noqa: B023
        done += not has_raised and tokenwerk.fallbacks(pair[1]) == before
    return done


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_a_call_gives_the_originals_fields_types_and_encodings(pair):
    assert check_calls(pair, ROUNDS, parts_of(pair[0])) > ROUNDS // 2


def test_encode_and_tokenize_give_the_originals_lists(pair):
    before = tokenwerk.fallbacks(pair[1])
    for seed in range(ROUNDS // 3):
        rng = random.Random(seed)
        text, other = ("".join(rng.choices(parts_of(pair[0]), k=rng.randrange(12))) for _ in range(2))
        for call in (
            lambda tok: tok.encode(text),  # noqa: B023
            lambda tok: tok.encode(text, add_special_tokens=False),  # noqa: B023
            lambda tok: tok.encode(text, other, max_length=9, truncation=True, return_tensors="np"),  # noqa: B023
            lambda tok: tok.tokenize(text),  # noqa: B023
            lambda tok: tok.tokenize(text, other, add_special_tokens=True),  # noqa: B023
        ):
            assert not assert_same(pair, call, (text, other))
    assert sum(tokenwerk.fallbacks(pair[1]).values()) - sum(before.values()) < ROUNDS // 3


def test_decoding_gives_the_originals_text(pair):
    added, size = list(pair[0].added_tokens_decoder), len(pair[0])
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        ids = pair[0].encode("".join(rng.choices(PARTS, k=6)) + " do not , it 's .")
        for _ in range(rng.randrange(3)):
            ids.insert(rng.randrange(len(ids)), rng.choice([rng.randrange(size + 9), rng.randrange(300), *added[:9]]))
        options = {name: rng.random() < 0.5 for name in ("skip_special_tokens", "clean_up_tokenization_spaces")}
        options = dict(rng.sample(sorted(options.items()), rng.randrange(3)))
        one = rng.choice(
            [ids, ids[rng.randrange(len(ids)) :], tuple(ids), np.array(ids), ids[0], [], [-1], list(np.array(ids))]
        )
        several = rng.choice([[ids, ids[:3], []], np.array([ids, ids]), [np.array(ids)], [], ids])
        assert_same(pair, lambda tok: tok.decode(one, **options), (one, options))  # noqa: B023
        assert_same(pair, lambda tok: tok.batch_decode(several, **options), (several, options))  # noqa: B023


def test_real_text_needs_no_fallback(pair, documents):
    texts = [
        text[:1500] for name in ("english", "code", "german", "cjk", "multilingual") for text in documents(name, 8)
    ]
    windows = {"truncation": "only_second", "max_length": 128, "stride": 32, "padding": "max_length"}
    windows |= {"return_overflowing_tokens": True, "return_offsets_mapping": True, "return_tensors": "np"}
    before = tokenwerk.fallbacks(pair[1])
    for call in (
        lambda tok: tok(texts),
        lambda tok: tok(["What is it about?"] * len(texts), texts, **windows),
        lambda tok: tok.batch_decode(tok(texts)["input_ids"], skip_special_tokens=True),
    ):
        assert not assert_same(pair, call)
    assert tokenwerk.fallbacks(pair[1]) == before


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_random_pipelines_give_the_originals_results():
    done = 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        document = random_documents.document(rng)
        backends = theirs(document), theirs(document)
        pair = [transformers.PreTrainedTokenizerFast(tokenizer_object=each, pad_token="<pad>") for each in backends]
        processor = rng.choice(PROCESSORS)
        for tok in pair:
            tok.backend_tokenizer.post_processor = processor(("<pad>", tok.pad_token_id))
        tokenwerk.accelerate(pair[1])
        contents = [token["content"] for token in document.get("added_tokens", ())]
        parts = [random_documents.text(rng, contents)[:6] for _ in range(20)]
        try:
            done += check_calls(pair, 6, parts)
            ids = rng.choices(range(len(pair[0])), k=6)
            assert_same(pair, lambda tok: [tok.decode(ids), tok.decode(ids, skip_special_tokens=True)], ids)  # noqa: B023
        except AssertionError as error:
            raise AssertionError(f"pipeline {seed}, with tokenizers {tokenizers.__version__}: {error}") from None
    assert done > ROUNDS
