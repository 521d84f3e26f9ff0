"""Where `chunks` cuts Markdown, and the headings that it gives. markdown-it-py says where the blocks are."""

import copy
import json
import pickle
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tokenwerk

PARSER = MarkdownIt("commonmark").enable("table")
KEPT_WHOLE = ("fence", "code_block", "table_open", "list_item_open")
PROSE = "The parcel left on Monday. It is two days late."
CODE = "```python\nfirst = 1\n\n# Not a heading\nsecond = 2\n\nthird = 3\n```\n"


@pytest.fixture(scope="module")
def tok(load):
    return load("o200k_base")


@pytest.fixture(scope="module")
def pages(shared):
    with open(shared / "markdown" / "docs.jsonl", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


def cut(tok, text, *budget):
    return tok.chunks(text, *budget, format="markdown")


def parts(tok, text, *budget):
    return [chunk.text for chunk in cut(tok, text, *budget)]


def blocks(text, *kinds):
    """The spans of the blocks of these kinds: whole lines, without the last line end."""
    lines = [match.span(1) for match in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|$)", text)]
    for token in PARSER.parse(text):
        if token.type in kinds:
            visible = [(start, end) for start, end in lines[slice(*token.map)] if text[start:end].strip()]
            yield visible[0][0], visible[-1][1]


def needless_cuts(tok, text, chunks, budget):
    """The blocks that would fit, and that no chunk holds."""
    is_held = lambda start, end: any(chunk.start <= start and end <= chunk.end for chunk in chunks)  # noqa: E731
    broken = [text[start:end] for start, end in blocks(text, *KEPT_WHOLE) if not is_held(start, end)]
    return [block for block in broken if tok.count(block) <= budget]


def stranded(text, chunks):
    ends = {end for _, end in blocks(text, "heading_open")}
    return [chunk for chunk in chunks[:-1] if chunk.start + len(chunk.text.rstrip()) in ends]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("heading", ["# {}", "{}\n===", "  # {} #"])
def test_a_heading_starts_the_chunk_of_its_text(tok, start, line_end, heading):
    first = f"{start}{heading.format('Refunds')}\n\nRefunds take five working days.\n\n".replace("\n", line_end)
    second = f"{heading.format('Shipping')}\n\nWe ship within two days, by post or by courier.\n".replace(
        "\n", line_end
    )
    chunks = cut(tok, first + second, 20)
    assert [(chunk.text, chunk.headings) for chunk in chunks] == [(first, ("Refunds",)), (second, ("Shipping",))]


def test_a_higher_heading_beats_a_later_one(tok):
    first, second = f"## A\n\n{PROSE}\n\n### B\n\n{PROSE}\n\n", f"## C\n\nShort.\n\n### D\n\n{PROSE}\n"
    assert parts(tok, first + second, tok.count(first + second) - 3) == [first, second]


def test_only_a_very_short_chunk_runs_on_into_a_section_that_has_to_be_cut(tok):
    long = "# B\n\n" + f"{PROSE}\n\n" * 10
    assert parts(tok, f"# A\n\n{PROSE}\n\n{long}", 80)[0] == f"# A\n\n{PROSE}\n\n"
    assert parts(tok, f"Draft\n\n{long}", 80)[0].startswith(f"Draft\n\n# B\n\n{PROSE}")


def test_a_heading_stays_with_a_paragraph_that_fits_only_alone(tok):
    chunks = parts(tok, f"# Delivery\n\n{PROSE}", tok.count(PROSE))
    assert chunks == ["# Delivery\n\nThe parcel left on Monday.", " It is two days late."]


def test_a_code_block_that_fits_only_alone_stays_whole_and_knows_its_heading(tok):
    chunks = cut(tok, f"{PROSE}\n\n# Use\n\n{CODE}", tok.count(CODE))
    assert [(chunk.text, chunk.headings) for chunk in chunks] == [(f"{PROSE}\n\n# Use\n\n", ()), (CODE, ("Use",))]


@pytest.mark.parametrize(("first", "rest"), [("", ""), ("- ", "  "), ("> ", "> "), ("1.\t", "\t"), ("> - ", ">   ")])
def test_a_code_block_stays_whole_in_a_list_or_a_quote(tok, first, rest):
    code = "".join(rest + line for line in CODE.splitlines(keepends=True))
    text = f"{first}{PROSE}\n{code}{rest}{PROSE}\n"
    for budget in range(tok.count(code), tok.count(text)):
        chunks = cut(tok, text, budget)
        assert any(code in chunk.text for chunk in chunks), budget
        assert {chunk.headings for chunk in chunks} == {()}


def test_a_long_code_block_or_table_is_cut_at_lines_and_not_beside_its_frame(tok):
    code = "```\n" + "print('One. Two. Three.')\n" * 12 + "```\n"
    table = "| Name | Note |\n|---|---|\n" + "| fox | It is red. It runs. |\n" * 12
    for budget in range(30, 60):
        for text, line in (code, "print"), (table, "| fox"):
            assert all(part.endswith("\n") and line in part for part in parts(tok, text, budget))


def test_headings_are_the_path_from_the_top(tok):
    titles = ["# Guide", "## Sending", "#### Abroad", "### Home", "## Returns", "# Index"]
    text = f"{PROSE}\n\n" + "".join(f"{title}\n\n{PROSE}\n\n" for title in titles) + f"> # Quoted\n\n{PROSE}\n\n{PROSE}"
    assert [" > ".join(chunk.headings) for chunk in cut(tok, text, 18)] == [
        *["", "Guide", "Guide > Sending", "Guide > Sending > Abroad", "Guide > Sending > Home", "Guide > Returns"],
        *["Index"] * 3,
    ]


def test_stacked_headings_count_as_far_as_the_chunk_is_under_them(tok):
    text = f"# Guide\n\n## Sending\n\n{PROSE}\n\n## Returns\n\n{PROSE}"
    assert [chunk.headings for chunk in cut(tok, text, 22)] == [("Guide", "Sending"), ("Guide", "Returns")]
    assert [chunk.headings for chunk in cut(tok, text, 100)] == [("Guide",)]


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("# The `max_é` *option* of [Größe](a.md) ##", "The max_é option of Größe"),
        ("# 🦊 &amp; &#120; \\# <b>中文</b>", "🦊 & x # 中文"),
        ("Zwei\r\nZeilen ä\r\n---", "Zwei Zeilen ä"),
        ("`é\né`\n===", "é é"),
        ("# a\ud83e b \ud83e\udd8a", "a\ufffd b 🦊"),
        ("#", ""),
        ("# " + "é" * 2000, "é" * 1000),
    ],
    ids=range(7),
)
def test_a_title_is_its_text_without_markup(tok, heading, title):
    assert cut(tok, f"{heading}\n\n{PROSE}", 10_000)[0].headings == (title,)


