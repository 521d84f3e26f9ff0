"""`export`."""

from typing import Any

from ... import corpus
from ..._errors import ArgumentError
from .. import options, output


@options.command
@options.argument("folders", "CORPUS", "The folder that pack wrote.")
@options.value("--out -o", "PATH", "The file to write. For megatron, the prefix of .bin and .idx.", required=True)
@options.choice("--format", "megatron|flat|parquet", "flat is bare IDs, as nanoGPT reads them.", default="megatron")
@options.flag("--overwrite --force overwrite", "Replace an earlier export.")
@options.as_json
def export(folders: tuple[str, ...], out: str, format: Any, overwrite: bool, as_json: bool) -> None:
    """Write a packed corpus in a trainer's format.

    Example:
      tokenwerk export shards/ --format parquet -o train.parquet
    """
    if len(folders) != 1:
        raise ArgumentError("Name one packed corpus, as in: tokenwerk export shards/ --format flat -o train.bin")
    if out == "-":
        raise ArgumentError("export writes files, and cannot write to standard output. Name a file with -o.")
    packed = corpus.read(folders[0])
    paths = list(map(str, packed.export(out, format, overwrite=overwrite)))
    dtype = packed.dtype.name if format == "flat" or (format, packed.dtype.name) == ("megatron", "uint16") else "int32"
    if as_json:
        figures = {"documents": len(packed), "tokens": packed.tokens}
        output.json_line({"files": paths, "format": format, "dtype": dtype, **figures})
    else:
        documents, tokens = output.counted(len(packed), "document"), output.counted(packed.tokens, "token")
        output.line(f"wrote {', '.join(paths)}: {documents}, {tokens} as {dtype}")
    if dtype == "uint32":
        output.remark("note: these IDs need 32 bits. nanoGPT maps its files as uint16; change that to uint32.")
    if packed.has_masks and format != "parquet":
        output.remark("note: the masks are in files of their own. A trainer that reads only the IDs learns all tokens.")
