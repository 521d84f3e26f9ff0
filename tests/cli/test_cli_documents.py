"""Every command takes documents, and `cost` and `report` price them."""

import csv
import json
from decimal import Decimal

import pytest

import office
import tokenwerk

TEXT = "Die Lieferung über zwölf Stühle fehlt."
FILES = {
    "a.eml": (bytes(office.mail("", TEXT, cte="base64", photo=bytes(9000))), [], TEXT + "\n"),
    "a.mbox": (b"From a\n" + bytes(office.mail("", TEXT)), [], TEXT + "\n"),
    "a.pdf": (office.pdf(TEXT), [], TEXT),
    "a.docx": (office.word(TEXT), [], TEXT),
    "a.xlsx": (office.workbook(a=[["Nr", "Text"], [1, TEXT]]), ["--field", "text"], TEXT),
    "a.csv": (f"Titel\n\nNr;Text\n1;{TEXT}\n".encode(), ["--field", "text"], TEXT),
    "a.html": (f"<script>a</script><p>{TEXT}</p>".encode(), ["--extract"], TEXT),
}
SHEET = """model;input;output;cached input;window
gpt-4o;2,50;10;1,25;128k
gpt-4o-mini;0,15;0,60;;
gpt-4;30;60;;8k
claude;3;15;;
"""
TICKETS = "id,text\n" + "".join(f"{number},Where is parcel {number}?\n" for number in range(100, 600))


@pytest.mark.parametrize("name", FILES)
def test_every_command_reads_the_text(cli, reference, name):
    data, options, text = FILES[name]
    given, ids = ["-f", cli.write(name, data), *options], reference(text)
    assert cli("count", *given, "--json").json["tokens"] == len(ids)
    assert cli("report", *given, "--json").json["rows"][0]["tokens"] == len(ids)
    assert cli("cost", *given, "--input-price", 1, "--json").json["input_tokens"] == len(ids)
    assert cli("encode", *given).out.split() == list(map(str, ids))
    assert cli("chunk", *given, "--max", 99).json["text"] == text
    cli("pack", *given, "-o", "packed")
    packed = tokenwerk.corpus.read(cli.folder / "packed")
    assert [each.tolist() for each in packed] == [ids]
    assert packed.source(0).record == {"a.csv": 4, "a.xlsx": 2}.get(name, 1)
    cli("train", *given, "--merges", 9, "-o", "own.json")
    assert tokenwerk.get_tokenizer(cli.folder / "own.json").encode(text) == tokenwerk.train([text], merges=9).encode(
        text
    )
    if "--field" not in options and name != "a.mbox":
        assert cli("truncate", *given, "--max", 99).out == text


@pytest.mark.parametrize("name", ["a.pdf", "a.csv", "a.html", "a.eml", "a.mbox"])
def test_a_pipe_can_hold_a_document(cli, reference, name):
    data, options, text = FILES[name]
    assert cli("count", "-q", *options, stdin=data.removeprefix(b"Titel")).out == f"{len(reference(text))}\n"


def test_an_attachment_is_listed_and_a_long_word_file_is_over_the_limit(cli):
    cli.write("in/a.eml", FILES["a.eml"][0])
    cli.write("in/b.docx", office.word(TEXT * 50))
    result = cli("count", "-f", "in", "--max-each", 100, "--json", status=1)
    assert [each["file"] for each in result.json["over_max_each"]] == ["in/b.docx"]
    assert result.json["left_out"] == [{"file": "in/a.eml/photo.jpg", "reason": "it is an attachment"}]
    assert "note: left out in/a.eml/photo.jpg: it is an attachment." in result.err


def test_a_table_is_a_sample_for_each_row_or_is_refused(cli, reference):
    cli.write("t.csv", TICKETS)
    cli.write("t.json", list(csv.DictReader(TICKETS.splitlines())))
    forecast = "cost", "--per-day", 1000, "--input-price", 1
    for name in "t.csv", "t.json":
        for command in forecast, ["report"], ["count", "--stats"]:
            assert "columns are 'id', 'text'; name the one that holds the texts with --field" in cli.error(
                *command, "-f", name
            )
        result = cli(*forecast, "-f", name, "--field", "text", "--json").json
        assert (result["samples"], result["day"]["input_tokens"]) == (
            500,
            1000 * len(reference("Where is parcel 100?")),
        )
    records = json.loads((cli.folder / "t.json").read_text())
    for piped in TICKETS, json.dumps(records), "\n".join(map(json.dumps, records)):
        assert "columns are 'id', 'text'" in cli.error(*forecast, stdin=piped)
        assert cli(*forecast, "--field", "text", "--json", stdin=piped).json["samples"] == 500
    for listed in {"tickets": records}, ["a", "b"]:
        assert "holds a list" in cli.error(*forecast, "-f", cli.write("l.json", listed))
    prose = "Dear Sir,\n\nwhere is my parcel? It left on Monday, I am told.\nPlease look for it.\n\nThanks,\nBob\n"
    assert cli("count", "--stats", "--json", stdin=prose).json["tokens"] == len(reference(prose))
    assert cli("count", "-q", "-f", "t.csv").out == f"{len(reference(TICKETS))}\n"
    assert cli("count", "--stats", "--plain", "--json", "-f", "t.csv").json["texts"] == 1


