"""Measurements, forecasts and comparisons."""

import pickle
import statistics
from decimal import Decimal

import numpy as np
import pytest
import tiktoken
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import tokenwerk
from tokenwerk import Prices, Tally, capacity, compare_counts, compare_tokenizers, forecast

MAILS = {"tokens_per_word": 1.7, "input_words": 200, "output_words": 50, "instruction_tokens": 100, "per_day": 1000}


def test_a_thousand_mails_a_day_are_525_000_tokens():
    result = forecast(**MAILS)
    assert result.request == (440, 85, None)
    assert (result.day.input_tokens, result.day.output_tokens, result.day.tokens) == (440_000, 85_000, 525_000)
    assert result.period == result.day and result.window is None


def test_a_window_of_32_000_tokens_holds_about_18_800_words_or_63_pages():
    assert forecast(**MAILS, window=32_000).window == capacity(32_000, 1.7) == (32_000, 18_823, 63)
    assert capacity(32_000, 1.7, words_per_page=500).pages == 38


@pytest.mark.parametrize("surcharge", [0.2, "20%", " 20 % ", Decimal("0.2")])
def test_the_surcharge_and_the_working_days_multiply_tokens_and_cost(surcharge):
    result = forecast(**MAILS, days=21, surcharge=surcharge, prices=Prices(2.5, 10))
    assert result.request == (440, 85, Decimal("0.00195"))
    assert result.day == (528_000, 102_000, Decimal("2.34"))
    assert result.period == (11_088_000, 2_142_000, Decimal("49.14"))


def test_a_day_is_rounded_once_and_not_for_each_request():
    assert forecast(tokens_per_word=1.25, input_words=1, per_day=1000).day.input_tokens == 1250


@pytest.mark.parametrize("name", [*MAILS, "days", "surcharge", "window", "words_per_page"])
def test_a_negative_figure_in_a_forecast_is_an_error(name):
    with pytest.raises(ValueError, match=name):
        forecast(**MAILS | {"window": 100, name: -1})


@given(st.lists(st.integers(0, 50), min_size=1, max_size=120), st.integers(0, 50))
def test_a_tally_agrees_with_the_textbook_statistics(lengths, window):
    tally = Tally(window)
    for length in lengths:
        tally.add(length, 2, 3)
    result = tally.result()
    assert result[:4] == (len(lengths), sum(lengths), 2 * len(lengths), 3 * len(lengths))
    assert (result.shortest, result.median, result.longest) == (min(lengths), statistics.median(lengths), max(lengths))
    assert result.p95 == min(n for n in lengths if 100 * sum(other <= n for other in lengths) >= 95 * len(lengths))
    assert result.over_window == sum(length > window for length in lengths)


def test_measuring_agrees_with_tiktoken_on_a_stream_of_several_batches(load):
    texts = [f"Grüße aus Köln <|endoftext|>{' und mehr' * (number % 9)}" for number in range(10_050)]
    lengths = list(map(len, tiktoken.get_encoding("o200k_base").encode_ordinary_batch(texts, num_threads=1)))
    words, size = sum(len(text.split()) for text in texts), sum(len(text.encode()) for text in texts)
    result = load("o200k_base").measure(iter(texts), window=20)
    assert result[:4] == (len(texts), sum(lengths), words, size)
    assert result[4:8] == (min(lengths), np.median(lengths), np.percentile(lengths, 95), max(lengths))
    assert (result.tokens_per_word, result.bytes_per_token) == (sum(lengths) / words, size / sum(lengths))
    assert 0 < result.over_window == sum(length > 20 for length in lengths)


def test_nothing_to_measure_gives_no_ratios_and_no_forecast(load):
    for texts in [], [""]:
        result = load("gpt2").measure(texts)
        assert (result.texts, result.tokens, result.longest) == (len(texts), 0, 0)
        assert result.tokens_per_word is result.bytes_per_token is result.over_window is None
        with pytest.raises(ValueError, match="no words"):
            result.forecast(10)


def test_one_string_is_one_text_and_anything_else_is_an_error(load):
    assert load("gpt2").measure("two words").texts == 1
    with pytest.raises(TypeError, match="must be a str, not NoneType"):
        load("gpt2").measure(["a", None])


def test_a_measurement_forecasts_from_its_own_ratio_length_and_window():
    tally = Tally(window=32_000)
    tally.add(170, 100, 600)
    tally.add(510, 300, 1800)
    options = {"output_words": 50, "instruction_tokens": 100}
    assert tally.result().forecast(1000, **options) == forecast(**MAILS, window=32_000)
    assert tally.result().forecast(1, input_words=10).request.input_tokens == 17


