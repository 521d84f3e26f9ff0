"""CSV, TSV and workbooks, as people save them."""

import csv
import gzip
import io
import json
from contextlib import nullcontext
from datetime import date

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import office
import tokenwerk

TEXTS = ["Wo ist mein Paket, bitte?", 'Er sagte "nein"; zweimal\nund ging', " Größe\t42 | 43 ", "=1+1", "007"]
ROWS = [["Nr", "Text", "Status"], *([str(number), text, "offen"] for number, text in enumerate(TEXTS))]
LAYOUTS = {
    "clean": ROWS,
    "title": [["Tickets, März"], ["Stand", "1.3."], [], *ROWS],
    "title that is the name": [["Text", "", ""], *ROWS],
    "wide title": [["a", "b", "c", "d"], [], *ROWS],
    "empty rows": [[], ["", "", ""], *ROWS[:3], [], ["", "", ""], *ROWS[3:], [], []],
    "empty columns": [["", *row, "", ""] for row in ROWS],
    "joined": [*ROWS[:3], ROWS[0], *ROWS[3:]],
    "one column": [row[1:2] for row in ROWS],
    "grouped": [["Ticket", "", "Stand"], *ROWS],
    "footer": [*ROWS, [], ["Summe: 5"]],
    "spaced name": [["Nr", " TEXT ", "Status"], *ROWS[1:]],
}


def as_csv(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_gives_the_same_texts_however_it_was_saved(read, layout):
    for delimiter in ",;\t|":
        for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_ALL:
            text = as_csv(LAYOUTS[layout], delimiter=delimiter, quoting=quoting)
            for data in text, text.encode("utf-8-sig"), text.encode("utf-16"), f"sep={delimiter}\r\n{text}":
                assert read("a.csv", data, field="text") == TEXTS
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(LAYOUTS[layout]):
            sheet.write_row(number + 2, 1, row)
    assert read("a.xlsx", file.getvalue(), field="text") == TEXTS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(',;\t|"\r\n aä', max_size=8), min_size=1, max_size=8), st.sampled_from(",;\t|"), st.booleans())
def test_whatever_csv_writes_is_read_back(read, texts, delimiter, is_first):
    rows = [["text", "id"], *([text, number] for number, text in enumerate(texts))]
    found = read("a.csv", as_csv([row if is_first else row[::-1] for row in rows], delimiter=delimiter), field="text")
    assert (found, found.records) == (texts, list(range(2, len(texts) + 2)))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("has_ids", [False, True])
def test_a_text_that_holds_the_columns_name_is_no_header(read, delimiter, has_ids):
    texts = ["Text, ob Sie liefern", "first", "We take audio, text, and video", "| a | text | b |", "Yes, fine, thanks"]
    rows = [[number, text][not has_ids :] for number, text in enumerate(["Text", *texts])]
    assert read("a.csv", as_csv(rows, delimiter=delimiter), field="text") == texts


def test_tsv_needs_no_quoting(read):
    texts = ['"Hello," he said', '"Open', "and never closed", 'a 5" nail', "last"]
    data = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    found = read("a.tsv", data, field="text")
    assert (found, found.records) == (texts, [2, 3, 4, 5, 6])


def test_many_cells_that_share_a_long_text_are_refused_before_they_are_copied(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["text", *["a" * 32_000] * 9000])
    with pytest.raises(tokenwerk.LimitError, match="its text is over"):
        read("a.xlsx", file.getvalue(), field="text")


def test_other_names_and_spellings(read):
    text = as_csv(ROWS, delimiter="\t")
    assert read("a.txt", text.encode("utf-16"), field="text") == TEXTS
    assert read("a.tsv.gz", gzip.compress(text.encode()), field="text") == TEXTS
    assert read("a.csv", text.encode("cp1252"), field="text", encoding="cp1252") == TEXTS
    assert (
        read("a.csv", 'id, text\n1, "a, b"\n', field="text")
        == read("b.csv", '"id", "text"\r1, "a, b"', field="text")
        == ["a, b"]
    )
    assert read("a.csv", "# exported, text, only\nid,text\n1,a\n", field="text") == ["a"]
    assert read("a.csv", "id;text\n1;a;\n2;b;\n", field="text") == ["a", "b"]
    assert read("a.csv", "Text,text\na,b\n", field="text") == ["b"]
    assert read("a.csv", f"text\n{'a' * 200_000}\n", field="text") == ["a" * 200_000]
    assert read("a.csv", text) == [text]


