"""The text in mails, tables, web pages and office files. Each format is read through a library of its own."""

from __future__ import annotations

from collections.abc import Iterator

from ..._errors import Error
from ..formats import wrong_encoding
from .source import Record, Source

__all__ = ["Record", "Source", "records"]


def records(format: str, source: Source, field: str) -> Iterator[Record]:
    """The texts of a file. An error that ends the file is raised, and one about a single text is given."""
    from . import mail, pages, pdf, spreadsheets, tables, word

    whole = {"eml": mail.text, "html": pages.text, "pdf": pdf.text, "docx": word.text, "workbook": spreadsheets.text}
    try:
        if format == "mbox":
            yield from mail.of_mailbox(source)
        elif format == "csv":
            yield from tables.column_of_csv(source, field)
        elif format == "xlsx":
            yield from spreadsheets.column(source, field)
        else:
            yield 1, whole[format](source)
    except UnicodeError:
        fault: Error = wrong_encoding(source.encoding)
    except Error as error:
        fault = error
    else:
        return
    if format not in whole:
        raise fault.at(source.path)
    yield 1, fault.at(source.path)
