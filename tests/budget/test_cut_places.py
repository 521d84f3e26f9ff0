"""Where `truncate` and `chunks` cut, and what they refuse."""

from itertools import pairwise, product

import pytest
import regex

import tokenwerk


@pytest.fixture
def tok(load):
    return load("cl100k_base")


def parts(tok, text, *budget):
    return [chunk.text for chunk in tok.chunks(text, *budget)]


def test_no_character_is_split(tok):
    assert parts(tok, "a🦊b🦊", 3) == ["a", "🦊", "b", "🦊"]


def test_a_character_over_the_budget_is_an_error_that_names_it(tok):
    for cut in (tok.chunks, tok.truncate):
        with pytest.raises(ValueError, match="max_tokens is 2, too small for the character '🦊' at 0; raise it to 3"):
            cut("🦊", 2)


def test_an_overlap_is_counted_in_tokens_and_placed_in_characters(tok):
    assert [chunk.start for chunk in tok.chunks("red fox red fox red fox", 4, overlap=2)] == [0, 7]


@pytest.mark.parametrize("blank", ["\n\n", "\r\n\r\n", "\n \n", "\n\n\n", "\u2029"])
def test_a_paragraph_that_fits_stays_whole(tok, blank):
    paragraphs = ["Title" + blank, "One two three. Four five six. Seven eight." + blank, "Nine ten. Eleven."]
    assert parts(tok, "".join(paragraphs), tok.count(paragraphs[1])) == paragraphs


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("llama2/tokenizer.model", "The parcel left on Monday. The keeps begin middle"),
        ("t5", "e ascended. Every step creaked\t.for(RuntimeGlobals.ensureChu"),
        ("xlm-roberta", "ga berkesa" + "éaaaa" * 8),
        ("xlm-roberta", "ধিকĆ\U000ef206<unk>ª11 \nо ံဖြစ်ရမည်၊ အဆိုပါ ဆန္ဒကို အချိန်"),
        # Over 100 letters are one unknown token, and any part of them is many.
        ("bert", "The parcel left on Monday, and it is two days late. " * 4 + "qz" * 60),
    ],
)
def test_a_text_that_fills_the_budget_is_one_chunk(load, name, text):
    tok = load(name)
    for overlap in (0, 3):
        assert parts(tok, text, tok.count(text), overlap) == [text]


@pytest.mark.parametrize("name", ["t5", "xlm-roberta"])
def test_a_paragraph_that_fills_the_budget_stays_whole_though_its_words_are_long(load, name):
    tok = load(name)
    paragraph = "RuntimeGlobalsLieferverzögerung RuntimeGlobals.begin.theRuntimeGlobalsdelivery/refund.left\n\n"
    chunks = parts(tok, "Title\n\n" + paragraph + "Nine ten.", tok.count(paragraph))
    assert any(paragraph in chunk for chunk in chunks)


def test_a_heading_joins_a_paragraph_that_has_to_be_cut_anyway(tok):
    text = "Title\n\nOne two three. Four five six. Seven eight nine. Ten."
    assert parts(tok, text, 11) == ["Title\n\nOne two three. Four five six.", " Seven eight nine. Ten."]


def test_a_sentence_end_beats_the_end_of_a_wrapped_line(tok):
    text = "The first sentence runs\nover two lines. The second\none does so as well."
    assert parts(tok, text, 13) == ["The first sentence runs\nover two lines.", " The second\none does so as well."]


def test_sentences_end_after_their_quotes_and_not_at_an_abbreviation(tok):
    text = 'She said "go home now." Take e.g. the next bus to town.'
    assert parts(tok, text, 13) == ['She said "go home now."', " Take e.g. the next bus to town."]


def test_sentences_without_spaces_are_found(tok):
    sentence = "他说：「今天天气很好。」"
    assert parts(tok, sentence * 3, tok.count(sentence) + 5) == [sentence] * 3


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        (16, ["Das ist klar.", " Die Frist endet am 31. Dezember des laufenden Jahres."]),
        (12, ["Il a dit : « Je pars demain. »", " Puis il est sorti sans bruit."]),
        (5, ["One two three", " four. "]),
    ],
)
def test_known_cuts(load, budget, expected):
    assert parts(load("o200k_base"), "".join(expected), budget) == expected


