"""The subject and the text body of mails, alone or in a mailbox, through Python's `email`."""

from __future__ import annotations

import binascii
import codecs
import email
import email.errors
import email.policy
import re
from collections.abc import Callable, Iterator
from email.message import Message
from functools import partial
from itertools import chain, pairwise
from typing import cast

from ..._errors import Error, InputError, Keyword, LimitError
from . import pages
from .source import DOCUMENT_BYTES, Record, Source, too_large

# Python decodes a header in time that grows with the square of its length.
_SUBJECT_CHARACTERS = 1 << 14
_PARAMETERS = 256
_CONTENT_HEADER = re.compile(rb"(?im)^content-(?:type|disposition):.*(?:\n[ \t].*)*")
# The line before each mail of a mailbox has the sender and mostly the time, and a header follows it.
_SEPARATOR = rb"From (?:\S*\s*\n|- .*\n|.{0,200}\d:\d\d:\d\d.*\n|.{0,200}\d:\d\d .{0,9}\d{4}\s*\n)"
_HEADER = re.compile(rb"[!-9;-~]+:(?!//)")
_QUOTED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_TEXT = "text/plain", "text/html"
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_NEXT_MAIL = re.compile(rb"\n\r?\n" + _SEPARATOR + _HEADER.pattern)
_MARKUP = re.compile(rb"(?is)<(style|script)\b[^<]*|<[^<>]*>|&nbsp;")
# Mail programs' names for character sets that Python calls otherwise, or for the larger sets that grew out of them.
_CHARSETS = {
    "iso-8859-8-i": "iso8859-8",
    "windows-31j": "cp932",
    "iso8859-1": "cp1252",
    "big5": "cp950",
    "gb2312": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
}
# Thunderbird keeps a deleted mail in its file, with this bit set in its status, until the folder is compacted.
_DELETED = re.compile(rb"(?:[!-9;-~]+:.*\n){0,9}?X-Mozilla-Status: [0-9a-f]{3}[89a-f]")


def text(source: Source) -> str:
    data = source.whole()
    if data.startswith(b"From ") and _NEXT_MAIL.search(data):
        raise InputError("it holds several mails. Name it .mbox")
    return _text(data, source.encoding, lambda name: source.leave_out(name, "it is an attachment"))


def of_mailbox(source: Source) -> Iterator[Record]:
    for number, data in enumerate(_mails(source), 1):
        if _DELETED.match(data):
            source.leave_out(f"mail {number}", "it is marked as deleted")
            continue
        leave_out = partial(source.leave_out, reason=f"it is an attachment of mail {number}")
        try:
            yield number, _text(_QUOTED_FROM.sub(rb"\1", data), source.encoding, leave_out)
        except Error as error:
            yield number, error


def _mails(source: Source) -> Iterator[bytes]:
    """Python's `mailbox` takes neither a pipe nor a compressed file, and begins a mail at any line with "From "."""
    lines = iter(partial(source.stream().readline, DOCUMENT_BYTES + 1), b"")
    mail: bytearray | None = None
    for line, following in pairwise(chain(lines, [b""])):
        is_from = line.startswith((b"From ", codecs.BOM_UTF8))
        if is_from and re.match(_SEPARATOR, line.removeprefix(codecs.BOM_UTF8)) and _HEADER.match(following):
            if mail is not None:
                yield _without_last_line_end(mail)
            mail = bytearray()
        elif mail is not None:
            mail += line
            if len(mail) > DOCUMENT_BYTES:
                raise too_large("a mail in it is")
        elif line.strip():
            raise InputError('it is no mailbox, which begins with "From ". If it is one mail, name it .eml')
    if mail is not None:
        yield _without_last_line_end(mail)


def _without_last_line_end(mail: bytearray) -> bytes:
    """The blank line after a mail belongs to the mailbox."""
    return bytes(mail[:-2] if mail.endswith(b"\n\r\n") else mail[:-1] if mail.endswith(b"\n\n") else mail)


def _text(data: bytes, encoding: str, leave_out: Callable[[str], None]) -> str:
    # Python's time for a header's parameters grows with the square of their number.
    if any(header[0].count(b";") > _PARAMETERS for header in _CONTENT_HEADER.finditer(data)):
        raise LimitError(f"a header is over the limit of {_PARAMETERS} parameters; leave it out", limit=_PARAMETERS)
    try:
        # The newer policies parse every header that they look at, which takes five times as long.
        message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n"))
        if not message.keys():
            raise InputError("it is no mail, since it begins with no header such as Subject:. Name it .txt")
        is_one_text = message.get_content_type() in _TEXT and message.get_content_disposition() != "attachment"
        shown = [message] if is_one_text else _text_parts(message, leave_out)
        if _has(message, email.errors.MissingHeaderBodySeparatorDefect):
            raise InputError("it is damaged: a line among its headers is no header. Mend it, or leave it out")
        *_, last = message.walk()
        # A mail that breaks off in an attachment has all of its text.
        if last in shown and _has(message, email.errors.CloseBoundaryNotFoundDefect):
            raise InputError("it is damaged: it breaks off in its text. Save it again, or leave it out")
        charset = next(filter(None, (part.get_content_charset() for part in shown)), None)
        parts = [_subject(message, charset, encoding), *(_body(part, encoding) for part in shown)]
    except RecursionError:
        raise InputError("its parts are nested too deeply. Leave it out") from None
    except Error:
        raise
    except (TypeError, ValueError, LookupError) as error:
        raise InputError("it is damaged: one of its headers cannot be read. Mend it, or leave it out") from error
    return "\n\n".join(part for part in parts if part.strip())


