"""Numbers as people type them."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenwerk._numbers import read_decimal, read_share, read_whole


@given(st.integers(0, 10**15), st.sampled_from(["", ",", ".", " ", "'", "’", "_", "\u00a0", "\u202f", "\u2009"]))
def test_thousands_may_be_separated_in_any_usual_way(number, separator):
    assert read_whole("it", f"{number:,}".replace(",", separator)) == number


@pytest.mark.parametrize(
    "typed",
    [
        *["128k", " 128 K ", "+128000", "1,28,000", "１２８，０００", "١٢٨٬٠٠٠"],
        *["0.128M", "0,128m", "1.28e5", "128000.0", "128.000,00"],
    ],
)
def test_other_spellings_of_a_whole_number(typed):
    assert read_whole("it", typed) == 128_000


@pytest.mark.parametrize(
    "typed",
    [
        *["", "k", "1.5", "12,34", "0.500", "1,000.500", "1,000 000", "1.2345k", "1 2", "-1", "1kk", "1e3k", "8kb"],
        *["nan", "1e999999999", "9" * 5000, "1²", "10⁶"],
    ],
    ids=lambda typed: typed[:12],
)
def test_what_is_not_a_whole_number_is_refused(typed):
    with pytest.raises(ValueError, match=r"--max .* whole numbers"):
        read_whole("--max", typed)


@pytest.mark.parametrize(
    ("typed", "value"),
    {
        " 2,5 ": "2.5",
        "0,075": "0.075",
        "1,2500": "1.25",
        ".5": "0.5",
        "1.250": "1.25",
        "1,250.50": "1250.5",
        "1.250,50": "1250.5",
        "1.250.000": "1250000",
        "1e-3": "0.001",
    }.items(),
)
def test_prices_are_read_as_they_are_meant(typed, value):
    assert read_decimal("the price", typed) == Decimal(value)


@pytest.mark.parametrize("typed", ["1,2,3", "$2", "2.5M", "-1", "nan", "", "1e99", "1e99999"])
def test_other_prices_are_refused(typed):
    with pytest.raises(ValueError, match="the price"):
        read_decimal("the price", typed)


@pytest.mark.parametrize(
    ("read", "typed", "readings"),
    [
        (read_whole, "1.500k", "1500 or 1500000"),
        (read_whole, "8000.000", "8000 or 8000000"),
        (read_decimal, "12,500", "12.5 or 12500"),
        (read_share, "20", "20% or 2000%"),
    ],
)
def test_what_is_ambiguous_is_refused_with_both_readings(read, typed, readings):
    with pytest.raises(ValueError, match=readings):
        read("it", typed)


@pytest.mark.parametrize("command", ["count", "truncate", "chunk", "cost", "train", "pack", "view"])
def test_every_option_for_a_whole_number_uses_the_parser(cli, command):
    options = re.findall(r"(--[a-z-]+) N\b", cli(command, "--help").out.partition("\n")[2])
    assert options
    for option in options:
        assert "1500 or 1500000" in cli.error(command, option, "1.500k")


def test_thousands_reach_the_result(cli):
    text = " und" * 9000
    assert cli("truncate", "--max", "8.000", "--json", stdin=text).json["tokens"] == 8000
    assert not cli("count", "--max", "9k", "--json", stdin=text).json["over_limit"]
    options = "--per-day", "10.000", "--window", "32.000", "--input-price", "1.250", "--surcharge", "0,1", "--json"
    result = cli("cost", " und", *options).json
    assert (result["day"]["input_tokens"], result["window"]["tokens"]) == (11_000, 32_000)
    assert Decimal(result["day"]["cost"]) == Decimal("0.01375")


def test_a_share_of_characters_may_be_a_percentage(cli):
    for number, share in enumerate(["0.9", "90%", "0,9", "1"]):
        options = "--model", "sentencepiece-bpe", "--merges", 1, "--character-coverage", share, "-o", f"{number}.json"
        cli("train", *options, stdin="aa " * 50 + "b")
    point, percentage, comma, everything = ((cli.folder / f"{number}.json").read_bytes() for number in range(4))
    assert point == percentage == comma != everything


def test_a_number_out_of_range_is_named_as_it_was_read(cli):
    assert "not 256,000,000" in cli.error("pack", "a.txt", "-o", "out", "--shard-mib", "256M")
    assert "must be 1 or more" in cli.error("chunk", "--max", 0, "Hi")
