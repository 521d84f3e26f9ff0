"""Each normalizer, pre-tokenizer and class of characters on the code points, where Unicode versions show."""

import pytest

from formats.documents import (
    THOROUGH,
    added,
    bytes_document,
    first_difference,
    ours,
    precompiled,
    replace,
    theirs,
)

# A new version of Unicode adds runs of characters, which a sample cannot step over.
SAMPLE = [*range(0x3100), *range(0x3100, 0x20000, 23), *range(0x20000, 0x110000, 997)]
CHARACTERS = [chr(code) for code in (range(0x110000) if THOROUGH else SAMPLE) if not 0xD800 <= code < 0xE000]


def blocks(template):
    return ("".join(map(template.format, CHARACTERS[at : at + 4096])) for at in range(0, len(CHARACTERS), 4096))


def assert_normalizes_alike(normalizer, template):
    document = bytes_document(normalizer=normalizer)
    tokenizer, reference = ours(document), theirs(document).normalizer
    for text in blocks(template):
        assert not first_difference(tokenizer.decode(tokenizer.encode(text)), reference.normalize_str(text))


def bert(**flags):
    unset = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return {"type": "BertNormalizer", **unset, **flags}


@pytest.mark.parametrize("name", ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"])
def test_a_normalizer_treats_each_character_as_the_reference_does(name):
    assert_normalizes_alike({"type": name}, "{0}a{0}\u0323")


@pytest.mark.parametrize("flag", ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"])
def test_each_part_of_berts_normalizer_treats_each_character_as_the_reference_does(flag):
    assert_normalizes_alike(bert(**{flag: True}), "{0}\U0001d165")


def test_the_precompiled_map_treats_each_character_as_the_reference_does():
    assert_normalizes_alike(precompiled(), "{0}a{0}\u0301\r")


@pytest.mark.parametrize(
    "regex",
    [
        *[r"\w", r"\W", r"[\w]", r"[^\w]", r"[\W]", r"\s", r"\d", r"\h", r".", r"(?i:s|k|'ll)", r"\b."],
        *(
            rf"\p{{{name}}}"
            for name in ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S", "Z", "C", "Han", "Latin"]
        ),
    ],
)
def test_a_class_in_a_pattern_holds_the_characters_that_it_has_in_oniguruma(regex):
    assert_normalizes_alike(replace(regex, "<>", "Regex"), "{0}")


@pytest.mark.parametrize(
    "stage",
    [
        {"type": "BertPreTokenizer"},
        {"type": "Whitespace"},
        {"type": "WhitespaceSplit"},
        {"type": "Punctuation", "behavior": "Removed"},
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True},
    ],
    ids=lambda stage: stage["type"],
)
def test_a_pre_tokenizer_splits_at_the_characters_where_the_reference_does(stage):
    document = {"pre_tokenizer": stage, "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}
    tokenizer, reference = ours(document), theirs(document).pre_tokenizer
    for text in blocks("a{0}"):
        spans = [(token.start, token.end) for token in tokenizer.tokens(text)]
        assert not first_difference(spans, [span for _, span in reference.pre_tokenize_str(text)]), ascii(text[1])


@pytest.mark.parametrize("flag", ["single_word", "lstrip", "rstrip"])
def test_an_added_tokens_flag_sees_words_and_spaces_as_the_reference_does(flag):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    document = {"added_tokens": [added("<x>", 1, **{flag: True})], "model": model}
    tokenizer, reference = ours(document), theirs(document)
    for text in blocks("{0}<x>"):
        assert not first_difference(tokenizer.encode(text), reference.encode(text).ids), ascii(text[0])
