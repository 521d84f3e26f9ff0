"""PDF files, Word files and web pages give their text, and what has none that can be read is refused."""

import io
import zipfile
import zlib

import docx
import pytest
from msoffcrypto.format.ooxml import OOXMLFile

import office
import tokenwerk
from interpreters import run_python
from office import run

PAGES = "Vertrag über Möbel\nDie Liefer-\nung kostet 120 € (netto).", "Zweite Seite"


@pytest.mark.parametrize("name", ["a.pdf", "A.PDF", "download"])
@pytest.mark.parametrize("options", [{}, {"encoding": "latin-1"}])
def test_a_pdf_gives_its_pages(read, name, options):
    found = read(name, office.pdf(PAGES[0], "", PAGES[1]), **options)
    assert (found, found.records, found.left_out) == (["\n".join(PAGES)], [None], [])


def test_a_picture_among_pages_of_text_is_listed(read):
    found = read("a.pdf", office.pdf(None, *PAGES))
    assert (found, found.left_out) == (["\n".join(PAGES)], [("page 1", "it is a picture with no text")])


def test_a_word_file_gives_its_paragraphs_and_tables_in_order(read):
    document = docx.Document()
    document.add_heading("Vertrag")
    document.add_paragraph("Erste\tZeile\nzweite Zeile")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Preise"
    table.cell(1, 0).text, table.cell(1, 1).text = "Stuhl", "120 €"
    document.add_paragraph("Ende")
    document.save(file := io.BytesIO())
    assert read("a.docx", file.getvalue()) == ["Vertrag\nErste\tZeile\nzweite Zeile\nPreise\nStuhl\t120 €\nEnde"]


def test_all_that_word_would_print_is_read_once(read):
    box = f"<w:txbxContent><w:p>{run('Kasten')}</w:p></w:txbxContent>"
    data = office.word(
        f"<w:p>{run('Frist: ')}<w:del>{run('30')}</w:del><w:ins>{run('14')}</w:ins>"
        f"<w:moveFrom>{run('x')}</w:moveFrom></w:p>",
        f"<w:sdt><w:sdtContent><w:p><w:hyperlink>{run('Feld')}</w:hyperlink></w:p></w:sdtContent></w:sdt>",
        f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>",
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:instrText>PAGE</w:instrText><w:t>1</w:t></w:r>"
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>verborgen</w:t></w:r></w:p>",
        footer="Fuß",
        footnotes="Fußnote",
        comments="Kommentar",
    )
    found = read("a.docx", data)
    assert found == ["Frist: 14\nFeld\nKasten\n1\nFußnote\nFuß"]
    assert found.left_out == [("comments", "they are no part of the text")]


PAGE = """<!doctype html><html><head><title>Titel</title><style>p { color: red }</style></head><body>
<script>var a = "<p>nein</p>";</script><!-- nein --><h1>Gr&uuml;&szlig;e</h1>
<p style="margin-left: 90px">Ein   <b>fetter</b>
Satz.</p><p hidden>nein</p><div style="DISPLAY: none"><p>nein</p></div>
<table><tr><th>Ware</th><th>Preis</th></tr><tr><td>Ein langer Name</td><td>1</td></tr></table>
<pre>if a:
    b</pre></body></html>"""


def test_a_page_is_read_as_it_stands_or_for_its_visible_text(read):
    assert read("a.html", PAGE) == [PAGE]
    visible = "Grüße\n\nEin fetter Satz.\n\nWare Preis\nEin langer Name 1\nif a:\n    b"
    assert read("a.html", PAGE, extract=True) == read("b.htm", PAGE.encode("utf-16"), extract=True) == [visible]
    assert read("c.html", "<font>" * 400 + "tief", extract=True) == ["tief"]
    assert read("c.html", "a<wbr><b></b>" * 5000 + "<p>Ende", extract=True)[0].split() == ["a" * 5000, "Ende"]
    assert read("d.html", "", extract=True) == [""]
    with pytest.raises(tokenwerk.ArgumentError, match="extract is for web pages"):
        read("a.txt", PAGE, extract=True)


@pytest.mark.parametrize(
    "page",
    [
        "<html><body><p>eins</p></body></html><html><head><title>nein</title></head><body><p>zwei</p></body></html>",
        "<html><body><p>eins</p></body></HTML>zwei",
        "<!doctype html><title>nein</title><main><h1>eins</h1><p>zwei</main>",
        "<p>eins <wbr hidden>zwei<video>nein</video>",
        "<svg><desc>nein</desc><text>eins</text><text>zwei</text></svg>",
    ],
    ids=range(5),
)
def test_a_page_gives_what_a_browser_shows_however_it_is_built(read, page):
    assert read("a.html", page, extract=True)[0].split() == ["eins", "zwei"]


def encrypted(data):
    OOXMLFile(io.BytesIO(data)).encrypt("secret", file := io.BytesIO())
    return file.getvalue()


