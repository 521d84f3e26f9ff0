"""Writes results to standard output and remarks to standard error, and keeps control characters off the terminal."""

import errno
import io
import os
import re
import sys
from collections.abc import Mapping

from .._errors import ArgumentError

# Exit statuses. From 126 on they are a shell's, and the last two are what it reports for SIGINT and SIGPIPE.
OVER_LIMIT = 1
FAILED = 2
NOT_EXECUTABLE = 126
NOT_FOUND = 127
INTERRUPTED = 130
CLOSED_PIPE = 141

# What a terminal would act on, apart from tab and line feed: controls, and the marks that reorder or break a line.
# Lone surrogates cannot be written at all.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def open_streams() -> None:
    """Output is UTF-8 with its line ends untouched, whatever the platform and the locale."""
    # Python has `None` for a stream that was closed at the start. The next file to be opened would get its descriptor,
    # and with it whatever is read or written there, so the null device takes the place.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDWR)
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if sys.stdout is None:
        raise ArgumentError(f"Standard output is closed. To discard the result, send it to {os.devnull}.")


def close_streams() -> None:
    """Discards what cannot be written. Python would try again at exit, complain, and change the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write(content: str | bytes) -> None:
    try:
        if isinstance(content, str):
            sys.stdout.write(content)
            return
        sys.stdout.flush()
        # An unbuffered stream may take only part of a write.
        rest = memoryview(content)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
    except OSError as error:
        raise _unwritten(error) from None


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        raise _unwritten(error) from None


def _unwritten(error: OSError) -> OSError:
    """Windows reports a pipe whose reader has gone as an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return BrokenPipeError()
    return OSError(error.errno, error.strerror or str(error), "Standard output")


def escape(character: str) -> str:
    """Spells a character as Python would. `\\xNN` is always a byte, such as one that `surrogateescape` has kept."""
    code = ord(character)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return _NAMED.get(character, f"\\x{code & 0xFF:02x}")
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda match: escape(match[0]), text)


def one_line(name: str) -> str:
    return harmless(name).replace("\n", r"\n").replace("\t", r"\t")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def line(text: str) -> None:
    write(one_line(text) + "\n")


def exact(data: bytes) -> None:
    """A pipe or a file gets these very bytes. A terminal gets them escaped, and a last line end."""
    if sys.stdout.isatty():
        text = data.decode("utf-8", "surrogateescape").replace("\r\n", "\n")
        write(harmless(text.removesuffix("\n")) + "\n")
    else:
        write(data)


def json_line(value: Mapping[str, object] | list[int]) -> None:
    """Sums of money are written as strings, which keeps them exact."""
    import json

    text = json.dumps(value, ensure_ascii=False, default=lambda amount: f"{amount:f}")
    write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")


def remark(text: str) -> None:
    flush()
    sys.stderr.write(harmless(text) + "\n")


def summary(result: str, tokenizer: str) -> None:
    """Names the tokenizer of a result whose own output has no room for that."""
    remark(f"{result} ({one_line(tokenizer)})")


def error(message: str) -> None:
    """The cause and the fix. Where the library lists several ways out, they share the second line."""
    cause, *fixes = harmless(message).split("\n")
    sys.stderr.write(f"error: {cause}\n")
    if fixes:
        sys.stderr.write(" ".join(fix.strip() for fix in fixes).removeprefix("- ").replace(" - ", "; or ") + "\n")
