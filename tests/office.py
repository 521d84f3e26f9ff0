"""Makes mails, PDF files, Word files and workbooks. All but the mails are read by other libraries."""

import io
import zipfile
from email.message import EmailMessage
from xml.sax.saxutils import escape

import openpyxl
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

_OPENXML = "http://schemas.openxmlformats.org"
_LINK = f"{_OPENXML}/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns:w="{_OPENXML}/wordprocessingml/2006/main" xmlns:mc="{_OPENXML}/markup-compatibility/2006"'


def mail(subject, body, *, photo=None, **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.com", "b@example.com", subject
    message.set_content(body, **options)
    if photo:
        message.add_attachment(photo, "image", "jpeg", filename="photo.jpg")
    return message


def pdf(*pages, **options):
    """A page is its text, or `None` for a picture."""
    canvas = Canvas(file := io.BytesIO(), **options)
    for page in pages:
        if page is None:
            canvas.drawImage(ImageReader(Image.new("L", (60, 80))), 0, 0, 590, 840)
        for number, line in enumerate((page or "").splitlines()):
            canvas.drawString(40, 800 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def word(*paragraphs, **parts):
    """A paragraph is its text, or XML. Each keyword is a further part, such as `footnotes`, with its text."""
    body = "".join(each if each.startswith("<") else f"<w:p>{run(each)}</w:p>" for each in paragraphs)
    roots = {"header": "hdr", "footer": "ftr"}
    files = {"word/document.xml": f"<w:document {_NAMESPACES}><w:body>{body}</w:body></w:document>"}
    for name, text in parts.items():
        root = roots.get(name, name)
        files[f"word/{name}.xml"] = f"<w:{root} {_NAMESPACES}><w:p>{run(text)}</w:p></w:{root}>"

    def links(**targets):
        listed = (f'<Relationship Id="{kind}" Type="{_LINK}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f'<Relationships xmlns="{_OPENXML}/package/2006/relationships">{"".join(listed)}</Relationships>'

    kinds = {"document": "document.main", **{name: name for name in parts}}
    office = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    types = (
        f'<Override PartName="/word/{name}.xml" ContentType="{office}.{kind}+xml"/>' for name, kind in kinds.items()
    )
    files["[Content_Types].xml"] = f'<Types xmlns="{_OPENXML}/package/2006/content-types">{"".join(types)}</Types>'
    files["_rels/.rels"] = links(officeDocument="word/document.xml")
    files["word/_rels/document.xml.rels"] = links(**{name: f"{name}.xml" for name in parts})
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
