"""tiktoken's functions for reading and writing vocabulary files, by path or URL."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from . import _native
from ._errors import Error
from ._files import downloads, storage
from ._files.downloads import check_hash

__all__ = [
    "check_hash",
    "data_gym_to_mergeable_bpe_ranks",
    "dump_tiktoken_bpe",
    "load_tiktoken_bpe",
    "read_file",
    "read_file_cached",
]

_T = TypeVar("_T")


def _blobfile(url: str) -> Any:
    if downloads.offline():
        raise ConnectionError(f"TOKENWERK_OFFLINE forbids reaching {url}")
    try:
        import blobfile
    except ImportError as error:
        raise ImportError(f"{url} needs the package blobfile: pip install blobfile") from error
    return blobfile


def read_file(blobpath: str | os.PathLike[str]) -> bytes:
    """The bytes of a local file, an HTTP URL, or a URL that the package blobfile reads.

    Args:
        blobpath: The path or URL.
    """
    source = os.fspath(blobpath)
    if "://" not in source:
        return storage.read_local(source)
    if source.startswith(("http://", "https://")):
        return downloads.download(source)
    from ._files.deadline import Deadline

    blobfile = _blobfile(source)
    return bytes(Deadline(source).run(lambda: blobfile.read_bytes(source)))


def _load(parse: Callable[..., _T], *files: tuple[str | os.PathLike[str], str | None]) -> _T:
    """Parses files, each given with its hash or None. A download is cached only once it has parsed."""
    hashes = {os.fspath(file): expected_hash for file, expected_hash in files}
    remote = [source for source in hashes if "://" in source]
    cached = {source: data for source in remote if (data := downloads.read_cached(source, hashes[source])) is not None}
    fresh = {source: _read_checked(source, hashes[source]) for source in hashes if source not in cached}

    def parsed() -> _T:
        result = parse(*((cached | fresh)[os.fspath(file)] for file, _ in files))
        for source in fresh.keys() & remote:
            downloads.add_to_cache(source, fresh[source], is_checked=bool(hashes[source]))
        return result

    # A copy that no hash vouches for may be an error page that `read_file_cached` kept, so it gets a second chance.
    if doubtful := [source for source in cached if not hashes[source]]:
        with suppress(ValueError, LookupError, AssertionError):
            return parsed()
        fresh |= {source: read_file(source) for source in doubtful}
    return parsed()


def _read_checked(source: str, expected_hash: str | None) -> bytes:
    data = read_file(source)
    if expected_hash and not check_hash(data, expected_hash):
        raise downloads.mismatch(source, data, expected_hash)
    return data


def read_file_cached(blobpath: str | os.PathLike[str], expected_hash: str | None = None) -> bytes:
    """As `read_file`, but checks the SHA-256 and keeps what it downloads. A local file is read afresh each time.

    Args:
        blobpath: The path or URL.
        expected_hash: The file's SHA-256, in hexadecimal. With it, a download is kept in tiktoken's cache. Without it,
            a download is kept in a folder that only this user can enter.

    Raises:
        InputError: The file has another hash.
    """
    return _load(bytes, (blobpath, expected_hash))


def load_tiktoken_bpe(tiktoken_bpe_file: str | os.PathLike[str], expected_hash: str | None = None) -> dict[bytes, int]:
    """The ranks in a file whose lines each hold a token in Base64 and its rank.

    Args:
        tiktoken_bpe_file: The path or URL.
        expected_hash: As for `read_file_cached`.

    Raises:
        InputError: The file is damaged, or has another hash.
    """

    def parse(data: bytes) -> dict[bytes, int]:
        try:
            return _native.read_ranks(data)
        except Error as error:
            raise error.at(os.fspath(tiktoken_bpe_file)) from None

    return _load(parse, (tiktoken_bpe_file, expected_hash))


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: str | os.PathLike[str]) -> None:
    """Writes the file that `load_tiktoken_bpe` reads.

    Args:
        bpe_ranks: Each token's bytes, with its rank.
        tiktoken_bpe_file: A path, or a URL that the package blobfile writes to.
    """
    from base64 import b64encode

    target = os.fspath(tiktoken_bpe_file)
    tokens = sorted(bpe_ranks, key=bpe_ranks.__getitem__)
    data = b"".join(b"%b %d\n" % (b64encode(token), bpe_ranks[token]) for token in tokens)
    if "://" in target:
        _blobfile(target).write_bytes(target, data)
    else:
        storage.write_output(target, data)


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str | os.PathLike[str],
    encoder_json_file: str | os.PathLike[str],
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """The ranks in GPT-2's pair of files: a merge list, and a JSON object of IDs that must follow its order.

    Args:
        vocab_bpe_file: The path or URL of the merge list.
        encoder_json_file: The path or URL of the JSON object.
        vocab_bpe_hash: The merge list's SHA-256, as for `read_file_cached`.
        encoder_json_hash: The same for the JSON object.
        clobber_one_byte_tokens: Whether the single bytes may have their IDs in any order.

    Raises:
        AssertionError: The IDs do not follow the merges. The type is tiktoken's.
    """
    import json

    # GPT-2 spells a visible Latin-1 byte as itself, and the others as the characters from U+0100 on.
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = sorted(set(range(256)).difference(visible))
    byte_of = {chr(byte): byte for byte in visible} | {chr(0x100 + i): byte for i, byte in enumerate(hidden)}

    def unspell(spelling: str) -> bytes:
        return bytes(map(byte_of.__getitem__, spelling))

    def parse(vocab_bpe: bytes, encoder_json: bytes) -> dict[bytes, int]:
        _header, *merges = vocab_bpe.decode().split("\n")
        spellings = [*byte_of, *filter(None, ("".join(merge.split()) for merge in merges))]
        ranks = {unspell(spelling): rank for rank, spelling in enumerate(spellings)}

        listed, special = json.loads(encoder_json), ("<|endoftext|>", "<|startoftext|>")
        ids = {unspell(token): id_ for token, id_ in listed.items() if token not in special}
        if clobber_one_byte_tokens:
            ranks |= {token: id_ for token, id_ in ids.items() if len(token) == 1}
        if ranks != ids:
            raise AssertionError(  # tiktoken's type
                f"the IDs in {os.fspath(encoder_json_file)} do not follow the merges in {os.fspath(vocab_bpe_file)}; "
                "get_tokenizer reads such a vocabulary from its tokenizer.json"
            )
        return ranks

    return _load(parse, (vocab_bpe_file, vocab_bpe_hash), (encoder_json_file, encoder_json_hash))