@pytest.mark.parametrize(
    "sentences",
    [
        ["Πού είναι το δέμα μου\u037e", " Το περιμένω από τη Δευτέρα το πρωί."],
        ["Πού είναι το δέμα μου;", " Το περιμένω από τη Δευτέρα το πρωί."],
        ["Ծանրոցը ճանապարհին է։", " Այն կհասնի երկուշաբթի առավոտյան"],
        ["Ծանրոցը ճանապարհին է:", " Այն կհասնի երկուշաբթի առավոտյան"],
        ["ამანათი გზაშია.", " ის ორშაბათს დილით ჩამოვა."],
        ["أين الطرد؟", " أنتظره منذ صباح يوم الاثنين."],
        ["पार्सल रास्ते में है।", " वह सोमवार की सुबह तक पहुँच जाएगा।"],
        ["ጥቅሉ የት ነው፧", "ከሰኞ ጠዋት ጀምሮ እየጠበቅኩት ነው።"],
        ["ጥቅሉ፡በመንገድ፡ላይ፡ነው፡፡", "ከሰኞ፡ጠዋት፡ጀምሮ፡እየጠበቅኩት፡ነው።"],
        ["ᱱᱚᱣᱟ ᱫᱚ ᱵᱮᱥ᱾", " ᱟᱢ ᱫᱚ ᱚᱠᱟ ᱨᱮ ᱢᱮᱱᱟᱢᱟ᱾"],
        ["𑄌𑄋𑄴𑄟 𑄞𑄌𑄴𑅁", " 𑄌𑄋𑄴𑄟 𑄞𑄌𑄴 𑄌𑄋𑄴𑄟 𑄞𑄌𑄴𑅁"],
        ["พัสดุกำลังมา", " จะมาถึงในเช้าวันจันทร์หน้าอย่างแน่นอน"],
        ["包裹在路上。", "“它星期一早上就会送到你家。”"],
        ["Er rief: „Komm her!“", " Dann ging er ohne ein Wort hinaus."],
        ["Er rief sie zu sich.", " »Komm doch bitte einmal her«, sagte er."],
        ["Tu pars demain ?", " Je ne le savais pas du tout, vraiment !"],
        ["Il dit «\u202fOui.\u202f»", " Puis il est sorti sans faire de bruit."],
        ["**It is late.**", " We will refund the postage in full."],
        ["It is late.", " Ask Dr. Smith or Mrs. Jones at the desk."],
        ["It is late.", " J. R. Smith of the U.S. Mail knows why."],
        ["It is late.", " See Fig. 3 and No. 12 in the list."],
        ["It is late.", ' "Is it here?" she asked the driver.'],
        ["The answer was no.", " We sent the parcel back to the shop."],
        ["It was sent in 2024.", " We have not seen it since that day."],
        ["Es ist spät.", " Das gilt z. B. für den 3. Versuch, vgl. Abb. 2."],
        ["Уже поздно.", " См. рис. 3, т. е. Москву и область."],
    ],
)
def test_two_sentences_are_cut_between_them_at_every_budget_that_holds_one(load, sentences):
    tok, text = load("o200k_base"), "".join(sentences)
    budgets = range(max(map(tok.count, sentences)), tok.count(text))
    assert budgets and all(parts(tok, text, budget) == sentences for budget in budgets)


def test_every_terminator_of_unicode_ends_a_sentence(tok):
    # The Burmese comma is left out, and these two are newer than our tables.
    stops = set(regex.findall(r"\p{Sentence_Terminal}", "".join(map(chr, range(0x20000))))) - set("\u104a\u2e60\u2e61")
    assert len(stops) > 150
    for stop in stops:
        first, second = f"One two three{stop}", " Four five six seven eight nine ten"
        assert parts(tok, first + second, tok.count(first + second) - 1) == [first, second], ascii(stop)