@pytest.mark.parametrize("matter", ["---\ntitle: Parcels\n# a comment\n---\n", "\ufeff+++\r\n# a\r\nb = 1\r\n+++\r\n"])
def test_front_matter_is_one_block_and_no_heading(tok, matter):
    chunks = cut(tok, f"{matter}{PROSE}\n\n# Guide\n\n{PROSE}", 16)
    assert [chunk.headings for chunk in chunks] == [(), (), ("Guide",)]
    assert chunks[0].text == matter
    assert cut(tok, f"{matter}\n# Guide\n\n{PROSE}", 100)[0].headings == ("Guide",)


def test_an_overlap_stays_in_its_section_and_out_of_whole_blocks(tok):
    text = f"# A\n\n{PROSE} {PROSE} {PROSE} {PROSE}\n\n# B\n\n{CODE}\n{PROSE} {PROSE}"
    chunks = cut(tok, text, 36, 12)
    assert [chunk.text[:8] for chunk in chunks] == ["# A\n\nThe", " It is t", "# B\n\n```", "The parc"]
    assert [after.start < before.end for before, after in pairwise(chunks)] == [True, False, False]


def test_headings_survive_pickling_and_a_chunk_is_still_four_values(tok):
    [chunk] = cut(tok, "# A\n\nb", 10)
    assert tuple(chunk) == ("# A\n\nb", 0, 6, 4) == chunk == tokenwerk.Chunk(*chunk)
    assert list(chunk._asdict()) == ["text", "start", "end", "tokens"]
    pickled = [pickle.loads(pickle.dumps(chunk, protocol)) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for same in [*pickled, copy.deepcopy(chunk), chunk._replace(start=0)]:
        assert repr(same) == "Chunk(text='# A\\n\\nb', start=0, end=6, tokens=4, headings=('A',))"
    assert tok.chunks("# A\n\nb", 10)[0].headings == ()
    with pytest.raises(AttributeError):
        chunk.headings = ()


BLOCKS = [
    *["# Title 🦊", "### Deeper", "Underlined\n---", PROSE, PROSE * 4, "中文的句子。" * 3, CODE.strip(), "***"],
    *["    indented\n\n    code", "| a | b |\n|---|---|\n| One. Two. | é |\n| c | d |", "<div>\nhtml\n</div>"],
]


def nested(inner):
    markers = st.sampled_from([("- ", "  "), ("1. ", "   "), ("> ", "> ")])
    joined = st.lists(inner, min_size=1, max_size=3).map("\n\n".join)
    return st.builds(lambda marker, text: marker[0] + text.replace("\n", "\n" + marker[1]), markers, joined)


documents = st.lists(st.recursive(st.sampled_from(BLOCKS), nested, max_leaves=4), max_size=12).map("\n\n".join)


@pytest.mark.parametrize("name", ["o200k_base", "bert", "llama2/tokenizer.model"])
@given(
    text=documents, budget=st.integers(12, 120), overlap=st.sampled_from([0, 8]), end=st.sampled_from(["\n", "\r\n"])
)
def test_a_block_that_fits_is_never_cut(load, name, text, budget, overlap, end):
    tok, text = load(name), text.replace("\n", end)
    assert needless_cuts(tok, text, cut(tok, text, budget, overlap), budget) == []


@pytest.mark.parametrize("overlap", [0, 64])
def test_real_manuals_keep_their_blocks_and_headings(tok, pages, overlap):
    chunked = [(page, cut(tok, page, 512, overlap)) for page in pages]
    assert [block for page, chunks in chunked for block in needless_cuts(tok, page, chunks, 512)] == []
    total = sum(len(chunks) for _, chunks in chunked)
    assert sum(len(stranded(page, chunks)) for page, chunks in chunked) <= total / 100
    # The MarkdownSplitter of semantic-text-splitter 0.33 makes this many. benches/chunking.py counts them afresh.
    assert overlap or total <= 583


def test_the_checks_of_real_manuals_find_the_faults_of_cutting_them_as_text(tok, pages):
    chunked = [(page, tok.chunks(page, 512)) for page in pages[:15]]
    assert any(needless_cuts(tok, page, chunks, 512) for page, chunks in chunked)
    assert any(stranded(page, chunks) for page, chunks in chunked)
