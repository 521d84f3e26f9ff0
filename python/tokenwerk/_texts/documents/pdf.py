"""The text of a PDF file, through PDFium."""

from __future__ import annotations

import re
import zlib
from contextlib import closing, suppress
from threading import Lock

from ..._errors import InputError
from .source import DOCUMENT_BYTES, Source, reading, too_large

# PDFium may be used by only one thread at a time, even for different files.
_IN_USE = Lock()
_STREAM = re.compile(rb">>\s*stream\r?\n")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_STEP_BYTES = 1 << 12


def text(source: Source) -> str:
    data = source.whole()
    _check_size(data)
    with reading("a PDF file"), _IN_USE:
        pages, pictures, attachments = _pages(data)
    if not pages or len(pictures) >= len(pages):
        extent = f"{len(pictures)} of its pages have" if pages else "it has"
        raise InputError(f"{extent} no text, as in a scan. Add the text with OCR, or leave the file out")
    for number in pictures:
        source.leave_out(f"page {number}", "it is a picture with no text")
    for name in attachments:
        source.leave_out(name, "it is an attachment")
    return "\n".join(pages)


def _pages(data: bytes) -> tuple[list[str], list[int], list[str]]:
    """The text of each page that has some, the numbers of those that show something else, and the attached files."""
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise InputError("it is encrypted. Save it again, with no password") from None
        raise
    pages, pictures, size = [], [], 0
    with closing(document):
        for number in range(len(document)):
            with closing(document[number]) as page:
                # PDFium puts U+FFFE in place of a hyphen that ends a line.
                found = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "-\n")
                if found.strip():
                    pages.append(found)
                elif pypdfium2.raw.FPDFPage_CountObjects(page):
                    pictures.append(number + 1)
            if (size := size + len(found)) > DOCUMENT_BYTES:
                raise too_large("its text is")
        return (
            pages,
            pictures,
            [document.get_attachment(each).get_name() for each in range(document.count_attachments())],
        )


def _check_size(data: bytes) -> None:
    """PDFium has no limit of its own on what a compressed stream unpacks to. It never unpacks pictures for text."""
    size = position = 0
    while stream := _STREAM.search(data, position):
        is_picture = _PICTURE.search(data, max(data.rfind(b"obj", position, stream.start()), position), stream.end())
        position, unpacker = stream.end(), zlib.decompressobj()
        with suppress(zlib.error):
            while not (is_picture or unpacker.eof) and (step := data[position : position + _STEP_BYTES]):
                if (size := size + len(unpacker.decompress(step))) > DOCUMENT_BYTES:
                    raise too_large("unpacked, it is")
                position += len(step) - len(unpacker.unused_data)