@pytest.mark.parametrize("format", ["text", "markdown", "code"])
@pytest.mark.parametrize(
    "text",
    [
        "One two. Three four five. ",
        "\n\nOne two three four five.",
        "One two three.\n\n \n\nFour five six.\r\n \r\n \t",
    ],
)
def test_no_chunk_is_only_whitespace_if_another_cut_avoids_it(tok, format, text):
    for budget in range(4, tok.count(text)):
        assert all(chunk.text.strip() for chunk in tok.chunks(text, budget, format=format)), budget


def test_whitespace_of_more_than_a_chunk_is_shared_by_its_neighbours(tok):
    text = "One two three four five six seven" + " \t\v" * 6 + " eight"
    assert 10 < tok.count(" \t\v" * 6) < 16
    assert all(part.strip() for part in parts(tok, text, 10))


def test_a_chunk_takes_whitespace_that_would_be_left_alone(load):
    assert parts(load("gpt2"), "one   \n three  two", 4) == ["one   ", "\n three  two"]


def test_a_prefix_is_inside_the_budget_and_outside_the_text(load):
    # This is the vocabulary of multilingual-e5.
    e5, text = load("xlm-roberta"), "word " * 2000
    first = e5.chunks(text, 512, prefix="passage: ", add_special_tokens=True)[0]
    assert first.tokens == e5.count("passage: " + first.text, add_special_tokens=True) == 512
    assert first.text == text[: first.end]


def test_a_prefix_that_merges_with_the_text_is_counted_so(tok):
    assert (tok.count("passage: "), tok.count("red fox"), tok.count("passage: red fox")) == (4, 2, 5)
    assert tok.chunks("red fox", 5, prefix="passage: ") == [("red fox", 0, 7, 5)]


def test_code_is_cut_at_lines(tok):
    line = "    total = add(total, item)\n"
    assert parts(tok, line * 6, 2 * tok.count(line) + 4) == [line * 2] * 3


def test_a_word_that_fits_stays_whole_at_the_cost_of_overlap(tok):
    word = " Lieferverzögerung"
    assert parts(tok, "a b c" + word, tok.count(word), 3) == ["a b c", word]


def test_an_overlap_starts_at_a_sentence_if_one_is_near(tok):
    chunks = tok.chunks("This is a short one. " * 40, 40, 15)
    assert {chunk.text[:8] for chunk in chunks[1:]} == {" This is"}
    assert all(after.start < before.end for before, after in pairwise(chunks))


def test_text_without_spaces_overlaps_too(tok):
    for text in ["的一是不了人我在有他" * 50, "abcdefghij" * 200]:
        assert all(after.start < before.end for before, after in pairwise(tok.chunks(text, 40, 8)))


def test_ethiopic_words_end_at_their_separator(tok):
    assert all(part.endswith("፡") for part in parts(tok, "ጥቅሉ፡በመንገድ፡ላይ፡" * 5, 25))


def test_a_cluster_is_split_only_if_it_is_over_the_budget(tok):
    family = "👨‍👩‍👧"
    tokens = tok.count(family)
    assert parts(tok, "a" + family * 2, tokens) == ["a", family, family]
    assert len(parts(tok, family, tokens - 1)) == 2
    assert tok.truncate("a" + family, tokens).text == "a"


def test_truncation_says_what_it_removed(tok):
    text = "one two three four five six"
    assert tok.truncate(text, 2) == tokenwerk.Truncation("one two", 2, (7, 27))
    assert tok.truncate(text, 2, "end") == (" five six", 2, (0, 18))
    assert tok.truncate(text, 3, "both") == ("one two six", 3, (7, 23))
    assert tok.truncate(text, 3, "both", marker=" …") == ("one … six", 3, (3, 23))
    assert tok.truncate(text, 6, marker=" …") == (text, 6, (27, 27))
    assert tok.truncate(text, 10**30).text == text


@pytest.mark.parametrize("name", ["o200k_base", "gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"])
@pytest.mark.parametrize("keep", ["start", "end"])
def test_truncation_keeps_every_whole_token_that_fits(load, name, keep):
    tok, text = (
        load(name),
        "The assistant's reasoning: (tokenwerk) reads the folder. Another `paragraph`/sentence-ending.",
    )
    parts = [text[: token.end] if keep == "start" else text[token.start :] for token in tok.tokens(text)]
    for budget in range(2, len(parts)):
        longest = max(len(part) for part in parts if tok.count(part) <= budget)
        assert len(tok.truncate(text, budget, keep).text) >= longest, budget


