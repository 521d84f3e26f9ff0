"""The subject and the text body of mails, alone or in a mailbox, through Python's `email`."""

from __future__ import annotations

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
_HEADER = re.compile(rb"[!-9;-~]+:")
_QUOTED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# Mail programs give these names to text in the larger character sets that grew out of them.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932"}


def text(source: Source) -> str:
    return _text(source.whole(), source.encoding, lambda name: source.leave_out(name, "it is an attachment"))


def of_mailbox(source: Source) -> Iterator[Record]:
    for number, data in enumerate(_mails(source), 1):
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
        if line.startswith((b"From ", b"\xef\xbb\xbfFrom ")) and _HEADER.match(following):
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
    try:
        # The newer policies parse every header that they look at, which takes five times as long.
        message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n"))
        if not message.keys():
            raise InputError("it is no mail, since it begins with no header such as Subject:. Name it .txt")
        bodies = (_body(part, encoding) for part in _text_parts(message, leave_out))
        parts = [_subject(message, encoding), *bodies]
    except RecursionError:
        raise InputError("its parts are nested too deeply. Leave it out") from None
    # Mail travels with CRLF, whatever its author typed.
    return "\n\n".join(re.sub("\r\n?", "\n", part) for part in parts if part.strip())


def _subject(message: Message, encoding: str) -> str:
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    if len(raw) > _SUBJECT_CHARACTERS:
        problem = f"its subject is over the limit of {_SUBJECT_CHARACTERS:,} characters; leave it out"
        raise LimitError(problem, limit=_SUBJECT_CHARACTERS, amount=len(raw))
    data = raw.encode("ascii", "surrogateescape")
    subject = _decoded(data, None, encoding).replace("\r", "").replace("\n", "").strip()
    return str(email.policy.default.header_fetch_parse("subject", subject)) if "=?" in subject else subject


def _text_parts(part: Message, leave_out: Callable[[str], None]) -> list[Message]:
    """The parts that a mail program shows. There are several where a picture stands in the middle of the text."""
    kind = part.get_content_type()
    is_attached = part.get_content_disposition() == "attachment" or part.get_filename() is not None
    if kind in _ENCRYPTED:
        raise InputError("it is encrypted, or wrapped in a signature. Save its text from a mail program")
    if kind in ("text/plain", "text/html") and not is_attached:
        return [part]
    if part.get_content_maintype() != "multipart":
        name = str(part.get_filename() or kind)[:_SUBJECT_CHARACTERS]
        leave_out(str(email.policy.default.header_fetch_parse("subject", name)))
        return []
    if not part.is_multipart():
        raise InputError("it is damaged: the boundary between its parts is missing. Save it again")
    found = [_text_parts(inner, leave_out) for inner in cast(list[Message], part.get_payload())]
    if kind != "multipart/alternative":
        return [each for parts in found for each in parts]
    # The alternatives say the same, so one is read: the plain one, unless that is blank.
    filled = [parts for parts in found if any(_content(each).strip() for each in parts)]
    return min(filled, key=lambda parts: any(map(_is_html, parts)), default=[])


def _body(part: Message, encoding: str) -> str:
    body = _decoded(_content(part), part.get_content_charset(), encoding)
    return pages.visible(body) if _is_html(part) else body


def _is_html(part: Message) -> bool:
    return part.get_content_subtype() == "html"


def _content(part: Message) -> bytes:
    # Python would pass over a name with a space after it, and give the encoded text.
    if (transfer := part["Content-Transfer-Encoding"]) is not None:
        part.replace_header("Content-Transfer-Encoding", str(transfer).strip(" \t\r\n;"))
    content = cast(bytes, part.get_payload(decode=True))
    if any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise InputError("it is damaged: its Base64 text is cut short. Save it again")
    return content


def _decoded(data: bytes, charset: str | None, encoding: str) -> str:
    """`charset` is what the mail says of itself, and `encoding` what the user says of the files."""
    is_declared = charset not in (None, "", "us-ascii", "unknown-8bit")
    try:
        name = codecs.lookup(charset if charset and is_declared else encoding).name
        return data.decode(_SUPERSETS.get(name, name)).removeprefix("\ufeff")
    except (LookupError, ValueError):
        if is_declared:
            problem = f"its text cannot be read as {charset!r:.40}, which it names as its character set"
            raise InputError(f"{problem}. Save it again from a mail program") from None
        problem = f"it names no character set, and is not {encoding.upper()} text. Name its encoding with "
        raise InputError(problem, Keyword("encoding="), ", such as cp1252") from None
