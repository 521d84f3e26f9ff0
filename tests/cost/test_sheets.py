"""Price sheets as spreadsheets save them."""

import pytest
import xlsxwriter

import office
import tokenwerk
from tokenwerk import Prices
from tokenwerk.cost import prices_of

LARGE, SMALL = Prices("2.5", 10, "1.25"), Prices("0.15", "0.6")
SHEETS = {
    "clean": "model,input,output,cached_input\nlarge,2.5,10,1.25\nsmall,0.15,0.6,\n",
    "German": "Preise 2026;;;\r\n;;;\r\nModell;Eingabe;Ausgabe;Cached Input\r\n"
    "large;2,5;10;1,25\r\n;;;\r\nsmall;0,15;0,6;\r\n",
    "three decimals": "model;input;output;cached\nlarge;2,500;10,000;1,250\nsmall;0,150;0,600;-\n",
    "quoted commas": 'Model,Input,Output,Cache read\nLarge,"2,500","10,000","1,250"\nSmall,"0,150","0,600",n/a\n',
    "signs": "model\tinput\toutput\tcached input\nlarge\t2,50 €\t10,00 €\t1,25 €\nsmall\t0,15 €\t0,60 €\t\n",
    "headings": "Provider,Model name,Input price ($/1M tokens),Output (USD per million),Cached input / MTok,As of\n"
    "Us,large,$2.50,$10.00,$1.25,2026-03-01\nThem, small ,$0.15,$0.60,,1.3.2026\nSource: our contract\n",
    "pasted": "Model\tBase Input Tokens\tCache Hits & Refreshes\tOutput Tokens\tEinheit\n"
    "large\t$2.50 / MTok\t$1.25 / MTok\t$10 / MTok\t1 Mio. Token\nsmall\t$0.15 / 1M tokens\t-\t$0.60\t\n",
    "pandas": ",model,input,output,cached_input,unit\n0,large,2.5,10.0,1.25,1000000.0\n1,small,0.15,0.6,,1M\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_gives_the_same_prices_however_it_was_saved(tmp_path, name, encoding):
    (path := tmp_path / "prices.CSV").write_bytes(SHEETS[name].encode(encoding))
    assert (prices_of("large-2026-03-01", path), prices_of("small", path)) == (LARGE, SMALL)


@pytest.mark.parametrize("text", ["[small]\ninput = 0.15\noutput = 0.6", "model\tinput\toutput\nsmall\t0,15\t0,6"])
def test_a_text_file_is_toml_or_a_table(tmp_path, text):
    (path := tmp_path / "prices.txt").write_text(text)
    assert prices_of("small", path) == SMALL


def test_a_formula_that_nothing_has_worked_out_is_no_price_of_zero(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "prices.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["model", "input", "output"], ["a", 1, "=B2*4"]]):
            sheet.write_row(number, 0, row)
    with pytest.raises(tokenwerk.InputError, match="formulas with no saved value"):
        prices_of("a", path)


def test_a_workbook_is_a_sheet_too(tmp_path):
    rows = [
        ["Prices"],
        [],
        ["Model", "Input", "Output", "Cached input"],
        ["large", 2.5, 10, 1.25],
        ["small", 0.15, 0.6],
    ]
    (path := tmp_path / "prices.xlsx").write_bytes(office.workbook(Notes=[["none"]], Prices=rows))
    assert (prices_of("large", path), prices_of("small", path)) == (LARGE, SMALL)


@pytest.mark.parametrize(
    ("top", "unit"),
    [
        ("model,input per 1K tokens,output per 1K tokens", 1000),
        ("model,input ($/1k),output ($/1k)", 1000),
        ("model,input_cost_per_token,output_cost_per_token", 1),
        ("Preise je 1.000 Tokens\nmodel,input,output", 1000),
        ("Prices per thousand tokens as of 3/10/2026\nmodel,input,output", 1000),
        ("Prix pour 1\u202f000 jetons\nModèle,Entrée,Sortie", 1000),
        ("Preise je Tausend Token\nmodel,input,output", 1000),
        ("Unit,1000\n\nmodel,input,output", 1000),
        ("Prices for 1K tokens\nmodel,input,output", 1000),
        ("Prices as of 3/1/2026\nmodel,input,output", 10**6),
    ],
)
def test_a_unit_in_a_heading_or_a_title_is_heeded(tmp_path, top, unit):
    (path := tmp_path / "prices.csv").write_text(f"{top}\na,1,2\n", encoding="utf-8")
    assert prices_of("a", path) == Prices(1, 2, unit=unit)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model,input,output\na,"1,250",2', "row 2: .*ambiguous"),
        ("model;input;output\na;1.250;0,5", "row 2: .*ambiguous"),
        ("model,input,output\na,2,50,10", "row 2: the row has 4 cells"),
        ("model,input,output,cahced\na,1,2,0.5", "the column 'cahced' is unknown"),
        ("model,input,output\na,1,2\na,3,4", "row 3: .*'a' twice"),
        ("model,input,output\na,$1,$2\nb,1 €,2 €", "EUR and USD"),
        ("model,input,output,currency\na,1,2,USD\nb,1,2,EUR", "EUR and USD"),
        ("model,input per 1k,output per 1M\na,1,2", "use one unit"),
        ("model,input,output\na,1,", "the output price is missing for 'a'"),
        ("model,input,output\na,ask,2", "cannot be read"),
        ("model,input,output\na,-1,2", "cannot be read"),
        ("model,input,output\n", "no prices"),
        ("model,input,output\na,1,2\nAll prices per 1K tokens,,", "row 3: .*another unit"),
        ("model,input,output,notes\na,1,2,per 1K tokens", "row 2: .*another unit"),
        ("Prices per 1B tokens\nmodel,input,output\na,1,2", "not understood"),
        ("Prices in cents per 1M tokens\nmodel,input,output\na,1,2", "not understood"),
        ("model,input,output\nBatch,,\na,1,2", "names a tier"),
        ("model,input,output,tier\na,1,2,Batch", "no prices for 'a'"),
        ("model;input;output\na;¥375;¥1,500", "ambiguous"),
        ("model,input,output,cahced\na,1,2,$1.25 / MTok", "the column 'cahced' is unknown"),
        ("model,input,output\na,1,2\nA,3,4", "twice"),
        ("model,price\na,1", "no header with input and output"),
        ("model,input,output\nab,1,2\nb,1,2", "no prices for 'a'"),
    ],
    ids=range(23),
)
def test_a_sheet_that_could_be_misread_is_an_error(tmp_path, text, message):
    (path := tmp_path / "prices.csv").write_text(text, encoding="utf-8")
    with pytest.raises(tokenwerk.InputError, match=f"prices.csv.*{message}"):
        prices_of("a", path)


def test_a_snapshot_has_its_own_row_or_else_its_familys():
    prices = {"gpt-4o": LARGE, "gpt-4o-2024-05-13": SMALL, "claude-opus-4": SMALL, "gpt-4": SMALL}
    for name in "gpt-4o-2024-05-13", "claude-opus-4-20250514", "claude-opus-4@20250514", "azure/gpt-4-0613":
        assert prices_of(name, prices) == SMALL
    assert prices_of("gpt-4o-2024-08-06", prices) == LARGE
    for name in "gpt-4o-mini", "gpt-4o-mini-2024-07-18", "claude-opus-4-5", "gpt-4-32k":
        with pytest.raises(tokenwerk.InputError, match="no prices for"):
            prices_of(name, prices)
