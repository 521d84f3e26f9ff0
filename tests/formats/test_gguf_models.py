"""llama.cpp's four models and its rules for added tokens, on made-up vocabularies."""

import itertools
import pickle
import random

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from formats.documents import FALLBACK_TOKENS, THOROUGH, hub_file, seeds
from formats.gguf_files import (
    BREAK,
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    assert_like_llama_cpp,
    assert_same,
    bytes_model,
    llama_tokenize,
    pair_merges,
    random_texts,
    scored_model,
    spell,
    typed,
    write,
)
from tokenwerk import UnsupportedError, get_tokenizer

UNITS = "abé中▁\n"
PARTS = [*UNITS, *"  \t🦊Ａ¨\u0338<\x01", "<s>", "</s>", "<unk>", "<x>", "<x"]


def random_tokens(seed, units=UNITS):
    rng = random.Random(seed)
    return [
        *rng.sample(units, len(units) - seed % 2),
        *("".join(rng.choices(units, k=rng.randint(2, 4))) for _ in range(90)),
    ]


def assert_survives_storing(tokenizer, texts, folder):
    """Pickling keeps the IDs, and so does saving unless it is refused."""
    copies = [pickle.loads(pickle.dumps(tokenizer))]
    try:
        tokenizer.save(folder / "saved")
        copies.append(get_tokenizer(folder / "saved"))
    except UnsupportedError as refusal:
        assert "cannot hold" in str(refusal)
    text = BREAK.join(texts)
    for copy in copies:
        assert copy.fingerprint == tokenizer.fingerprint
        assert copy.encode(text, allowed_special="all") == tokenizer.encode(text, allowed_special="all")


def check(folder, keys, parts, count=300):
    texts = random_texts(parts, count)
    tokenizer = assert_like_llama_cpp(write(folder, keys), texts, ordinary=True)
    assert_survives_storing(tokenizer, texts, folder)
    return tokenizer


@pytest.mark.parametrize("seed", seeds(6))
def test_spm_merges_by_score_into_tokens_of_any_type(seed, tmp_path):
    types = {"<x>": USER_DEFINED, "▁▁": USER_DEFINED, "  ": USER_DEFINED, "ab": UNUSED, "ba": 0}
    keys = scored_model("llama", random_tokens(seed), types if seed > 1 else {}, seed)
    changes = {"add_space_prefix": [None, True, False][seed % 3], **({"scores": None} if seed == 4 else {})}
    check(tmp_path, keys | changes, PARTS)


def t5_character_map():
    return ModelProto.FromString(
        hub_file("google-t5/t5-small", "spiece.model").read_bytes()
    ).normalizer_spec.precompiled_charsmap


@pytest.mark.parametrize("has_map", [False, True])
@pytest.mark.parametrize("joins_spaces", [None, True])
@pytest.mark.parametrize("adds_space", [None, True])
@pytest.mark.parametrize("seed", seeds(2))
def test_unigram_treats_spaces_and_unknown_text_as_llama_cpp_does(seed, adds_space, joins_spaces, has_map, tmp_path):
    tokens = random_tokens(seed)
    # Without markers inside tokens, the text is taken word by word.
    tokens = tokens if seed % 2 else [token for token in tokens if "▁" not in token[1:]]
    keys = scored_model("t5", [*tokens, "≮", "<", "a🦊"], {"<x>": USER_DEFINED, "bb": UNUSED}, seed)
    keys["scores"][keys["tokens"].index("bb")] = -1000.0
    keys["scores"][keys["tokens"].index("a🦊")] = min(keys["scores"][:-3]) if seed % 2 else -13.0
    settings = {"add_space_prefix": adds_space, "remove_extra_whitespaces": joins_spaces}
    check(tmp_path, keys | settings | {"precompiled_charsmap": t5_character_map() if has_map else None}, PARTS)


def bert_model(tokens):
    specials = dict.fromkeys(["[UNK]", "[CLS]", "[SEP]"], CONTROL)
    roles = {"unknown_token_id": 0, "bos_token_id": 1, "seperator_token_id": 2}
    # llama.cpp does not load a file that is too small for its default IDs.
    return {"model": "bert", **typed([*specials, *tokens, *(f"[{id_}]" for id_ in range(104))], specials), **roles}


@pytest.mark.parametrize("seed", seeds(4))
def test_wordpiece_marks_each_word_and_takes_the_longest_tokens(seed, tmp_path):
    tokens = [*random_tokens(seed, "abe中▁."), *(["▁a", "▁b", "▁."] if seed % 4 < 2 else [])]
    check(tmp_path, bert_model(tokens), [*PARTS, *"AÉ.\u0301\u200b\ufffd", "[CLS]", "a" * 120])


def test_wordpiece_treats_each_character_as_llama_cpp_does(tmp_path):
    codes = (
        range(0x110000) if THOROUGH else [*range(0x3400), *range(0x3400, 0x30000, 13), *range(0x30000, 0x110000, 997)]
    )
    chars = [chr(code) for code in [*codes, 0x11938] if not 0xD800 <= code < 0xE000]
    # With a token for each character, the IDs spell the normalized text.
    tokens = [*(char for char in chars if char != "\0"), *(char.lower() for char in chars if char != "\0")]
    assert_like_llama_cpp(write(tmp_path, bert_model(tokens)), ["".join(f"a{char}a " for char in chars)])