def test_a_measured_ratio_fills_a_window_of_its_own_size_exactly():
    tally = Tally(window=5)
    tally.add(5, 3, 20)
    assert tally.result().forecast(1).window.words == 3


@pytest.mark.parametrize(("name", "ratio"), [("o200k_base", 1.26), ("cl100k_base", 1.63)])
def test_german_takes_more_tokens_than_english(load, shared, name, ratio):
    texts = {language: (shared / "parallel" / f"{language}.txt").read_text("utf-8") for language in ("de", "en")}
    german, english = load(name).compare_languages(texts, base="en")
    assert (german.name, round(german.ratio, 2), english.ratio) == ("de", ratio, 1)
    assert german.tokens == len(tiktoken.get_encoding(name).encode_ordinary(texts["de"]))


def test_one_text_is_compared_under_several_tokenizers(load):
    text, names = "Grüße aus Köln, 世界", ["gpt2", "o200k_base"]
    old, new = (len(tiktoken.get_encoding(name).encode(text)) for name in names)
    assert compare_tokenizers(text, map(load, names)) == [("gpt2", old, 1), ("o200k_base", new, new / old)]
    assert compare_tokenizers(text, {"a": load("gpt2"), "b": load("o200k_base")}, base="b")[0] == ("a", old, old / new)
    with pytest.raises(ValueError, match="two tokenizers are named 'gpt2'"):
        compare_tokenizers(text, [load("gpt2")] * 2)
    with pytest.raises(TypeError, match="get_tokenizer"):
        compare_tokenizers(text, names)


def test_a_missing_or_empty_base_is_handled():
    assert compare_counts({"a": 0, "b": 2}) == [("a", 0, None), ("b", 2, None)]
    with pytest.raises(ValueError, match="the base 'en' is not among"):
        compare_counts({"de": 1}, "en")
    with pytest.raises(ValueError, match="nothing to compare"):
        compare_counts({})


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_unknown_characters_are_those_under_the_references_unknown_tokens(load, tmp_path, name):
    load(name).save(tmp_path / "tokenizer.json")
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    unknown = reference.token_to_id("[UNK]" if name == "bert" else "<unk>")
    texts = ["Größe", "a 🦊🦊 b🦊c", "สวัสดีครับ hello", "龘 x " * 30_000, ""]
    expected = [
        sum(end - start for id_, (start, end) in zip(each.ids, each.offsets, strict=True) if id_ == unknown)
        for each in reference.encode_batch(texts)
    ]
    assert list(map(load(name).count_unknown, texts)) == expected
    assert load(name).measure(texts).unknown == sum(expected) > 30_000


def test_characters_that_a_model_drops_are_unknown_too(tmp_path):
    reference = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")]))
    reference.save(str(tmp_path / "tokenizer.json"))
    assert reference.encode("xaöb🦊").tokens == ["ab"]
    assert tokenwerk.get_tokenizer(tmp_path).count_unknown("xaöb🦊") == 3


@pytest.mark.parametrize("name", ["gpt2", "llama2/tokenizer.model"])
def test_nothing_is_unknown_where_every_byte_has_a_token(load, name):
    assert load(name).count_unknown("龘 🦊 \0 <unk>") == 0


def test_a_count_with_unknown_text_has_no_ratio_and_is_not_the_base(load):
    thai, both = "สวัสดีครับ", {"bert": load("bert"), "o200k": load("o200k_base")}
    bert, o200k = pickle.loads(pickle.dumps(compare_tokenizers(thai, both)))
    assert (bert, bert.unknown, o200k.ratio, o200k.unknown) == (("bert", 1, None), 10, 1, 0)
    assert [row.ratio for row in compare_tokenizers(thai, both, base="bert")] == [None, None]
    assert load("bert").compare_languages({"en": "Good day", "th": thai}) == [("en", 2, 1), ("th", 1, None)]
    with pytest.raises(ValueError, match="the name 'b' is not among"):
        compare_counts({"a": 1}, unknown={"b": 1})


def test_text_without_spaces_is_forecast_in_tokens_and_never_in_words(load):
    measured = load("o200k_base").measure(["人人生而自由，在尊严和权利上一律平等。"], window=1000)
    plan = measured.forecast(10, output_tokens=50)
    assert (plan.day, plan.window) == ((10 * measured.tokens, 500, None), None)
    with pytest.raises(ValueError, match="too few spaces"):
        measured.forecast(10, output_words=50)
    with pytest.raises(ValueError, match="not as both"):
        forecast(**MAILS, output_tokens=1)
