"""The text of a Word file, through python-docx.

Its own lists of paragraphs and runs pass over tracked insertions, content controls and text boxes, in which much of a
contract can stand. So this walks the elements that it has parsed.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from ..._errors import InputError, UnsupportedError
from .source import Source, office_archive, reading

# The parts beside the body that are printed with it, in the order in which they are read.
_PRINTED = ("footnotes", "endnotes", "header", "footer")
# A second copy of a text box for older programs, and text that has been deleted or moved away.
_NOT_SHOWN = ("Fallback", "moveFrom", "del", "pPr")
_SPELLED = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def text(source: Source) -> str:
    data = source.whole()
    with reading("a Word file"):
        import docx.oxml

        office_archive(data)
        document = docx.Document(io.BytesIO(data))
        beside = [(link.reltype.rpartition("/")[2], link) for link in document.part.rels.values()]
        parts = [link.target_part for printed in _PRINTED for kind, link in beside if kind == printed]
        # Each section can have its own copy of the same header.
        others = dict.fromkeys(_text(docx.oxml.parse_xml(part.blob)).strip() for part in parts)
        body = _text(document.element)
    if not body.strip() and any(kind == "image" for kind, _ in beside):
        raise InputError("it has pictures and no text, as in a scan. Add the text with OCR, or leave the file out")
    if any(kind == "aFChunk" for kind, _ in beside):
        raise UnsupportedError("its text lies in an embedded file of another format. Save it again from Word")
    if any(kind == "comments" and b"<w:t" in link.target_part.blob for kind, link in beside):
        source.leave_out("comments", "they are no part of the text")
    return "\n".join(filter(None, [body, *others]))


def _text(element: Any) -> str:
    return "".join(_pieces(element)).removesuffix("\n")


def _pieces(parent: Any) -> Iterator[str]:
    """A paragraph ends in a line end, and a tab stands between the cells of a table's row."""
    for element in parent:
        name = str(element.tag).rpartition("}")[2]
        if name == "t":
            yield element.text or ""
        elif name in _SPELLED:
            yield _SPELLED[name]
        elif name == "tc":
            yield _text(element) + "\t"
        elif name == "tr":
            yield "".join(_pieces(element)).removesuffix("\t") + "\n"
        elif name not in _NOT_SHOWN and not (name == "r" and _is_hidden(element)):
            yield from _pieces(element)
            if name == "p":
                yield "\n"


def _is_hidden(run: Any) -> bool:
    mark = run.find("{*}rPr/{*}vanish")
    return mark is not None and not {"0", "false", "off"} & set(mark.values())