def chars_model(merges, **keys):
    tokens = typed([*UNITS, *map("".join, merges)], dict.fromkeys(FALLBACK_TOKENS, BYTE) | {"<x>": USER_DEFINED})
    return {"merges": list(map(" ".join, merges)), "bos_token_id": 1, **tokens, **keys}


@pytest.mark.parametrize("mixes_lines", [False, True])
@pytest.mark.parametrize(
    "keys", [{"model": "gemma4"}, {"model": "gpt2", "pre": "gemma4"}, {"model": "gpt2", "pre": "sarvam-moe"}]
)
def test_bpe_on_characters_falls_back_on_bytes_and_keeps_lines_apart(keys, mixes_lines, tmp_path):
    merges = [
        *pair_merges(UNITS if mixes_lines else UNITS[:-1]),
        ("\n", "\n"),
        ("\n\n", "\n"),
        ("ab", "▁"),
        ("a", "<0x09>"),
    ]
    tokenizer = check(tmp_path, chars_model(merges, **keys), PARTS)
    assert tokenizer.decode(tokenizer.encode(" a\t🦊\n\n b")) == " a\t🦊\n\n b"


@pytest.mark.parametrize(("name", "known"), [("granite-embed-multi-311m", "gemma4"), ("domyn-small", "sarvam-moe")])
def test_a_later_name_for_bpe_on_characters_is_the_name_that_it_stands_for(name, known, tmp_path):
    keys = chars_model(pair_merges(UNITS), model="gpt2")
    later, earlier = (get_tokenizer(write(tmp_path, keys | {"pre": pre})).fingerprint for pre in (name, known))
    assert later == earlier


def test_a_run_of_line_feeds_that_gemma_would_look_up_but_not_merge_is_refused(tmp_path):
    keys = chars_model([("\n\n", "\n")], model="gemma4")
    with pytest.raises(UnsupportedError, match="token of 3 line feeds"):
        get_tokenizer(write(tmp_path, keys))


@pytest.mark.parametrize("pre", ["gpt-2", "llama-bpe"])
def test_a_byte_without_a_token_is_dropped_and_no_merge_crosses_its_place(pre, tmp_path):
    merges = pair_merges([spell([byte]) for byte in b".,\x80\xa9"])
    keys = bytes_model(pre, merges, extra=[".!."], missing=b"!\x03\xf1")
    check(tmp_path, keys, [*".,!\x03©a ", "\U00040000"])


def test_the_first_of_two_equal_merges_counts_and_merges_that_cannot_happen_are_passed_over(tmp_path):
    keys = bytes_model(merges=[("a", "b"), ("b", "c"), ("a", "b"), ("c", "a")])
    keys["merges"] += ["", "abc", "xyz a", "a b c", "中 a", "a ÿ"]
    check(tmp_path, keys, "abc ")


def test_empty_tokens_and_tokens_with_a_nul_get_the_names_that_llama_cpp_gives_them(tmp_path):
    keys = bytes_model(types={"": USER_DEFINED, "<a\0b>": USER_DEFINED, "\0c": USER_DEFINED})
    tokenizer = check(tmp_path, keys, ["[EMPTY_257]", "[EMPTY_259]", "<a", "\0", "b>"])
    assert tokenizer.encode("[EMPTY_257]<a") == [257, 258]


def test_a_user_defined_token_is_plain_text_unless_merging_makes_it(tmp_path):
    types = dict.fromkeys(["ü", "café", "é", "ĠĠ", "a b"], USER_DEFINED)
    tokenizer = check(tmp_path, bytes_model(merges=[("Ġ", "Ġ")], types=types), [*types, "鐘", " ", "a"])
    assert tokenizer.decode(tokenizer.encode("ü café a b 鐘   ")) == "ü café a b 鐘   "


OVERLAPPING = {
    "ab": USER_DEFINED,
    "bca": CONTROL,
    "cabb": USER_DEFINED,
    "b" * 5: UNKNOWN,
    "a  ccc": USER_DEFINED,
    " ": USER_DEFINED,
}
RUNS = dict.fromkeys(["  ", "   ", " " * 7, "\n\n", "<a>"], USER_DEFINED)


@pytest.mark.parametrize("types", [OVERLAPPING, RUNS, RUNS | {" " * 8 + "a": USER_DEFINED}])
def test_the_longest_added_tokens_are_cut_out_first(types, tmp_path):
    check(tmp_path, bytes_model(types=types), [*types, *"abc \n"], 1000)


def test_of_two_overlapping_tokens_of_one_length_the_lower_id_is_cut_out(tmp_path):
    check(tmp_path, bytes_model(types=dict.fromkeys(["ba", "ab", "aa"], USER_DEFINED)), "ab")


