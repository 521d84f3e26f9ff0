"""What a file holds, as told by its name, its first bytes and the user's options."""

from __future__ import annotations

import codecs
import io
import os
import re
from typing import Literal, NamedTuple, get_args

from .. import _arguments, _native
from .._errors import ArgumentError, InputError, Keyword, UnsupportedError

# What a user can name.
Format = Literal["text", "jsonl", "parquet", "json", "csv", "xlsx", "eml", "mbox", "pdf", "docx", "html"]
# What a file turns out to be. "xlsx" is a text for each row, and "workbook" all of such a file as one text.
FileFormat = Format | Literal["workbook"]

DEFAULT_FIELD = "text"
# As much as Git looks at to tell text from other files.
START_BYTES = 8000

JSON_LINES = frozenset([".jsonl", ".ndjson"])
TABLES = frozenset([".csv", ".tsv"])
ARRAY_OF_OBJECTS = r"\ufeff?\s*\[\s*(?=\{)"
# The formats that libraries read, and those among them in which a file is one text.
SINGLE_DOCUMENTS = frozenset(["eml", "pdf", "docx", "html", "workbook"])
DOCUMENTS = SINGLE_DOCUMENTS | {"mbox", "csv", "xlsx"}
# The formats in which a field picks the text.
RECORDS = frozenset(["jsonl", "json", "parquet", "csv", "xlsx"])
PAGES = frozenset([".html", ".htm", ".xhtml"])
_BY_ENDING: dict[str, Format] = {
    ".eml": "eml",
    ".mbox": "mbox",
    ".mbx": "mbox",
    ".pdf": "pdf",
    ".docx": "docx",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_IS_NOT_TEXT = "it is not text"
_PARQUET = frozenset([".parquet", ".pq"])


def _endings(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


# A file under such a name is meant to be text. If it cannot be read as text, that is an error, even in a folder.
_TEXT = _endings(
    "txt text md markdown rst adoc tex log csv tsv json jsonl ndjson html htm xml yaml yml toml ini srt vtt "
    "sql ps1 py js ts c h cpp cs java go rs parquet pq"
)
# These hold text too, but in a format that is not read. Each has the formats to save it in.
_UNREAD = {
    ending: instead
    for instead, names in {
        ".docx or .pdf": "doc docm dotx dotm rtf odt ott fodt wpd pages",
        ".xlsx or .csv": "xls xlsb xltx ods ots fods numbers",
        ".pdf or .txt": "ppt pptx pptm pps ppsx potx odp fodp odg vsdx xps oxps epub mht mhtml",
        ".eml or .mbox": "msg pst ost olm emlx",
        ".jsonl or .parquet": "arrow arrows ipc feather avro orc lz4 br",
    }.items()
    for ending in _endings(names)
}
_NOT_TEXT = _endings(
    "png jpg jpeg gif webp bmp ico tif tiff heic avif mp3 wav flac ogg m4a mp4 mov mkv avi webm ttf otf woff woff2 "
    "zip tar tgz 7z rar jar whl"
)
_COMPRESSIONS = {b"\x1f\x8b": ".gz", b"(\xb5/\xfd": ".zst", b"\xfd7zXZ": ".xz", b"BZh91AY&SY": ".bz2"}
_MAGIC: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"%PDF-1.": "pdf", b"%PDF-2.": "pdf"}
_OFFICE = b"PK\3\4", b"\xd0\xcf\x11\xe0"
# UTF-32's little-endian mark begins as UTF-16's does, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Reading(NamedTuple):
    """How the user wants files read. `read_texts` says what each option means."""

    field: str | None = None
    format: Format | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    # A job that takes only whole texts prefers "text". One that takes records prefers those from any .json file.
    prefers: Literal["text", "records"] | None = None
    extract: bool = False

    def checked(self) -> Reading:
        """The same, with the encoding under its usual name."""
        if self.format not in (None, *get_args(Format)):
            raise ArgumentError(Keyword("format"), f" is {self.format!r}; pass one of {', '.join(get_args(Format))}")
        for name, value in ("field", self.field), ("separator", self.separator), ("encoding", self.encoding):
            if value is not None or name == "encoding":
                _arguments.text(value, name)
        if self.format == "text" and self.field is not None:
            raise ArgumentError(Keyword('format="text"'), " and ", Keyword("field"), " exclude each other")
        if self.extract and self.format not in (None, "html"):
            raise ArgumentError(Keyword(f'format="{self.format}"'), " and ", Keyword("extract"), " exclude each other")
        _native.Layout.text(self.separator)
        try:
            # Unlike `codecs.lookup`, this also refuses codecs that are no character encodings, such as "zip".
            io.TextIOWrapper(io.BytesIO(), self.encoding)
            name = codecs.lookup(self.encoding).name
        except (LookupError, ValueError):
            unknown = f' "{self.encoding}" is unknown. Try utf-8, utf-16 or cp1252'
            raise ArgumentError(Keyword("encoding"), unknown) from None
        return self._replace(encoding="utf-8" if name == "utf-8-sig" else name)

    @property
    def text_field(self) -> str:
        return DEFAULT_FIELD if self.field is None else self.field


class NotText(Exception):
    """A file that a folder or a glob gave is an image, an archive or the like. The message is why it is left out."""


def ending(path: str) -> str:
    """The ending of the name in lower case, before any that names a compression."""
    return os.path.splitext(os.path.splitext(path)[0] if _native.is_compressed(path) else path)[1].lower()


def by_name(path: str, reading: Reading, *, is_named: bool) -> FileFormat | None:
    """The format, if the file does not have to be opened to tell. Refuses a name that stands for what is not read."""
    kind = ending(path)
    if reading.format == "parquet" or (reading.format is None and kind in _PARQUET):
        return "parquet"
    if os.path.basename(path).startswith("~$") and not is_named:
        raise NotText("it only marks a document as open in Office")
    if kind in _UNREAD and reading.format is None:
        raise UnsupportedError(f"{kind} files are not read. Save it as {_UNREAD[kind]}, or leave it out")
    if kind in _NOT_TEXT:
        raise InputError(f"a {kind} file is not text. Name files of text") if is_named else NotText(_IS_NOT_TEXT)
    format = reading.format or _BY_ENDING.get(kind)
    if format == "xlsx" and reading.field is None:
        return "workbook"
    return format if format in ("eml", "mbox", "pdf", "docx", "xlsx") else None


def by_start(path: str, start: bytes, reading: Reading, *, is_named: bool) -> tuple[FileFormat, str]:
    """The format and the encoding of a file that begins with these bytes."""
    # Hive and Athena write Parquet under names with no ending, and a pipe has no name at all.
    if found := next((format for magic, format in _MAGIC.items() if start.startswith(magic)), None):
        if reading.format == "text":
            name = "Parquet" if found == "parquet" else "PDF"
            raise InputError(f"it is {name}, which is no plain text. Leave out ", Keyword('format="text"'))
        return found, "utf-8"
    encoding = marked_encoding(start) or reading.encoding
    text, kind = start.decode(encoding, "replace").removeprefix("\ufeff"), ending(path)
    is_meant_as_text = is_named or kind in _TEXT
    if compression := next((ending for magic, ending in _COMPRESSIONS.items() if start.startswith(magic)), None):
        problem = f"it is compressed, and only a name that ends in {compression} says so"
        raise InputError(f"{problem}. Rename it, or decompress it") if is_meant_as_text else NotText(problem)
    if start.startswith(_OFFICE) and (is_meant_as_text or b"[Content_Types].xml" in start):
        raise InputError("it is an office file or an archive. If it is a .docx or .xlsx file, give it that ending")
    if start.startswith(b"{\\rtf") and reading.format is None:
        raise UnsupportedError("RTF is not read. Save it as .docx, .pdf or .txt, or leave it out")
    format = _format(kind, text, reading)
    # In a file of records, NULs on a later line only make that record bad.
    looked_at = text if format == "text" else text.partition("\n")[0]
    if _has_nuls(looked_at, encoding) and not (is_meant_as_text and _takes_nuls(reading)):
        # Nothing but NULs is no text in any encoding. In a file of records, it is damage.
        if not (is_named or (is_meant_as_text and (start.strip(b"\0") or format != "text"))):
            raise NotText(_IS_NOT_TEXT)
        raise InputError(
            "it holds NUL bytes, so it is binary, or UTF-16 with no byte-order mark. Name its encoding with ",
            Keyword("encoding="),
            ", such as utf-16-le. If the NULs are part of the text, pass ",
            Keyword('format="text"'),
        )
    return format, encoding


def marked_encoding(start: bytes) -> str | None:
    return next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)