def _subject(message: Message, charset: str | None, encoding: str) -> str:
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    if len(raw) > _SUBJECT_CHARACTERS:
        problem = f"its subject is over the limit of {_SUBJECT_CHARACTERS:,} characters; leave it out"
        raise LimitError(problem, limit=_SUBJECT_CHARACTERS, amount=len(raw))
    data = raw.encode("ascii", "surrogateescape")
    try:
        subject = data.decode()
    except UnicodeDecodeError:
        # The standard allows only UTF-8 here, but older programs write a subject as they write the body.
        subject = _decoded(data, charset, encoding)
    return _header_text(subject.replace("\r", "").replace("\n", "").strip())


def _header_text(value: str) -> str:
    """Decodes words such as =?utf-8?q?K=C3=B6ln?=."""
    value = re.sub(r"=\?([\w.:-]{1,40})(?=\?[bqBQ]\?)", lambda word: f"=?{_codec(word[1]) or word[1]}", value)
    return str(email.policy.default.header_fetch_parse("subject", value)) if "=?" in value else value


def _text_parts(part: Message, leave_out: Callable[[str], None]) -> list[Message]:
    """The parts that a mail program shows. There are several where a picture stands in the middle of the text."""
    kind = part.get_content_type()
    is_attached = part.get_content_disposition() == "attachment" or part.get_filename() is not None
    if kind in _ENCRYPTED:
        raise InputError("it is encrypted, or wrapped in a signature. Save its text from a mail program")
    if kind in _TEXT and not is_attached:
        return [part]
    if part.get_content_maintype() != "multipart":
        leave_out(_header_text(str(part.get_filename() or kind)[:_SUBJECT_CHARACTERS]))
        return []
    if not part.is_multipart():
        raise InputError("it is damaged: the boundary between its parts is missing. Save it again")
    found = [_text_parts(inner, leave_out) for inner in cast(list[Message], part.get_payload())]
    if kind not in ("multipart/alternative", "multipart/related"):
        return [each for parts in found for each in parts]
    # These parts say the same, so one is read: the plain one, unless that only says to look at the HTML.
    sizes = [sum(map(_rough_size, parts)) for parts in found]
    full = [parts for parts, own in zip(found, sizes, strict=True) if own and 4 * own + 100 >= max(sizes)]
    return min(full, key=lambda parts: any(map(_is_html, parts)), default=[])


def _rough_size(part: Message) -> int:
    """The bytes of its text, without spaces and tags."""
    text = _MARKUP.sub(b"", _content(part)) if _is_html(part) else _content(part)
    return len(text.translate(None, b" \t\r\n"))


def _body(part: Message, encoding: str) -> str:
    # Mail travels with CRLF, whatever its author typed.
    body = re.sub("\r\n?", "\n", _decoded(_content(part), part.get_content_charset(), encoding))
    if _is_html(part):
        return pages.visible(body)
    is_flowed = str(part.get_param("format")).lower() == "flowed"
    return _unwrapped(body, str(part.get_param("delsp")).lower() == "yes") if is_flowed else body


def _unwrapped(body: str, drops_space: bool) -> str:
    """With format=flowed, a line that ends in a space was wrapped by the mail program, and goes on in the next."""
    pieces: list[str] = []
    open_quotes = None
    for line in body.split("\n"):
        quotes = line[: len(line) - len(line.lstrip(">"))]
        # The program has also put a space after the quotes, and before a line that would be misread.
        text = line[len(quotes) :].removeprefix(" ")
        if quotes != open_quotes:
            pieces.append(f"\n{line[: len(line) - len(text)] if quotes else ''}")
        open_quotes = quotes if text.endswith(" ") and text != "-- " else None
        pieces.append(text[:-1] if drops_space and open_quotes is not None else text)
    return "".join(pieces)[1:]


def _is_html(part: Message) -> bool:
    return part.get_content_subtype() == "html"


def _has(part: Message, defect: type) -> bool:
    return any(isinstance(each, defect) for each in part.defects)


def _content(part: Message) -> bytes:
    # Python would pass over a name with a space after it, and give the encoded text.
    if (transfer := str(part.get("Content-Transfer-Encoding", "")).strip(" \t\r\n;").lower()) != "base64":
        if transfer:
            part.replace_header("Content-Transfer-Encoding", transfer)
        return cast(bytes, part.get_payload(decode=True))
    try:
        # Some programs encode a body in several runs, and Python would stop at the end of the first.
        return b"".join(binascii.a2b_base64(run + "==") for run in str(part.get_payload()).split("="))
    except ValueError:
        raise InputError(
            "it is damaged: its Base64 text is cut short, or has other text in it. Save it again"
        ) from None


def _codec(charset: str) -> str | None:
    """Python's name for a character set that a mail names, or `None` if it knows none."""
    name = charset.lower().removeprefix("x-")
    try:
        name = codecs.lookup(_CHARSETS.get(name) or re.sub(r"^(windows|cp)-(?=\d+$)", "cp", name)).name
    except (LookupError, ValueError):
        return None
    return _CHARSETS.get(name, name)


def _decoded(data: bytes, charset: str | None, encoding: str) -> str:
    """`charset` is what the mail says of itself, and `encoding` what the user says of the files."""
    # Scripts call any text ASCII.
    declared = codec if charset and (codec := _codec(charset)) != "ascii" else None
    try:
        return data.decode(declared or encoding).removeprefix("\ufeff")
    except (LookupError, ValueError):
        if declared:
            problem = f"its text cannot be read as {charset!r:.40}, which it names as its character set"
            raise InputError(f"{problem}. Save it again from a mail program") from None
        problem = f"its headers name no character set that is known, and it is not {encoding.upper()} text. "
        raise InputError(problem, "Name its encoding with ", Keyword("encoding="), ", such as cp1252") from None
