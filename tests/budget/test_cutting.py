"""What `truncate` and `chunks` promise, for every kind of model."""

import random
from itertools import accumulate, pairwise

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

MODELS = ["o200k_base", "gpt2", "bert", "t5", "mistral-v1", "llama2/tokenizer.model"]
PARTS = [
    *["the", " fox", " Lieferverzögerung", "a" * 40, " ", "   ", "\n", "\n\n", "\r\n", ". ", ". It", "?", "'s", "2026"],
    *["中文的句子", "。", "ภาษาไทย", " привет", "नमस्ते", "e\u0301", "\u0301" * 9, "ﷺ", "\u200b", "\x00", "\u2029"],
    *["🦊", "👨‍👩‍👧", "🇩🇪", "🇫", "\ud83e\udd8a", "\ud83e", "\udd8a", "<|endoftext|>", "</s>", "[SEP]", "http://a.b/c"],
]
STRUCTURE = {
    "text": [],
    "markdown": [
        *["\n# ", "\n\n## Title\n\n", "\n===\n", "\n---\n", "---\n", "\n```\n", "\n  ```\n", "\n- ", "\n\t1. ", "\n> "],
        *["\n    ", "\n|a|b|\n|-|-|\n", "\n<div>", "\n[^1]: ", "\n[a]: b\n", "*", "`", "&#120;", "\r", "\ufeff", "\t"],
    ],
    "code": [
        *["\ndef f():", "\n    ", "\n\t\t", "\n@a", "\n# ", "\n}", "\n{", "(", ")", "\nelse:", '"""', "'", "`", "\\"],
        *[" /*", "*/", "<<EOF\n", "\nEOF\n", "\r", "\f", "\ufeff"],
    ],
}


def made_of(parts):
    runs = st.lists(st.tuples(st.sampled_from(parts), st.sampled_from([1, 1, 1, 2, 25])), max_size=50)
    return runs.map(lambda runs: "".join(part * times for part, times in runs))


texts = made_of(PARTS)
prefixes = st.sampled_from(["", "", "", "passage: ", "un", "e", "a\n", "\ud83e"])
budgets = st.integers(2, 12) | st.integers(2, 200)
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def characters(text):
    """A surrogate pair is one character."""
    return regex.findall("(?s)[\ud800-\udbff][\udc00-\udfff]|.", text)


def clusters(text):
    """The spans of the grapheme clusters of the text as it is encoded, with surrogates repaired."""
    starts = [0, *accumulate(map(len, characters(text)))]
    repaired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return [(starts[found.start()], starts[found.end()]) for found in regex.finditer(r"\X", repaired)]


def assert_clean_cuts(text, cuts, fits):
    assert set(cuts) <= {0, *accumulate(map(len, characters(text)))}
    for start, end in clusters(text):
        if end - start > 1 and any(start < cut < end for cut in cuts):
            assert not fits(text[start:end])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("format", STRUCTURE)
@seeded
@given(
    data=st.data(), budget=budgets, share=st.sampled_from([0, 0, 0.2, 0.5, 1]), prefix=prefixes, framed=st.booleans()
)
def test_chunks_cover_the_text_and_each_fits(load, name, format, data, budget, share, prefix, framed):
    tok, text = load(name), data.draw(made_of(PARTS + 2 * STRUCTURE[format]))

    def count(part):
        return tok.count(prefix + part, add_special_tokens=framed)

    budget += tok.count(prefix)
    overlap = int(share * max(0, budget - count("") - 1))
    try:
        chunks = tok.chunks(text, budget, overlap, format=format, prefix=prefix, add_special_tokens=framed)
    except ValueError as error:
        at = int(regex.search(r"too small for the character .* at (\d+)", str(error))[1])
        assert count(characters(text[at:])[0]) > budget
        return
    for chunk in chunks:
        assert chunk.text == text[chunk.start : chunk.end] != ""
        assert chunk.tokens == count(chunk.text) <= budget
    for before, after in pairwise(chunks):
        assert before.start < after.start <= before.end < after.end
        assert tok.count(text[after.start : before.end]) <= overlap
        assert overlap or after.start == before.end
    assert (chunks[0].start, chunks[-1].end) == (0, len(text)) if text else chunks == []
    assert len(chunks) <= 1 or count(text) > budget
    assert_clean_cuts(text, [cut for chunk in chunks for cut in chunk[1:3]], lambda part: count(part) <= budget)


@pytest.mark.parametrize("name", MODELS)
@seeded
@given(
    text=texts,
    budget=budgets,
    keep=st.sampled_from(["start", "end", "both"]),
    marker=st.sampled_from(["", "", " … "]),
    framed=st.booleans(),
)
def test_what_truncation_keeps_fits(load, name, text, budget, keep, marker, framed):
    tok = load(name)

    def count(part):
        return tok.count(part, add_special_tokens=framed)

    budget += tok.count(marker)
    try:
        kept, tokens, (start, end) = tok.truncate(text, budget, keep, marker=marker, add_special_tokens=framed)
    except ValueError as error:
        assert "too small for the character" in str(error)
        edge = characters(text)[-1 if keep == "end" else 0]
        joined = marker + edge if keep == "end" else edge + marker
        assert max(count(joined), count(edge) + tok.count(marker)) > budget
        return
    assert tokens == count(kept) <= budget
    if count(text) <= budget:
        assert (kept, start) == (text, end)
        return
    assert kept == text[:start] + marker + text[end:] != marker
    assert start < end and (keep != "start" or end == len(text)) and (keep != "end" or start == 0)
    if not marker:
        assert_clean_cuts(text, [start, end], lambda part: count(part) <= budget)
    if not marker and keep == "start":
        assert count(text[: min(stop for _, stop in clusters(text) if stop > start)]) > budget
    if not marker and keep == "end":
        assert count(text[max(first for first, _ in clusters(text) if first < end) :]) > budget


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("corpus", ["english", "code", "cjk", "multilingual"])
def test_real_text_is_cut_into_full_chunks_that_fit(load, documents, name, corpus):
    tok, text = load(name), "\n\n".join(documents(corpus, 40))[:30_000]
    for budget, overlap in [(64, 0), (512, 0), (256, 40)]:
        chunks = tok.chunks(text, budget, overlap, add_special_tokens=True)
        counts = tok.count_batch([chunk.text for chunk in chunks], add_special_tokens=True)
        assert counts == [chunk.tokens for chunk in chunks]
        assert 0.6 * budget < sum(counts) / len(counts) and max(counts) <= budget
        assert overlap or "".join(chunk.text for chunk in chunks) == text
    for keep in ["start", "end", "both"]:
        kept = tok.truncate(text, 3000, keep)
        assert 2990 < kept.tokens == tok.count(kept.text) <= 3000


