"""`truncate`, `chunk` and `cost`."""

import gzip
import json
import re
from decimal import Decimal

import pytest

from tokenwerk.cost import money

PRICES = "--input-price", "2.50", "--output-price", "10"
SHEET = "[small]\ninput = 1\noutput = 2\n\n[large]\ninput = 2.50\noutput = 10\ncached_input = 0.25\n"
CONVERSATION = [
    {"role": "user", "content": "What is a token?"},
    {"role": "assistant", "content": "A piece of text."},
    {"role": "user", "content": "Thanks!"},
]


def test_truncate_prints_the_kept_text_and_nothing_more(cli):
    result = cli("truncate", "--max", 2, "one two three four")
    assert (result.out, result.err) == ("one two", "kept 2 tokens, removed 11 characters (o200k_base)\n")
    assert cli("truncate", "--max", 2, "--keep", "END", "--json", "one two three four").json == {
        "tokenizer": "o200k_base",
        "text": " three four",
        "tokens": 2,
        "removed": [0, 7],
    }


def test_truncate_counts_its_marker(cli, reference):
    kept = cli("truncate", "--max", 9, "--keep", "both", "--marker", " [cut] ", stdin="one " + "word " * 50 + "end").out
    assert re.fullmatch(r"one.* \[cut\] .*end", kept) and len(reference(kept)) <= 9


def test_chunks_fit_and_cover_each_text(cli, reference):
    text = "Erster Satz über 🦊.\r\n\r\nThe second paragraph is longer than the first one is. " * 3
    files = cli.write("a.txt", text), cli.write("b.jsonl", '\n{"text": "Hi"}\n')
    *chunks, last = map(json.loads, cli("chunk", "--max", 12, "-f", *files).out.splitlines())
    assert "".join(chunk["text"] for chunk in chunks) == text
    assert [chunk["index"] for chunk in chunks] == list(range(len(chunks)))
    for chunk in chunks:
        assert chunk["text"] == text[chunk["start"] : chunk["end"]]
        assert chunk["tokens"] == len(reference(chunk["text"])) <= 12
    origin = {"tokenizer": "o200k_base", "file": "b.jsonl", "line": 2, "index": 0}
    assert last == {**origin, "text": "Hi", "start": 0, "end": 2, "tokens": 1}


def test_chunks_overlap_on_request(cli):
    lines = cli("chunk", "-t", "cl100k_base", "--max", 4, "--overlap", 2, "red fox red fox red fox").out.splitlines()
    assert [json.loads(line)["start"] for line in lines] == [0, 7]


PAGE = "# Refunds\n\nRefunds take five working days.\n\n# Shipping\n\nWe ship within two days, by post or by courier.\n"
PROGRAM = "def a():\n    return 1\n\ndef b():\n    x = 2\n\n    return x + x + x + x\n"


def printed(cli, *arguments, **settings):
    return [json.loads(line) for line in cli("chunk", "--max", 20, *arguments, **settings).out.splitlines()]


@pytest.mark.parametrize("name", ["page.md", "PAGE.Markdown", "page.md.gz"])
def test_a_markdown_file_is_known_by_its_ending_and_has_headings(cli, name):
    path = cli.write(name, gzip.compress(PAGE.encode()) if name.endswith(".gz") else PAGE)
    assert [chunk["headings"] for chunk in printed(cli, "-f", path)] == [["Refunds"], ["Shipping"]]


def test_each_file_gets_its_own_format_unless_one_is_named(cli):
    files = cli.write("a.py", PROGRAM), cli.write("b.txt", PROGRAM)
    for options, expected in [((), ["def b", "    r"]), (("--format", "code"), ["def b"] * 2)]:
        assert [chunk["text"][:5] for chunk in printed(cli, *options, "-f", *files) if chunk["index"]] == expected
    assert "headings" not in printed(cli, "--format", "text", "-f", cli.write("page.md", PAGE))[0]


def test_records_and_pipes_are_text_unless_a_format_is_named(cli):
    records = "--field", "text", "-f", cli.write("records.md", json.dumps({"text": PAGE}) + "\n")
    for arguments, settings in [(records, {}), ((), {"stdin": PAGE})]:
        assert "headings" not in printed(cli, *arguments, **settings)[0]
        assert printed(cli, "--format", "markdown", *arguments, **settings)[1]["headings"] == ["Shipping"]


def test_a_prefix_is_counted_and_not_printed(cli, reference):
    chunks = printed(cli, "--prefix", "passage: ", stdin="word " * 50)
    assert "".join(chunk["text"] for chunk in chunks) == "word " * 50
    assert all(chunk["tokens"] == len(reference("passage: " + chunk["text"])) <= 20 for chunk in chunks)
    assert "--prefix alone needs" in cli.error("chunk", "--max", 2, "--prefix", "a b c", "word")


def test_advice_on_reading_a_file_does_not_name_the_format_of_chunks(cli):
    assert "--plain" in cli.error("chunk", "--max", 20, "-f", cli.write("nuls.txt", "a\0b\0c\0"))