@pytest.mark.parametrize(
    ("data", "field", "message"),
    [
        (
            as_csv([["Tickets"], *ROWS], delimiter=";"),
            "body",
            "no column 'body'. Its columns are 'Nr', 'Text', 'Status'",
        ),
        (as_csv(ROWS), "offen", "no column 'offen'"),
        ("id,type,body\r\r\n1,text,hello\r\r\n2,image,x\r\r\n", "text", "no column 'text'"),
        ("id,text,note\n1,a,\n2,Hallo, Welt,\n", "text", "row 3: the row has 4 cells"),
        ("text,TEXT\na,b", "Text", "2 columns named 'Text'"),
        ("id,text\n1,a\n2,Hallo, Welt\n", "text", "row 3: the row has 3 cells, and the header 2"),
        ("id,text\n1,Hallo\nWelt\n", "text", "row 3: the row has 1 cell"),
        ('id,text\n1,"Hallo\n2,Welt\n', "text", "row 2: this is not valid CSV"),
        ("text\nGrüße".encode("cp1252"), "text", "not UTF-8 text. Name its encoding"),
    ],
    ids=range(9),
)
def test_a_table_that_could_be_misread_is_an_error(read, data, field, message):
    with pytest.raises(tokenwerk.InputError, match=message):
        read("a.csv", data, field=field)


def test_a_workbook_gives_every_visible_sheet_that_has_the_column(read):
    data = office.workbook(
        Info=[["Erstellt", "heute"]],
        März=[["Titel"], ["Nr", "Text"], [1, "eins"], [2, None], [3, 42]],
        Leer=[],
        Alt=[["Text"], ["nein"]],
        April=[["Text"], [date(2026, 4, 1)], [0.1 + 0.2], [True]],
        hidden=["Alt"],
    )
    found = read("a.xlsx", data, field="text")
    assert (found, found.records) == (["eins", "", "42", "2026-04-01", "0.3", "TRUE"], [3, 4, 5, 7, 8, 9])
    assert found.left_out == [("Alt", "the sheet is hidden"), ("Info", "the sheet has no column 'text'")]
    assert read("a.xlsx", data) == ["Erstellt\theute\nTitel\nNr\tText\n1\teins\n2\n3\t42\nText\n2026-04-01\n0.3\nTRUE"]
    with pytest.raises(tokenwerk.InputError, match=r"no column 'body'. Its columns are"):
        read("a.xlsx", data, field="body")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", as_csv([["Titel"], *ROWS], delimiter=";").encode()),
        ("a.xlsx", office.workbook(a=[["Titel"], *ROWS])),
        ("a.json", json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], indent=1).encode()),
    ],
    ids=["csv", "xlsx", "json"],
)
def test_a_table_is_not_measured_as_one_text(load, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    for measure in load("gpt2").measure, lambda texts: tokenwerk.report(texts, "gpt2"):
        with pytest.raises(tokenwerk.ArgumentError, match=r"Its columns are 'Nr', 'Text', 'Status'; .* field="):
            measure(tokenwerk.read_texts(tmp_path))
    assert load("gpt2").measure(tokenwerk.read_texts(tmp_path, "Text")).texts == len(TEXTS)


def test_a_formula_with_no_saved_value_is_listed(read):
    found = read("a.xlsx", office.workbook(a=[["Nr", "Text"], [1, '=A2&"x"']]), field="text")
    assert (found, found.left_out) == ([""], [("formulas", "no value is saved for 1, which Excel would work out")])


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("Tickets, March\n\nNr;Text\n1;Where is my parcel?\n;\n2;Thanks, it came\n", True),
        ("id,What went wrong?\n1,late\n2,broken\n", True),
        ("id,text\n" + ('1,"' + "A long line, really.\n" * 200 + '"\n') * 5, True),
        ("Well, no.\nYes, now.\nOh, fine.\nSo, go.\n", False),
        ("a = 1;\nb = 2;\nc = 3;\nd = 4;\n", False),
    ],
    ids=range(5),
)
def test_the_only_input_is_known_for_a_table_by_its_rows(load, tmp_path, text, is_table):
    (path := tmp_path / "export").write_text(text)
    with pytest.raises(tokenwerk.ArgumentError, match="it is a table") if is_table else nullcontext():
        assert load("gpt2").measure(tokenwerk.read_texts(path)).texts == 1
