"""Each name of `tokenizer.ggml.pre` cuts text as llama.cpp does."""

import functools
import itertools
import re
import unicodedata

import pytest
import regex

from formats.gguf_files import (
    assert_like_llama_cpp,
    assert_same,
    bytes_model,
    llama_tokenize,
    pair_merges,
    random_texts,
    spell,
    write,
)
from tokenwerk import get_tokenizer
from vocabularies import ROOT

# The names on one line split alike, so only the first is tried at length.
GROUPS = """
    default
    gpt-2 phi-2 jina-es jina-de jina-v2-es jina-v2-de gigachat a.x-4.0 mellum modern-bert mpt olmo jais trillion
    granite-docling exaone4 roberta-bpe jina-v1-en jina-v2-code
    starcoder refact command-r smollm codeshell exaone minerva-7b
    falcon
    chameleon
    llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano
    dbrx smaug-bpe glm4 chatglm-bpe
    qwen2 deepseek-r1-qwen kormo f2llmv2 stablelm2 megrez hunyuan solar-open grok-2
    bailingmoe bailingmoe2 llada-moe
    qwen35
    seed-coder
    exaone-moe
    jais-2
    gpt-4o llama4 kanana2 minimax-m2
    tekken
    tiny_aya
    youtu
    kimi-k2
    deepseek-llm
    deepseek-coder
    deepseek-v3 hunyuan-dense joyai-llm
    afmoe
    bloom poro-chat gpt3-finnish
    viking
    superbpe
"""
NAMES = GROUPS.split()
FIRST_NAMES = [line.split()[0] for line in GROUPS.strip().splitlines()]

CONTRACTION = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
LEAD, SYMBOLS, SPACES = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+", r"\s*[\r\n]+|\s+(?!\S)|\s+"
CAPITAL, SMALL = r"(?:(?=[\p{L}\p{M}])[^a-z])", r"(?:(?=[\p{L}\p{M}])[^A-Z])"
DIGITS_AND_KANA = [r"\p{N}{1,3}", "[一-龥\u3040-ヿ]+"]
DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+"


def words(digits):
    return rf"{LEAD}\p{{L}}+|{digits}|{SYMBOLS}[\r\n]*|{SPACES}"


def cased(suffix, digits):
    return rf"{LEAD}{CAPITAL}*{SMALL}+{suffix}|{LEAD}{CAPITAL}+{SMALL}*{suffix}|{digits}|{SYMBOLS}[\r\n/]*|{SPACES}"