@pytest.mark.parametrize("name", [*MODELS, "xlm-roberta"])
@pytest.mark.parametrize("format", STRUCTURE)
def test_a_prefix_is_counted_together_with_real_text(load, documents, name, format):
    tok = load(name)
    text = "\n\n".join(text[:1500] for corpus in ["english", "code", "cjk"] for text in documents(corpus, 4))
    for prefix, budget, overlap, framed in [("passage: ", 512, 0, True), ("search_document:", 60, 12, False)]:
        chunks = tok.chunks(text, budget, overlap, format=format, prefix=prefix, add_special_tokens=framed)
        counts = tok.count_batch([prefix + chunk.text for chunk in chunks], add_special_tokens=framed)
        assert counts == [chunk.tokens for chunk in chunks]
        assert 0.5 * budget < sum(counts) / len(counts) and max(counts) <= budget


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("keep", ["start", "end", "both"])
def test_truncation_counts_exactly_in_text_without_seams(load, name, keep):
    tok, pick = load(name), random.Random(1)
    for _ in range(150):
        signs = pick.choice(["的一是不了人我在有他", "abc", "1234567890", "ab,"])
        text, budget = "".join(pick.choices(signs, k=pick.randrange(200, 3000))), pick.randrange(5, 200)
        kept = tok.truncate(text, budget, keep)
        assert kept.tokens == tok.count(kept.text) <= budget


RUNS = ["a", " ", "\n", ".", "\u0301", "<|endoftext|>", "[SEP]", "🇩🇪", "👩\u200d", "的", "\ud83e", "\u0600", "a "]


@pytest.mark.parametrize("name", ["o200k_base", "bert", "t5"])
@pytest.mark.parametrize("unit", RUNS, ids=ascii)
def test_long_runs_are_cut(load, name, unit):
    tok, text = load(name), "e" + unit * (20_000 // len(unit)) + " end"
    chunks = tok.chunks(text, 100, 10)
    assert (chunks[0].start, chunks[-1].end) == (0, len(text))
    assert all(before.end >= after.start for before, after in pairwise(chunks))
    assert max(tok.count_batch([chunk.text for chunk in chunks])) <= 100
    assert tok.count(tok.truncate(text, 100, "both").text) <= 100


# Work that grew with the square of these would not end, and recursion would overflow the stack.
HOSTILE = {
    "quotes": lambda n: ">" * n + " a\n" + "b\n" * n,
    "lists": lambda n: "- " * n + "a" + "\n" * n + "b",
    "numbered lists": lambda n: "1. > " * n + "a\n" + "b\n" * n,
    "footnotes": lambda n: "[^a]: " * n + "a" + "\n" * n + "b",
    "stairs": lambda n: "".join(" " * 2 * depth + "- a\n" for depth in range(int(n**0.5))) + "\n" * n + "b",
    "brackets": lambda n: "([{\n" * n + "}])\n" * n,
    "emphasis": lambda n: "# " + "*a **b [" * n + "c** d*]" * n,
    "headings": lambda n: "# a\n" * n,
    "a long heading": lambda n: "word\n" * n + "===\n\ntext",
    "rules": lambda n: "---\na\n\n" * n,
    "here documents": lambda n: "a <<END /* b\n" * n,
    "comments": lambda n: "# a\n@b\n" * n,
    "a table": lambda n: "|a" * 1000 + "\n" + "|-" * 1000 + "\n" + "b\n" * n,
}


@pytest.mark.parametrize("format", ["markdown", "code"])
@pytest.mark.parametrize("kind", HOSTILE)
def test_deeply_nested_and_endless_structures_are_cut(load, format, kind):
    tok, text = load("o200k_base"), HOSTILE[kind](100_000)
    chunks = tok.chunks(text, 512, format=format)
    assert "".join(chunk.text for chunk in chunks) == text
    assert max(tok.count_batch([chunk.text for chunk in chunks])) <= 512


@pytest.mark.parametrize("format", STRUCTURE)
def test_ten_megabytes_of_spaces_are_cut_into_full_chunks(load, format):
    tok = load("o200k_base")
    chunks = tok.chunks(" " * 10**7, 512, format=format)
    assert sum(len(chunk.text) for chunk in chunks) == 10**7
    assert {tok.count(text) for text in {chunk.text for chunk in chunks[:-1]}} == {512}


def test_an_overlap_does_not_repeat_chunks_of_few_tokens_over_and_over(load):
    # T5 makes one unknown token of each run, so a whole chunk is within the overlap.
    text = ("的" * 300 + "\n\n") * 4 + "word " * 30
    chunks = load("t5").chunks(text * 5, 20, 10)
    assert sum(len(chunk.text) for chunk in chunks) <= 8 * len(text * 5)