def _has_nuls(text: str, encoding: str) -> bool:
    """One stray NUL in what is otherwise UTF-8 is a character like any other."""
    # The last character may have been cut in half.
    return text.count("\0") > (encoding == "utf-8" and "\ufffd" not in text[:-1])


def _takes_nuls(reading: Reading) -> bool:
    return reading.format == "text" or "\0" in (reading.separator or "")


def _format(kind: str, start: str, reading: Reading) -> Format:
    if reading.format in ("text", "json", "csv", "html"):
        return reading.format
    if reading.format is None and reading.extract and kind in PAGES:
        return "html"
    if reading.prefers == "text":
        return "text"
    if reading.format is None and reading.field is not None and _is_table(kind, start, reading.field):
        return "csv"
    start = start.lstrip()
    is_array = re.match(r"\[\s*[{\]]", start) is not None
    if kind in JSON_LINES or reading.format == "jsonl":
        return "json" if is_array or re.match(r"\{[ \t]*[\r\n]+\s+\"", start) else "jsonl"
    if kind == ".json":
        if reading.field is None and reading.prefers is None:
            return "text"
    elif reading.field is None or not (is_array or start.startswith("{")):
        return "text"
    is_open_after_first_line = re.match(r"[^\r\n]*[{\[,][ \t]*[\r\n]", start)
    return "json" if start.startswith("[") or is_open_after_first_line else "jsonl"