def swollen(data):
    with zipfile.ZipFile(file := io.BytesIO(data), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("large.xml", bytes(257 << 20))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "options", "message"),
    [
        ("a.pdf", lambda: office.pdf(None, None), {}, "no text, as in a scan"),
        ("a.pdf", lambda: office.pdf("Deckblatt", None, None), {}, "2 of its pages have no text"),
        ("a.pdf", lambda: office.pdf("geheim", encrypt="secret"), {}, "encrypted"),
        ("a.pdf", lambda: office.pdf("Text")[:300], {}, "damaged"),
        ("a.pdf", lambda: b"", {}, "damaged"),
        ("a.pdf", lambda: office.pdf("Text"), {"format": "text", "encoding": "latin-1"}, "PDF, which is no plain text"),
        ("a.pdf", lambda: b"%PDF-1.4\n<<>>stream\n" + zlib.compress(bytes(257 << 20), 1), {}, "limit of 256 MiB"),
        ("a.docx", lambda: encrypted(office.workbook(a=[["x"]])), {}, "encrypted"),
        ("a.xlsx", lambda: encrypted(office.workbook(a=[["x"]])), {}, "encrypted"),
        ("a.docx", lambda: swollen(office.word("Text")), {}, "limit of 256 MiB"),
        ("a.docx", lambda: office.word("Text")[:-30], {}, "damaged"),
        ("a.docx", lambda: office.word("", image=""), {}, "pictures and no text"),
        ("a.docx", lambda: office.word("", aFChunk="Text"), {}, "embedded file"),
        ("a.docx", lambda: office.workbook(a=[["x"]]), {}, "is not a Word file"),
        ("a.xlsx", lambda: office.word("Text"), {}, "is not an Excel workbook"),
        ("a.xlsx", lambda: office.workbook(a=[*[[]] * 9999, {"XFD": 1}]), {}, "delete stray cells"),
        ("a.bin", lambda: office.word("Text"), {"format": "text", "encoding": "latin-1"}, "office file"),
        ("a.txt", lambda: rb"{\rtf1\ansi Text}", {}, "RTF is not read"),
        ("a.html", lambda: "<div>" * 100_000 + "tief", {"extract": True}, "limit of 512 levels"),
        ("a.html", lambda: "<span>a" * 100_000 + "tief", {"extract": True}, "limit of 512 levels"),
        ("a.html", lambda: "<span>a</span>" * 60_000, {"extract": True}, "limit of 50,000 elements"),
        ("a.html", lambda: "Grüße".encode("cp1252"), {"extract": True}, "not UTF-8 text"),
    ],
    ids=range(22),
)
def test_a_document_that_cannot_be_read_is_an_error_and_never_no_tokens(read, name, make, options, message):
    with pytest.raises(tokenwerk.Error, match=f"{name}: .*{message}"):
        read(name, make(), **options)


@pytest.mark.parametrize("ending", ["doc", "docm", "rtf", "odt", "xls", "ods", "pptx", "pages", "msg", "pst", "epub"])
def test_other_office_formats_are_refused_by_name_even_in_a_folder(tmp_path, ending):
    (tmp_path / f"a.{ending}").write_text("Text")
    with pytest.raises(tokenwerk.UnsupportedError, match=f".{ending} files are not read"):
        tokenwerk.read_texts(tmp_path)


def test_the_mark_of_an_open_document_is_left_out(tmp_path):
    (tmp_path / "a.docx").write_bytes(office.word("Text"))
    (tmp_path / "~$a.docx").write_bytes(bytes(162))
    texts = tokenwerk.read_texts(tmp_path)
    assert ([each.text for each in texts], len(texts.left_out)) == (["Text"], 1)


def test_without_the_extra_the_error_names_it_and_mails_and_csv_are_read(tmp_path):
    files = {"a.pdf": office.pdf("a"), "a.docx": office.word("a"), "a.xlsx": office.workbook(a=[["text"]])}
    for name, data in (files | {"a.html": b"a", "a.eml": b"Subject: a\n\n", "a.csv": b"text\na"}).items():
        (tmp_path / name).write_bytes(data)
    code = """
        import sys, tokenwerk
        sys.modules.update(dict.fromkeys(["pypdfium2", "docx", "python_calamine", "inscriptis", "lxml"]))
        for name, options in [("pdf", {}), ("docx", {}), ("xlsx", {}), ("html", {"extract": True})]:
            try:
                list(tokenwerk.read_texts(f"{sys.argv[1]}/a.{name}", **options))
            except ImportError as error:
                print('extra "documents"' in str(error))
        print(*(each.text for each in tokenwerk.read_texts([f"{sys.argv[1]}/a.eml", f"{sys.argv[1]}/a.csv"], "text")))
    """
    assert run_python(code, tmp_path).split() == ["True"] * 4 + ["a", "a"]