# The build of llama.cpp that is tested is older than these names. Some stand for a name that it knows.
LATER_ALIASES = {"mellum2": "starcoder", "glm5": "llama-bpe", "domyn-edge": "qwen2", "cohere2moe": "tiny_aya"}
LATER_PATTERNS = {
    "minicpm5": [r"\p{N}{1,3}", CONTRACTION + "|" + words(r"\p{N}+")],
    "laguna": [r"[^\n]+|\n+", CONTRACTION + "|" + words(r"\p{N}")],
    "ufakzeka": [words(r"\p{N}")],
    "k2-horizon": [
        rf"{CONTRACTION}|'ſ|{LEAD}(?:\p{{L}}|\p{{M}}|\u200c|\u200d)+|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{SPACES}"
    ],
    **dict.fromkeys(["talkie", "inkling2", "granite-embed-multi-97m"], (cased(CONTRACTION + "?", r"\p{N}{1,3}"),)),
    "tekken-num3": [cased("", r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}")],
    "hy_v4": [*DIGITS_AND_KANA, rf"{DEEPSEEK_WORDS}[\r\n]*|{SPACES}"],
    "spark2_5": [*DIGITS_AND_KANA, rf"{DEEPSEEK_WORDS}|[\r\n]|\s+(?!\S)|\s+", r"\p{N}"],
    "flint": [*DIGITS_AND_KANA, rf"{LEAD}[\p{{L}}\p{{M}}]+{CONTRACTION}?| ?[\p{{P}}\p{{S}}]+[\r\n]*|{SPACES}"],
    "zonos3": [r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"],
}

PARTS = [
    *"aaZéÉǅʰя中あ・한ㄅก\u3099\u0301\u093e𠀀112٣½   \t\x0b\xa0\u3000\u2003\x85\n\n\r'/.,(|_~~$`€。！…🦊\0\x1c\u200d",
    *["word", "Word", "1234", "  ", "\r\n", "'s", "'S", "'ſ", "'re", "'LL", "'ve", "'d", "'t", "'m"],
]
HARD = [
    "word",
    "IMGIMGABZ IMGIMGABABAZ <sentinel:12>",
    *(" " * count + end for count in (5, 17, 67, 600) for end in ("", "a")),
    *(start + "1234567890"[:count] + end for count in range(1, 9) for start in ("", "a  ", "~") for end in ("½1", "a")),
]


@functools.cache
def keys():
    """Neighbouring characters merge. No merges make "word", which only a look-up of the whole piece gives."""
    units = sorted({spell(char) for char in "".join(PARTS + HARD)})
    whole_chars = {(unit[:at], unit[at]): None for unit in units for at in range(1, len(unit))}
    return bytes_model(merges=[*whole_chars, *pair_merges(units)], extra=["word"]) | {"bos_token_id": 1}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_gives_the_ids_and_the_start_token_of_llama_cpp(name, tmp_path):
    path = write(tmp_path, keys() | {"pre": name})
    if name in FIRST_NAMES:
        assert_like_llama_cpp(path, HARD + random_texts(PARTS, 500))
    tokenizer, text = get_tokenizer(path), "<|break|>".join(["word", "".join(random_texts(PARTS, 400, seed=1))])
    [ids] = tokenizer.prepare([text], allowed_special="all")["input_ids"].tolist()
    assert_same(tokenizer, ids, llama_tokenize(path, text))


@pytest.mark.parametrize(("name", "known"), LATER_ALIASES.items())
def test_a_later_name_gives_the_ids_of_the_name_that_it_stands_for(name, known, tmp_path, tmp_path_factory):
    reference = write(tmp_path_factory.mktemp("known"), keys() | {"pre": known})
    assert_like_llama_cpp(write(tmp_path, keys() | {"pre": name}), HARD + random_texts(PARTS, 200), reference=reference)


def cut(pattern, text):
    edges = [0, *(edge for match in regex.finditer(pattern, text) for edge in match.span()), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(edges) if start < end]


@pytest.mark.parametrize(("name", "patterns"), LATER_PATTERNS.items())
def test_a_later_name_cuts_text_by_its_patterns(name, patterns, tmp_path):
    tokenizer = get_tokenizer(write(tmp_path, bytes_model(name, extra=["word"])))
    for text in HARD + random_texts(PARTS, 500):
        pieces = [text]
        for pattern in patterns:
            pieces = [part for piece in pieces for part in cut(pattern, piece)]
        assert [text[piece.start : piece.end] for piece in tokenizer.merge_steps(text)] == pieces
    looks_up = name in ("minicpm5", "inkling2", "granite-embed-multi-97m", "tekken-num3")
    assert len(tokenizer.encode("word")) == (1 if looks_up else 4)


@pytest.mark.parametrize("name", ["tiny_aya", "afmoe", "superbpe"])
def test_a_long_number_is_cut_into_threes_from_its_end(name, tmp_path):
    tokenizer = get_tokenizer(write(tmp_path, bytes_model(name, [("1", "1"), ("11", "1")])))
    ids = tokenizer.encode("1" * 300_001)
    assert ids == [tokenizer.token_to_id("1")] + [tokenizer.token_to_id("111")] * 100_000


def test_the_manual_lists_the_names_that_are_tested():
    table = (ROOT / "docs/gguf.md").read_text(encoding="utf-8").split("| Split like |")[1].split("\n\n")[0]
    on_characters = ["gemma4", "sarvam-moe", "domyn-small", "granite-embed-multi-311m"]
    tested = [*NAMES, *LATER_ALIASES, *LATER_PATTERNS, *on_characters, "tokenizer.ggml.pre"]
    assert sorted(re.findall("`(.*?)`", table)) == sorted(tested)


def characters(codes):
    """Less those that are newer than Python's tables, among which are the ones that llama.cpp does not know."""
    chars = (chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    return [char for char in chars if unicodedata.category(char) != "Cn" or regex.match(r"\p{Cn}", char)]


def assert_classes_alike(name, chars, folder):
    # A character merges with an ASCII neighbour unless a cut lies between them.
    ascii_units, wide_units = map(spell, "a1. \n"), [spell([byte]) for byte in range(0x80, 0xF5)]
    pairs = [pair for unit in ascii_units for wide in wide_units for pair in ((unit, wide), (wide, unit))]
    path = write(folder, bytes_model(name, pairs + pair_merges([spell([byte]) for byte in range(0x80)])))
    lines = [f"a{char}aa{char}11{char}..{char}  {char}\n" for char in chars]
    assert_like_llama_cpp(path, ["".join(lines[at : at + 1000]) for at in range(0, len(lines), 1000)])


@pytest.mark.parametrize("name", ["deepseek-llm", "deepseek-coder", "youtu", "afmoe", "kimi-k2", "bloom", "falcon"])
def test_the_ranges_of_a_pattern_end_where_they_do_in_llama_cpp(name, tmp_path):
    source = (ROOT / "rust/core/src/formats/gguf/pre.rs").read_text(encoding="utf-8")
    ends = [int(code, 16) for code in re.findall(r"\\x\{(\w+)\}", source)] + list(map(ord, source))
    assert_classes_alike(name, characters(sorted({end + step for end in ends for step in (-1, 0, 1)})), tmp_path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", FIRST_NAMES)
def test_every_character_has_the_class_that_it_has_in_llama_cpp(name, tmp_path):
    assert_classes_alike(name, characters([*range(0x32400), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]), tmp_path)
