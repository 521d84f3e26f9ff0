"""The bytes that a format's reader is given, and the limits and refusals that the formats share."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ..._errors import Error, InputError, LimitError
from ..._results import LeftOut

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# The most that is held of one document: as it is stored, and again once it is unpacked.
DOCUMENT_BYTES = 256 << 20
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"

# The number of a mail or a row, and its text or else what is wrong with it.
Record = tuple[int, str | Error]


class Source(NamedTuple):
    path: str
    blocks: Iterator[bytes]
    encoding: str
    on_left_out: Callable[[LeftOut], None]

    def whole(self) -> bytes:
        data = io.BytesIO()
        for block in self.blocks:
            data.write(block)
            if data.tell() > DOCUMENT_BYTES:
                raise too_large("it is")
        return data.getvalue()

    def stream(self) -> io.BufferedReader[_Blocks]:
        return io.BufferedReader(_Blocks(self.blocks))

    def leave_out(self, part: str, reason: str) -> None:
        """Lists a part of the file, such as an attachment, as if the file were its folder."""
        name = part[:200].replace("/", "_").replace("\\", "_")
        self.on_left_out(LeftOut(f"{self.path}/{name if name.strip('.') else '_'}", reason))


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._unread = filter(None, blocks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        if size := self._unread.readinto(buffer):
            return size
        self._unread = io.BytesIO(next(self._blocks, b""))
        return self._unread.readinto(buffer)


def too_large(subject: str, amount: int | None = None) -> LimitError:
    problem = f"{subject} over the limit of {DOCUMENT_BYTES >> 20} MiB for a document; split it"
    return LimitError(problem, limit=DOCUMENT_BYTES, amount=amount)


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Words what a library raises. Given a damaged file, these raise errors of nearly any type."""
    try:
        yield
    except ImportError as error:
        fix = 'Install tokenwerk with its extra "documents": in a clone, pip install ".[documents]"'
        raise ImportError(f"Reading {kind} needs {error.name}. {fix}") from None
    except (Error, MemoryError):
        raise
    except Exception as error:
        problem = f"it is damaged, or is not {kind} ({type(error).__name__})"
        raise InputError(f"{problem}. Open it and save it again, or leave it out") from error


def office_archive(data: bytes) -> zipfile.ZipFile:
    """Word's and Excel's files are ZIP archives. Their size is checked before anything is unpacked."""
    if data.startswith(_OLD_OFFICE):
        raise InputError("it is encrypted, or in Office's format from before 2007. Save it again, with no password")
    archive = zipfile.ZipFile(io.BytesIO(data))
    if (size := sum(member.file_size for member in archive.infolist())) > DOCUMENT_BYTES:
        raise too_large("unpacked, it is", size)
    # A member that is larger than it says fails its checksum here, since Python unpacks only the stated size.
    if archive.testzip() is not None:
        raise zipfile.BadZipFile
    return archive