@pytest.mark.parametrize("name", ["clip", "qwen3", "llama2/tokenizer.model", "t5", "bert"])
@pytest.mark.parametrize("keep", ["start", "end", "both"])
def test_truncation_is_refused_only_if_not_one_character_fits_beside_the_marker(load, name, keep):
    tok = load(name)
    texts = ["!?" * 8, "🦊ªĆ", "🦊-🦊", "🦊\n", "你好，世界。", "example text", "abababch { |c| accept c } o.implicit"]
    for text, marker, budget in product(texts, ["", "…", "x"], [1, 2, 3, 4]):
        start, end = tok.count(text[0] + marker), tok.count(marker + text[-1])
        if {"start": start, "end": end, "both": min(start, end)}[keep] <= budget:
            kept = tok.truncate(text, budget, keep, marker=marker)
            assert kept.text not in ("", marker)
            assert kept.tokens == tok.count(kept.text) <= budget


@pytest.mark.parametrize(
    ("name", "text", "keep", "kept"),
    [
        ("llama2/tokenizer.model", "Hello there 👍🏽", "end", "…👍🏽"),
        ("xlm-roberta", "Hello there 🇩🇪", "end", "…🇩🇪"),
        ("clip", "🇩🇪internationalization", "both", "…n"),
    ],
)
def test_truncation_splits_no_cluster_if_a_whole_one_fits_beside_the_marker(load, name, text, keep, kept):
    tok = load(name)
    assert tok.truncate(text, tok.count(kept), keep, marker="…").text == kept


def test_truncation_reads_only_the_end_that_it_keeps():
    # This pattern is refused for backtracking on the middle of the text, and on no other part.
    ranks = {bytes([byte]): byte for byte in range(256)}
    tok = tokenwerk.Encoding("trap", pat_str=r"(x+x+)+\1(?=y)|[\s\S]", mergeable_ranks=ranks, special_tokens={})
    text = "a" * 20_000 + "x" * 60 + "b" * 20_000
    with pytest.raises(ValueError, match="backtracks"):
        tok.count(text)
    assert tok.truncate(text, 4, "both").text == "aabb"


def test_the_start_and_end_tokens_can_count(load):
    bert, text = load("bert"), "word " * 2000
    assert bert.truncate(text, 512, add_special_tokens=True)[:2] == ("word " * 510, 512)
    assert bert.chunks(text, 512, add_special_tokens=True)[0].text.split() == ["word"] * 510
    with pytest.raises(ValueError, match="start and end tokens alone take 2"):
        bert.chunks(text, 1, add_special_tokens=True)


def test_an_empty_text_has_no_chunks_and_fits_any_budget(tok):
    assert tok.chunks("", 5) == []
    assert tok.truncate("", 0) == ("", 0, (0, 0))


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("chunks", {"max_tokens": -1}, "max_tokens is -1"),
        ("chunks", {"max_tokens": 0}, "too small"),
        ("chunks", {"max_tokens": 4, "overlap": 4}, "overlap is 4, but it must be less"),
        ("chunks", {"max_tokens": 4, "overlap": -1}, "overlap is -1"),
        ("chunks", {"max_tokens": 4, "format": "html"}, "pass one of 'text', 'markdown', 'code'"),
        ("chunks", {"max_tokens": 2, "prefix": "a b c"}, "the prefix alone needs 3"),
        ("chunks", {"max_tokens": 4, "prefix": "a b c\n"}, "too small for the character 'o' at 0; raise it to 5"),
        ("chunks", {"max_tokens": 5, "overlap": 2, "prefix": "a b c"}, "less than the 2 tokens"),
        ("truncate", {"max_tokens": 0}, "too small"),
        ("truncate", {"max_tokens": 4, "keep": "middle"}, 'pass "start", "end" or "both"'),
        ("truncate", {"max_tokens": 1, "marker": "[cut here]"}, "the marker alone needs"),
    ],
)
def test_a_bad_argument_is_named(tok, method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(tok, method)("one two three four five", **arguments)
