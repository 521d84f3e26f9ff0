from .engine import Engine

def encode_sampled(
    engine: Engine, text: str, seed: int, dropout: float | None, alpha: float | None, /
) -> list[int]: ...
def merge_steps(
    engine: Engine, text: str, /
) -> list[tuple[int, int, list[bytes], list[tuple[int, bytes, bytes, int]], list[int]]]:
    """For each piece: its start, its end, its first parts, its merges and its IDs."""

def token_merges(
    engine: Engine, text: str, id: int, /
) -> tuple[list[bytes], list[tuple[int, bytes, bytes, int]], list[int]] | None:
    """The first parts, merges and IDs of a piece that holds this token, or `None` if the text has no such token."""
