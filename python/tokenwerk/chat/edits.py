"""Changes the text of a message, and leaves its parts and its other fields as they are."""

from typing import Any

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}


def with_text(given: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """Where `new` holds the `old` text, what it adds before and after that goes into parts of its own."""
    content = given.get("content")
    if not isinstance(content, list) or not (kinds := [part["type"] for part in content if part["type"] in _TEXT_KEYS]):
        return given | {"content": [*content, _part("text", new)] if content and isinstance(content, list) else new}
    if (start := new.rfind(old)) < 0:
        return with_cut(given, (0, len(old)), new)
    before, after = ([_part(kinds[0], text)] if text else [] for text in (new[:start], new[start + len(old) :]))
    return given | {"content": [*before, *content, *after]}


def _part(kind: str, text: str) -> dict[str, str]:
    return {"type": kind, _TEXT_KEYS[kind]: text}


def with_cut(given: dict[str, Any], removed: tuple[int, int], marker: str) -> dict[str, Any]:
    """Puts `marker` in place of a span of the message's text, as that is with all its parts joined."""
    (start, end), content = removed, given.get("content") or ""
    if isinstance(content, str):
        return given | {"content": content[:start] + marker + content[end:]}
    parts, offset = [], 0
    for part in content:
        text = part[key] if (key := _TEXT_KEYS.get(part["type"])) else ""
        if key is None or offset >= end or offset + len(text) <= start:
            parts.append(part)
        else:
            inserted = marker if offset <= start else ""
            left = text[: max(start - offset, 0)] + inserted + text[end - offset :]
            # APIs refuse an empty part, so one that is cut whole stays only for its other fields.
            if left or len(part) > 2:
                parts.append(part | {key: left or marker})
        offset += len(text)
    return given | {"content": parts}
