"""Writes results to standard output and remarks to standard error, and keeps control characters off the terminal."""

import io
import re
import sys
from collections.abc import Mapping

# Exit statuses. The last two are what a shell reports for SIGINT and SIGPIPE.
OVER_LIMIT = 1
FAILED = 2
INTERRUPTED = 130
CLOSED_PIPE = 141

# What a terminal would act on, apart from tab and line feed: controls, and the marks that reorder or break a line.
# Lone surrogates cannot be written at all.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def use_utf8() -> None:
    """Output is UTF-8 with its line ends untouched, whatever the platform and the locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")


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
    sys.stdout.write(one_line(text) + "\n")


def exact(data: bytes) -> None:
    """A pipe or a file gets these very bytes. A terminal gets them escaped, and a last line end."""
    if sys.stdout.isatty():
        text = data.decode("utf-8", "surrogateescape").replace("\r\n", "\n")
        sys.stdout.write(harmless(text.removesuffix("\n")) + "\n")
    else:
        sys.stdout.flush()
        # An unbuffered stream may take only part of a write.
        rest = memoryview(data)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]


def json_line(value: Mapping[str, object] | list[int]) -> None:
    """Sums of money are written as strings, which keeps them exact."""
    import json

    text = json.dumps(value, ensure_ascii=False, default=lambda amount: f"{amount:f}")
    sys.stdout.write(_UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")


def remark(text: str) -> None:
    sys.stdout.flush()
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
