"""A tokenizer.json's regular expressions mean what they mean to Oniguruma, or are refused."""

import random

import pytest

from formats.documents import (
    SPELLINGS,
    bpe,
    byte_level,
    bytes_document,
    first_difference,
    ours,
    replace,
    seeds,
    sequence,
    split,
    theirs,
)

TEXTS = [
    "ab aab abab\nAb_1 22 333\r\n\n<a> {2} a{,2} x-y [z] ^$ & \\ \t\x0b\x0c\x1b\x07\0\n",
    "éÉ e\u0301 ßẞ ss ſK\u212a ǅ İı ﬁ Σς ²٣Ⅷ 中か😀 +=|~` ¿ \xa0\x85\u2028\u200d\xad\u0378\ue000",
    "1234567 qu'a QU’A l’S ſſx ßx ﬆ ǰ j\u030c ʼn ŉ \u0345ι ᾳ αι K k K\u212a",
    *["a", "\n", "a\n", "\n\na"],
]
SUPPORTED = [
    *[r"^", r"$", r"^.", r".$", r"^\s*$", r"\A.", r".\z", r".\Z", r"\Z", r"\b", r"\B", r"", r"a*", r"a*?", r"a|"],
    *[r"a{2}", r"a{,2}", r"a{1,}", r"a{1,2}+", r"a{1,2}?", r"a{2}?", r"a++b", r"(?>a|ab)b", r"(a)\1", r"(?<n>a)\k<n>"],
    *[
        r"(?<=a)b",
        r"(?<!a|bb)b",
        r"a(?=b)",
        r"[]a]",
        r"[^]a]",
        r"[a-c&&[^b]]",
        r"[a[0-9]]",
        r"[\-x]",
        r"[x-]",
        r"\<a\>",
    ],
    *[r"\x41", r"\x{e9}", r"\u00e9", r"\t|\v|\f|\e|\a", r"\h+", r"\H", r"\R", r"(?i)ab", r"(?i:k)", r"(?i:[a-z]+)"],
    *[
        r"\p{^L}",
        r"\P{L}",
        r"[\P{L}]",
        r"\p{Letter}",
        r"\p{Hiragana}",
        r"\p{Emoji}",
        r"(?#note)a",
        r"\{2\}",
        r"\+{1}",
        r"[$^]",
    ],
    *[r"(?i:qu['’]|['’]s)|\p{L}+", r"(?i:é|ǆ|σ)", r"(?i:\p{Lu})", r"(?i)\P{Ll}+", r"(?i)\p{L}+", r"(?i:\w)x"],
    *[r"(?i:[^\s\p{L}])", r"(?i:[^ß])", r"(?i:s|t)t", r"(?i:(s)s)", r"(?i:s+t)", r"(?i:\x{e9})", r"(?i:a)(b)|ss"],
    *[r"(?i)'s|[\p{L}]+|[\p{N}]", r"(?i:[\w]+)x", r"(?i)x[\s\S]"],
    *[r"\Ga", r"\A\p{Nd}{3}|\G\p{Nd}{3}", r"\G", r"\G\d*", r"\G\w|\b", r"(?<=\G..)", r"(?!\G)\d", r"\G\d|a|\G."],
]
DOUBTFUL = [
    *(rf"\p{{{name}}}" for name in ["Alnum", "Alpha", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct"]),
    *(rf"\p{{{name}}}" for name in ["Space", "Upper", "XDigit", "Word", "ASCII", "Any", "Cn", "InBasicLatin", "^Word"]),
    *[r"[[:alpha:]]", r"[[:^punct:]]", r"\pL", r"\xe9", r"\0", r"\101", r"\cA", r"\N", r"\O", r"\X", r"a\Kb"],
    *[r"(?m).", r"(?m:a.)", r"(?x) a b", r"(?i:ss)", r"(?i:ß)", r"(?i:\w)", r"(?i:[^a])", r"(?i:\S)", r"a(?i)b|A"],
    *[r"a{2,1}", r"a{,}", r"{2}", r"a{", r"a{ 2}", r"a{1}{2}", r"a**", r"a+*", r"a?{2}", r"(?~ab)", r"\Qa\E", r"[\b]"],
    *[
        r"[a-\d]",
        r"[\w-a]",
        r"[a&&]",
        r"[+--]",
        r"[[a]",
        r"(a)|b\1",
        r"(a)\g<1>",
        r"(a)?(?(1)b|1)",
        r"\b{start}",
        r"\y",
    ],
    *[r"(?i:[a-z]s)", r"(?i:s[s])", r"(?i:s{2})", r"(?i:[\s\S])", r"(a*)*", r"(|a)+", r"(?:a|)*b", r"\u{e9}", r"[^\W]"],
]


def differs(regex, texts=TEXTS):
    """The first text that the two treat differently. Raises `ValueError` if tokenwerk refuses the pattern."""
    document = bytes_document(normalizer=replace(regex, "«»", "Regex"))
    tokenizer = ours(document)
    try:
        reference = theirs(document).normalizer
    except Exception:  # not a pattern there, so no file has it
        return None
    for text in texts:
        got = tokenizer.decode(tokenizer.encode(text))
        try:
            if got != reference.normalize_str(text):
                return text
        except BaseException as error:  # it panics where a pattern backtracks too much
            if "retry-limit" not in str(error):
                raise
    return None


def is_exact_or_refused(regex, texts=TEXTS):
    try:
        return differs(regex, texts) is None
    except ValueError as error:
        return "pattern" in str(error)


@pytest.mark.parametrize("regex", SUPPORTED)
def test_a_pattern_matches_as_in_oniguruma(regex):
    theirs(bytes_document(normalizer=replace(regex, "", "Regex")))
    assert differs(regex) is None


def test_syntax_that_the_dialects_read_differently_is_exact_or_refused():
    assert [regex for regex in DOUBTFUL if not is_exact_or_refused(regex)] == []


def test_random_patterns_are_exact_or_refused():
    atoms = [*"ab.^$|| ", r"\s", r"\S", r"\w", r"\d", r"\b", r"\n", "[ab]", r"[^a\s]", r"\p{L}", r"(?!\S)", "(?<=a)"]
    repeats = ["", "", "", "", "?", "*", "+", "+?", "++", "{2}", "{1,2}", "{1,2}+"]

    def pattern(rng, depth):
        def part():
            grouped = depth and rng.random() < 0.25
            atom = f"({rng.choice(['', '?:', '?>', '?i:'])}{pattern(rng, depth - 1)})" if grouped else rng.choice(atoms)
            return atom + ("" if atom == "|" else rng.choice(repeats))

        return "".join(part() for _ in range(rng.randint(1, 3)))

    patterns = [pattern(random.Random(seed), 2) for seed in seeds(100)]
    assert [regex for regex in patterns if not is_exact_or_refused(regex)] == []


def test_random_patterns_that_continue_from_the_last_match_are_exact():
    atoms = [r"\G", r"\G", r"\A", r"(?!\G)", r"(?<=\G.)", r"(?<!\G..)", r"\b", "a", "b?", ".", r"\d*", r"\w{2}", r"\s"]
    rngs = map(random.Random, seeds(150))
    patterns = [
        "|".join("".join(rng.choices(atoms, k=rng.randint(1, 3))) for _ in range(rng.randint(1, 3))) for rng in rngs
    ]
    assert [regex for regex in patterns if differs(regex) is not None] == []


CASED = [c for c in map(chr, range(0x1F000)) if c.lower() != c or c.upper() != c]
FOLD_TO_SEVERAL = [c for c in CASED if len(c.casefold()) > 1]


def test_ignoring_case_is_refused_wherever_one_character_can_stand_for_several():
    for c in FOLD_TO_SEVERAL:
        for regex in f"(?i:{c})", f"(?i:[{c}])", f"(?i:x{c.casefold()})", f"(?i){c.casefold().upper()}":
            with pytest.raises(ValueError, match=r"ignoring case where .* can stand for"):
                differs(regex)


def test_every_other_character_ignores_case_as_in_oniguruma():
    others = [c for c in CASED if c not in FOLD_TO_SEVERAL]
    for some in (others[start::40] for start in range(40)):
        for regex in f"(?i:{'|'.join(some)})", f"(?i:[{''.join(some)}])", f"(?i:[^{''.join(some)}])":
            assert differs(regex, ["".join(CASED)]) is None


def test_random_patterns_that_ignore_case_are_exact_or_refused():
    atoms = [
        *"sStfik|",
        "(?:s)",
        "(s)",
        "[s]",
        "s{1}",
        "s{2}",
        "s?",
        "(?:)",
        "(?-i:s)",
        r"\x73",
        r"\1",
        r"\w",
        r"\S",
        ".",
    ]
    atoms += [r"\p{Ll}", r"[\P{Lu}]", r"[^\P{Lu}]", "[a-z&&[^S]]", "[^a[^k]]", r"[\w]", r"[^\W]", r"[\s\S]"]
    atoms += [r"[\p{L}]+", r"[\w]+?", r"[\w]{2,}", r"[\w]{1,2}", r"[\p{L}]{2}", r"[sß]*", r"[jǰ]+", r"(?>[sß]+)", r"\b"]
    texts = [
        "j\u030cs J\u030cj\u030c ǰk",
        " ".join(a + b for a in "sSſtfkK\u212aßẞﬆﬁ" for b in ["", "s", "ſ", "T", "i", "k", "\u212a", "ß", "ss"]),
    ]
    patterns = [f"(?i:{''.join(rng.choices(atoms, k=rng.randint(1, 3)))})" for rng in map(random.Random, seeds(200))]
    assert [regex for regex in patterns if not is_exact_or_refused(regex, texts)] == []


def splitting(regex):
    """A tokenizer whose merges show where runs of digits and letters were cut."""
    merges = [(left, right) for left in "12qu's" for right in "12qu's"]
    model = bpe([*SPELLINGS, *map("".join, merges)], merges)
    return bytes_document(model=model, pre_tokenizer=sequence("pretokenizers", split(regex), byte_level()))


@pytest.mark.parametrize("regex", [r"(?i:qu['’]|['’]s)|\p{L}+", r"\A\p{Nd}{3}|\G\p{Nd}{3}", r"\G\d{3}|\s"])
def test_a_split_gives_the_references_ids_in_a_long_text_a_batch_and_a_stream(regex):
    rng, tokenizer, reference = random.Random(0), ours(splitting(regex)), theirs(splitting(regex))
    digits = "".join(rng.choices("12", k=100_001))
    words = "".join(rng.choices(["1", "2", "1212", " ", "\n", "qu'", "QU’", "'s", "us"], k=100_000))
    texts = [digits + words, words[:999], digits[:10], "x" + digits[:10]]
    expected = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    for text, ids, in_batch in zip(texts, expected, tokenizer.encode_batch(texts), strict=True):
        assert not first_difference(in_batch, ids)
        assert not first_difference(tokenizer.encode(text), ids)
        counter = tokenizer.counter()
        for start in range(0, len(text), 7001):
            counter.feed(text[start : start + 7001])
        assert counter.finish().tokens == len(ids)


def test_a_pattern_that_must_continue_does_not_search_the_rest_of_a_long_text():
    # More places than a search may try.
    assert ours(splitting(r"\A\d{3}|\G\d{3}")).count("111111" + "x" * 11_000_000) == 4 + 11_000_000
