from typing import Any, Literal

from .engine import Engine

def from_rank_file(data: bytes, pattern: str, special_tokens: dict[str, int]) -> Engine: ...
def from_ranks(ranks: dict[bytes, int], pattern: str, special_tokens: dict[str, int]) -> Engine: ...
def from_gpt2_merges(merges: bytes, pattern: str, special_tokens: dict[str, int]) -> Engine:
    """The ranks are the 256 bytes in GPT-2's order, then one token for each merge."""

def read_ranks(data: bytes) -> dict[bytes, int]: ...
def format_of(
    data: bytes, /
) -> Literal["TokenizerJson", "Tekken", "SentencePiece", "Gguf", "Ranks", "VocabJson", "Merges", "VocabTxt"]: ...
def begins_gguf(start: bytes, /) -> bool: ...
def gguf_header_len(start: bytes, /) -> int | None:
    """`None` if the header goes on past these first bytes of a GGUF file."""

def from_files(
    data: bytes,
    companions: dict[str, bytes],
    pattern: str | None,
    special_tokens: dict[str, int],
    /,
    *,
    scope: Literal["folder", "file", "object"] = "folder",
    templates: dict[str, str] = ...,
) -> tuple[Engine, dict[str, Any]]:
    """Reads a vocabulary of any format, with the files beside it by their usual names. Also gives `Config`'s fields.

    Only in a folder do the settings change IDs. `templates` take the place of those in the settings.
    """

def with_tokens(
    engine: Engine, tokens: list[tuple[str, bool]], templates: list[str], named_tokens: dict[str, str], /
) -> Engine:
    """A copy with more added tokens, each with whether it is special. The rest says which of them open a turn."""

def check_class(companions: dict[str, bytes], /) -> None:
    """Refuses the class that the settings name, if it needs a tokenizer.json."""

def tokenizer_classes() -> list[tuple[list[str], list[str]]]:
    """For each kind of class that loads, the names of the classes and the model types that imply it."""

def role_candidates(tokens: list[str], /) -> list[tuple[str, list[str]]]:
    """Each role, such as "eos_token", with those of the tokens that have a usual spelling for it."""

def to_tokenizer_json(engine: Engine, settings: bytes | None, /) -> bytes: ...
def to_rank_file(engine: Engine, /) -> bytes: ...
def rank_pattern(engine: Engine, /) -> str | None: ...
def fingerprint(engine: Engine, /) -> str: ...
def token_to_id(engine: Engine, token: str, /) -> int | None: ...
def id_to_token(engine: Engine, id: int, /) -> str | None: ...
def vocabulary(engine: Engine, /) -> dict[str, int]: ...