@pytest.mark.parametrize(
    "names",
    [
        {"general.name": "Phi-3 Mini"},
        {"general.name": "my-PHI3"},
        {"general.name": "Modern-Bert"},
        {"general.name": "phi3", "pre": "jina-v2-code"},
        {"general.architecture": "jina-bert-v3"},
        {"general.architecture": "nomic-bert-moe"},
        {"general.name": "Phi 3"},
    ],
)
def test_tokens_take_in_ascii_whitespace_by_the_models_name(names, tmp_path):
    types = dict.fromkeys(["<unk>", "<s>", "</s>", "<|endoftext|>", "<mask>", "[MASK]"], CONTROL)
    types |= dict.fromkeys(["<x>", "\n\n", "\t" * 8], USER_DEFINED)
    check(tmp_path, bytes_model(types=types) | names, [*types, *"a  \t\n\x0b\x0c\r\x1c\xa0\u3000"], 600)


NAMED = """
    <|eot_id|> <|eom_id|> <|im_end|> <|end|> <|endoftext|> <|end_of_text|> <end_of_turn> <end_of_utterance>
    <turn|> <eos> </s> <EOT> _<EOT> [EOT] [EOS] <｜end▁of▁sentence｜> <|start|> <|channel|>
    <|constrain|> <|message|> <|im_start|> <s>
""".split()  # noqa: SIM905
INFILL = [
    "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>",
    "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>",
    "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>",
    "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "<|file_sep|>",
]


@pytest.mark.parametrize(
    ("kind", "others"),
    [
        (NORMAL, []),
        (USER_DEFINED, ["<|return|>", "<|call|>"]),
        (CONTROL, ["<|calls|>", "<|flush|>", "<|tool_response>"]),
        (UNUSED, ["<|return|>", "<|flush|>", "<|tool_response>"]),
        (NORMAL, ["<|call|>", "<|calls|>"]),
    ],
)
def test_tokens_that_llama_cpp_knows_by_name_get_its_types(kind, others, tmp_path):
    path = write(tmp_path, bytes_model(types=dict.fromkeys(NAMED + others, kind)))
    assert_like_llama_cpp(path, NAMED + others)
    # llama.cpp finds the marks of gpt-oss in any text, where a user could forge a turn with them.
    marks = ["<|start|>", "<|end|>", "<|channel|>", "<|constrain|>", "<|message|>"]
    assert_like_llama_cpp(path, [name for name in NAMED + others if name not in marks], ordinary=True)
    tokenizer = get_tokenizer(path)
    assert {tokenizer.special_tokens[mark] for mark in marks}.isdisjoint(tokenizer.encode_ordinary("".join(marks)))


@pytest.mark.parametrize("names", list(itertools.zip_longest(*map(str.split, INFILL), fillvalue="<x>")))
def test_a_token_for_filling_in_is_a_control_token_unless_the_file_names_another(names, tmp_path):
    keys = bytes_model(types=dict.fromkeys(names, USER_DEFINED))
    assert_like_llama_cpp(write(tmp_path, keys), names, ordinary=True)
    if names[0] == "<|fim_prefix|>":
        stated = {"prefix_token_id": 5, "fim_suf_token_id": 5, "fim_mid_token_id": 9999, "fim_sep_token_id": 5}
        assert_like_llama_cpp(write(tmp_path, keys | stated), names, ordinary=True)


@pytest.mark.parametrize(
    "keys",
    [
        scored_model("llama", UNITS),
        scored_model("llama", UNITS) | {"add_eos_token": True, "bos_token_id": 4, "eos_token_id": 9999},
        scored_model("llama", UNITS) | {"add_bos_token": False},
        scored_model("t5", UNITS) | {"add_bos_token": True, "bos_token_id": 2, "eos_token_id": None},
        bytes_model() | {"add_bos_token": True, "add_eos_token": True},
        bytes_model("llama-bpe") | {"add_bos_token": False},
        bert_model(UNITS),
        chars_model([], model="gemma4", add_bos_token=False),
    ],
)
def test_prepare_frames_a_text_as_llama_cpp_does(keys, tmp_path):
    path = write(tmp_path, keys)
    tokenizer = get_tokenizer(path)
    assert_same(tokenizer, tokenizer.prepare(["a b"])["input_ids"][0].tolist(), llama_tokenize(path, "a b"))


def test_a_pair_has_the_separator_between_its_texts(tmp_path):
    frame = {
        "add_bos_token": True,
        "add_eos_token": True,
        "bos_token_id": 0,
        "eos_token_id": 1,
        "seperator_token_id": 2,
    }
    for changes, middle in ({}, 2), ({"add_sep_token": False}, 0):
        tokenizer = get_tokenizer(write(tmp_path, bytes_model("roberta-bpe") | frame | changes))
        assert tokenizer.prepare(["a"], pairs=["b"])["input_ids"].tolist() == [[0, 97, 1, middle, 98, 1]]


def test_text_never_merges_into_a_control_token_that_is_not_allowed(tmp_path):
    path = write(tmp_path, scored_model("llama", [*"<s>▁", "<s"]))
    assert llama_tokenize(path, "<s>", "--no-bos", "--no-parse-special")[-1] == 1
    assert 1 not in get_tokenizer(path).encode_ordinary("<s>")