def test_a_chunk_too_small_for_a_character_names_the_file(cli):
    assert "fox.txt: " in cli.error("chunk", "-t", "cl100k_base", "--max", 2, "-f", cli.write("fox.txt", "🦊"))


def test_cost_prices_one_call(cli):
    assert [line.split() for line in cli("cost", " und" * 1000, "--output-tokens", 500, *PRICES).out.splitlines()] == [
        ["1", "call", "(o200k_base)"],
        ["tokens", "cost"],
        ["input", "1,000", "0.0025"],
        ["output", "500", "0.005"],
        ["total", "1,500", "0.0075"],
    ]


def test_cost_reads_a_sheet_and_charges_cached_tokens_once(cli):
    sheet = "--prices", cli.write("prices.toml", SHEET), "--model", "large"
    result = cli("cost", "--input-tokens", 1_000_000, "--cached-tokens", 400_000, *sheet, "--json").json
    assert Decimal(result["cost"]) == Decimal("1.60")


def test_a_decimal_comma_works_and_a_doubtful_one_is_named(cli):
    assert Decimal(cli("cost", "--input-tokens", 10**6, "--input-price", "2,50", "--json").json["cost"]) == 2.5
    assert 'comma in --input-price "1,250"' in cli.error("cost", "--input-tokens", 1, "--input-price", "1,250")


@pytest.mark.parametrize(
    ("cost", "shown"),
    [("0", "0.00"), ("1234.565", "1,234.57"), ("0.000012345", "0.00001235"), ("0.99999", "1.00")],
)
def test_costs_are_rounded_for_reading(cost, shown):
    assert money.rounded(Decimal(cost)) == shown


def test_a_conversation_sends_its_history_with_every_turn(cli, load):
    tokenizer = load("o200k_base")
    first, second = tokenizer.count_chat(CONVERSATION[:1]), tokenizer.count_chat(CONVERSATION)
    (answered,) = tokenizer.conversation_usage(CONVERSATION[:2])
    command = "cost", "--chat", "-f", cli.write("chat.json", CONVERSATION), "--output-tokens", 100, *PRICES
    result = cli(*command, "--json").json
    assert (result["calls"], result["estimate"], result["input_tokens"]) == (2, True, first + second)
    assert Decimal(result["cost"]) * 10**6 == (first + second) * Decimal("2.5") + (answered.output_tokens + 100) * 10
    cached = cli(*command, "--cache-history").out
    assert "2 calls (o200k_base, estimate)" in cached and re.search(rf"cached input +{first} ", cached)


def test_a_lone_greeting_costs_nothing(cli):
    result = cli("cost", "--chat", *PRICES, "--json", stdin='[{"role": "assistant", "content": "Hello!"}]').json
    assert (result["calls"], Decimal(result["cost"])) == (0, 0)


def test_usage_records_of_both_providers_are_priced(cli):
    records = [
        {"usage": {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 400}}},
        {"input_tokens": 600, "output_tokens": 10, "cache_read_input_tokens": 400},
    ]
    lines = "\r\n".join(map(json.dumps, records))
    result = cli("cost", "--usage", *PRICES, "--cached-price", "0.25", "--json", stdin=lines).json
    assert (result["input_tokens"], result["cached_tokens"], Decimal(result["cost"])) == (2000, 800, Decimal("0.0034"))


def test_a_forecast_scales_the_samples_to_a_day_and_a_month(cli):
    # 200 words of 340 tokens: " und" is one token, and " Pakete" is two.
    mail = cli.write("mail.txt", " und" * 60 + " Pakete" * 140)
    command = "cost", "-f", mail, "--per-day", 1000, "--output-words", 50, "--instruction-tokens", 100, *PRICES
    result = cli(*command, "--window", 32_000, "--json").json
    assert (result["request"]["input_tokens"], result["request"]["output_tokens"]) == (440, 85)
    assert (Decimal(result["day"]["cost"]), Decimal(result["month"]["cost"])) == (Decimal("1.95"), Decimal("58.50"))
    assert result["window"] == {"tokens": 32_000, "words": 18_823, "pages": 63}
    table = cli(*command, "--days", 20, "--surcharge", "10%").out
    assert "1.70 tokens a word (o200k_base)" in table and re.search(r"20 days +9,680,000 +1,870,000 +42\.90", table)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["Hi"], "No prices are built in. Give --input-price"),
        (["Hi", "--input-price", 1, "--output-tokens", 5], "--output-price"),
        (["Hi", *PRICES, "--days", 20], "Add --per-day"),
        (["Hi", *PRICES, "--per-day", 1, "--surcharge", 20], "such as 20%"),
        (["Hi", "--prices", "none.toml"], "none.toml: No such file"),
    ],
)
def test_cost_refuses_what_would_give_a_wrong_sum(cli, arguments, expected):
    assert expected in cli.error("cost", *arguments)
