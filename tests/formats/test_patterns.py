"""A tokenizer.json's regular expressions mean what they mean to Oniguruma, or are refused."""

import random

import pytest

from formats.documents import bytes_document, ours, replace, seeds, theirs

TEXTS = [
    "ab aab abab\nAb_1 22 333\r\n\n<a> {2} a{,2} x-y [z] ^$ & \\ \t\x0b\x0c\x1b\x07\0\n",
    "éÉ e\u0301 ßẞ ss ſK\u212a ǅ İı ﬁ Σς ²٣Ⅷ 中か😀 +=|~` ¿ \xa0\x85\u2028\u200d\xad\u0378\ue000",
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
]
DOUBTFUL = [
    *(rf"\p{{{name}}}" for name in ["Alnum", "Alpha", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct"]),
    *(rf"\p{{{name}}}" for name in ["Space", "Upper", "XDigit", "Word", "ASCII", "Any", "Cn", "InBasicLatin", "^Word"]),
    *[r"[[:alpha:]]", r"[[:^punct:]]", r"\pL", r"\xe9", r"\0", r"\101", r"\cA", r"\N", r"\O", r"\X", r"a\Kb", r"\Ga"],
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


def differs(regex):
    """The first text that the two treat differently. Raises `ValueError` if tokenwerk refuses the pattern."""
    document = bytes_document(normalizer=replace(regex, "«»", "Regex"))
    tokenizer = ours(document)
    try:
        reference = theirs(document).normalizer
    except Exception:  # not a pattern there, so no file has it
        return None
    return next((t for t in TEXTS if tokenizer.decode(tokenizer.encode(t)) != reference.normalize_str(t)), None)


def is_exact_or_refused(regex):
    try:
        return differs(regex) is None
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