def _is_table(kind: str, start: str, field: str) -> bool:
    """Under another name, such as Excel's .txt, a table is known by the field among the cells of its first line."""
    if kind in TABLES or kind in JSON_LINES or start.lstrip().startswith(("{", "[")):
        return kind in TABLES
    cells = re.split(r"[,;\t|]", re.split(r"[\r\n]", start.lstrip())[0])
    return len(cells) > 1 and field.casefold() in (cell.strip(' "').casefold() for cell in cells)


def of_stored_mail(path: str, start: bytes) -> Format | None:
    """Mail programs keep their files under names with no ending, or with one that is a number or a flag."""
    is_of_maildir = re.search(r"(^|[\\/])\d{9,}\.[^\\/]+$", path)
    if ending(path) in _TEXT or (ending(path)[1:].isalpha() and not is_of_maildir):
        return None
    # An empty folder of Thunderbird's is known only by the index beside it.
    if not start and os.path.exists(f"{path}.msf"):
        return "mbox"
    headers = re.match(rb"(From (?:\S*\s*?|- .*|.*\d:\d\d.*)\n)?((?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+)", start)
    # Git writes a patch as a mail, under this date.
    if not headers or b"Mon Sep 17 00:00:00 2001" in (headers[1] or b""):
        return None
    if headers[1]:
        return (
            "mbox" if re.search(rb"(?im)^(from|subject|received|return-path|x-mozilla-status):", headers[2]) else None
        )
    is_addressed = re.search(rb"(?im)^(from|return-path|delivered-to):.*(\n[ \t].*)?@|^subject:", headers[2])
    is_sent = re.search(rb"(?im)^(mime-version: *1\.0|message-id:\s*<|received:\s*(from|by) )", headers[2])
    is_in_maildir = is_of_maildir and os.path.basename(os.path.dirname(path)) in ("cur", "new")
    return "eml" if is_in_maildir or (is_addressed and is_sent) else None


def wrong_encoding(encoding: str) -> InputError:
    problem = f"this is not {encoding.upper()} text. Name its encoding with "
    return InputError(problem, Keyword("encoding="), ", such as cp1252 or utf-16-le")