def test_a_forecast_prices_a_cached_instruction_and_says_what_is_left_of_the_window(cli):
    command = "cost", " und" * 100, "--per-day", 1000, "--instruction-tokens", 20_000, "--output-tokens", 8000, "--json"
    result = cli(*command, "--input-price", 2, "--output-price", 0, "--cached-price", "0,25", "--window", 32_000).json
    assert Decimal(result["day"]["cost"]) == Decimal("5.2")
    assert (result["window"]["tokens"], result["room"]) == (32_000, {"tokens": 4000, "words": 4000, "pages": 13})


def test_a_model_is_counted_with_its_own_tokenizer_or_called_an_estimate(cli, reference):
    text, sheet = "सभी मनुष्य स्वतंत्र हैं", ("--prices", cli.write("p.csv", SHEET), "--json")
    for options, encoding, is_estimate in [
        (["--model", "gpt-4"], "cl100k_base", False),
        (["-t", "gpt-4"], "cl100k_base", False),
        (["--model", "gpt-4", "-t", "gpt2"], "gpt2", True),
        (["--model", "claude"], "o200k_base", True),
    ]:
        result = cli("cost", text, *sheet, *options).json
        assert (result["input_tokens"], result["estimate"]) == (len(reference(text, encoding)), is_estimate)


def test_a_log_has_a_row_for_each_model(cli):
    usage = {"prompt_tokens": 1_000_000.0, "completion_tokens": 0}
    log = "\n".join(map(json.dumps, [{"model": "gpt-4o-2024-08-06", "usage": usage}, usage]))
    command = "cost", "--usage", "--prices", cli.write("p.csv", SHEET)
    result = cli(*command, "--model", "gpt-4o-mini", "--json", stdin=log).json
    assert [(row["priced_as"], Decimal(row["cost"])) for row in result["rows"]] == [
        ("gpt-4o", 2.5),
        ("gpt-4o-mini", Decimal("0.15")),
    ]
    assert Decimal(result["cost"]) == Decimal("2.65")
    assert "line 2: p.csv: name the --model" in cli.error(*command, stdin=log)
    assert "genai-prices" in cli("cost", "--usage", "--prices", "list", "--model", "gpt-4o", stdin=log).out


def test_a_report_takes_its_models_and_windows_from_the_sheet(cli):
    command = "report", cli.write("t.csv", TICKETS), "--field", "text", "--prices", cli.write("p.csv", SHEET), "--json"
    assert [
        (row["name"], row["tokenizer"], row["window"], row["is_estimate"]) for row in cli(*command).json["rows"]
    ] == [
        ("gpt-4o", "o200k_base", 128_000, False),
        ("gpt-4o-mini", "o200k_base", None, False),
        ("gpt-4", "cl100k_base", 8000, False),
        ("claude", "o200k_base", None, True),
    ]
    paired = cli(*command, "--model", "claude", "-t", "gpt2", "--model", "gpt-4", "-t", "gpt-4").json["rows"]
    assert [(row["name"], row["tokenizer"]) for row in paired] == [("claude", "gpt2"), ("gpt-4", "cl100k_base")]


def test_an_instruction_is_counted_as_it_stands(cli, reference):
    text = '{"text": "Grüße", "rules": "a long list"}'
    options = "--instruction", cli.write("i.json", text.encode("cp1252")), "--encoding", "cp1252", "--json"
    assert cli("report", cli.write("a.txt", "a"), *options).json["rows"][0]["instruction_tokens"] == len(
        reference(text)
    )


def test_a_report_replaces_only_a_report_and_does_not_read_its_own_files(cli):
    cli.write("in/t.csv", TICKETS)
    command = "report", "in", "--field", "text", "--json", "--window", 5
    assert "exists, and is no report" in cli.error(*command, "--csv", "in/t.csv")
    for _ in range(2):
        result = cli(*command, "--csv", "in/r.csv", "--html", "in/r.html").json
        assert result["documents"] == result["rows"][0]["over_window"] == len(result["rows"][0]["too_long"]) == 500
    assert len((cli.folder / "in/r.csv").read_text().splitlines()) == 501
    table = cli("report", "in/t.csv", "--field", "text", "--window", 5).out
    assert "in/t.csv, row 2 " in table and "and 480 more" in table


def test_a_report_that_goes_past_a_bad_file_says_so_on_its_page(cli):
    cli.write("in/a.txt", TEXT)
    cli.write("in/scan.pdf", office.pdf(None))
    assert "as in a scan" in cli.error("report", "in", "--html", "r.html")
    assert not (cli.folder / "r.html").exists()
    assert cli("report", "in", "--html", "r.html", "--keep-going", "--json", status=2).json["documents"] == 1
    page = (cli.folder / "r.html").read_text()
    assert "in/scan.pdf" in page and "as in a scan" in page and "not counted: 1" in page


def test_a_report_does_not_quote_a_table_that_has_no_header(cli):
    cli.write("in/a.csv", TICKETS)
    cli.write("in/b.csv", "1,my password,open\n")
    result = cli("report", "in", "--field", "text", "--html", "r.html", "--keep-going", "--json", status=2)
    assert [error["file"] for error in result.json["errors"]] == ["in/b.csv"]
    assert "password" not in result.out + (cli.folder / "r.html").read_text()


def test_a_terminal_gets_a_progress_bar_and_no_control_characters(cli):
    shown = cli.on_terminal("report", cli.write("a\x1b]0;b\x07.txt", TEXT), "--window", 2)
    assert "━" in shown and "\x07" not in shown and r"a\x1b]0;b\x07.txt" in shown
