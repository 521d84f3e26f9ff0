"""No option is dropped, or left without effect, in silence."""

import pytest


def test_count_points_to_compare_for_two_tokenizers(cli):
    assert "tokenwerk compare" in cli.error("count", "-t", "gpt2", "-t", "o200k_base", "hallo")


@pytest.mark.parametrize(
    "line",
    [
        "encode Hi -tgpt2 --tokenizer=o200k_base",
        "decode 1 -t gpt2 -t o200k_base",
        "show Hi --encoding cp1252 --encoding utf-8",
        "view --open --no-open",
        "count Hi --max 0 --max 9",
        "compare a b --base a --base b",
        "truncate Hi -n 1 --max 2",
        "chunk Hi -n 9 --overlap 1 --overlap 2",
        "cost Hi --input-price 1 --input-price 2",
        "fetch gpt2 --to a --to b",
        "convert gpt2 -o a.json -o b.json",
        "train -o a.json -n 300 -n 400",
        "pack a.txt -o out --field a --column b",
    ],
)
def test_an_option_for_one_value_is_refused_twice(cli, line):
    assert "is given 2 times" in cli.error(*line.split())


def test_what_loses_nothing_may_be_repeated(cli):
    files = "-f", cli.write("a.txt", "Hi"), "-f", cli.write("b.txt", "Hi")
    assert cli("count", "-q", "-q", *files).out == "2\n"
    assert cli("truncate", "-n", 9, "--marker", "-n", "Hi").out == "Hi"


@pytest.mark.parametrize(
    ("line", "ignored"),
    [
        ("count Hi --no-generation-prompt", "--no-generation-prompt"),
        ("count Hi -q --stats", "--stats"),
        ("count Hi -q --window 0", "--window"),
        ("count Hi -q --json", "-q"),
        ("count Hi --encoding cp1252", "--encoding"),
        ("compare Hi Ho --encoding cp1252", "--encoding"),
        ("cost Hi --days 30", "--days"),
        ("cost Hi --window 0", "--window"),
        ("cost Hi --cached-price 1", "--cached-price"),
        ("cost Hi --cached-price 1 --per-day 1", "--cached-price"),
        ("cost --chat --cached-price 1", "--cached-price"),
        ("cost --chat --field body", "--field"),
        ("cost --usage --plain", "--plain"),
        ("cost --usage -t gpt2", "-t"),
        ("cost --input-tokens 1 --revision main", "--revision"),
        ("cost --input-tokens 1 --encoding cp1252", "--encoding"),
        ("train -n 300 -o a.json --model unigram --pattern cl100k", "--pattern"),
        ("train -n 300 -o a.tiktoken --eos-token </s> --frame", "could not be saved"),
        ("pack a.log -o out --field text", "a field is named"),
        ("pack a.log -o out --ray=", "--ray"),
    ],
)
def test_an_option_without_effect_is_refused(cli, line, ignored):
    cli.write("a.log", "Hi")
    prices = ["--input-price", 1, "--output-price", 1] if line.startswith("cost") else []
    assert ignored in cli.error(*line.split(), *prices)


def test_samples_without_spaces_are_not_forecast_in_words(cli):
    command = "cost", "人人生而自由，在尊严和权利上一律平等。", "--per-day", 2, "--input-price", 1, "--output-price", 1
    assert "--output-tokens" in cli.error(*command, "--output-words", 50)
    assert cli(*command, "--output-tokens", 50, "--json").json["day"]["output_tokens"] == 100
