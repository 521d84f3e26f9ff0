"""What the words in a price sheet mean: the key that a heading stands for, a unit, and a currency."""

from __future__ import annotations

import re
import unicodedata

from .._numbers import read_whole

# The words of a heading, once its unit and its currency are taken away.
HEADINGS = {
    "model": "model, model name, model id, name, modell, modèle",
    "input": "input, base input, input cache miss, prompt, in, eingabe, entrée",
    "output": "output, completion, out, ausgabe, sortie",
    "cached_input": "cached input, input cached, cached, cache read, cache hit, cache hits refreshe, input cache hit, "
    "cached prompt",
    "cache_write": "cache write, cache creation, cache write 5m, 5m cache write",
    "cache_write_1h": "cache write 1h, 1h cache write",
    "web_search": "web search, web search call, web search searche",
    "unit": "unit, unit of measure, per, einheit, unité",
    "window": "window, context window, context, context length",
    "tier": "tier, service tier",
    "currency": "currency, währung",
}
_KEYS = {heading: key for key, headings in HEADINGS.items() for heading in headings.split(", ")}
_FILLERS = frozenset(["price", "prices", "cost", "preis", "prix", "rate", "token", "tokens", "tok", "jetons"])
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "US$": "USD", "FR.": "CHF"}
# U+FFFD stands where Excel has saved a currency's sign in the code page of Windows.
_CURRENCY = re.compile(r"US\$|[$€£¥₹\ufffd]|\bFr\.|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)\b", re.IGNORECASE)
_THOUSAND = "thousand", "tausend", "mille", "k"
# Such as "per 1,000 tokens", "/1M", "per token" or "MTok".
_UNIT = re.compile(
    r"(?:/|\b(?:per|pro|je|pour|par)\b|(?=\b(?:1 ?[km]|mtok|1[0.,' ]* (?:tokens?|jetons))\b))\s*"
    rf"(?P<number>1[0.,' ]*)?(?P<scale>million(?:en|s)?|mio|{'|'.join(_THOUSAND)}|m)?\.?\s*"
    r"(?P<tokens>tok(?:ens?)?|jetons?)?\b"
)


def key_of(heading: str) -> str | None:
    """That of a heading such as "Input price (USD per 1M tokens)"."""
    text = _plain(_CURRENCY.sub(" ", heading))
    words = " ".join(word for word in re.findall(r"\w+", _UNIT.sub(" ", text)) if word not in _FILLERS)
    return _KEYS.get(text.strip()) or _KEYS.get(words) or _KEYS.get(words.removesuffix(" in").removesuffix("s"))


def unit_in(text: str) -> int | None:
    for found in _UNIT.finditer(_plain(text)):
        # The "/1" and "/10" of a date are no units.
        if found["scale"] or found["tokens"] or (found["number"] or "").strip() not in ("", "1", "10"):
            scale = "k" if found["scale"] in _THOUSAND else "m" if found["scale"] else ""
            return read_whole("the unit", (found["number"] or "1").strip(".,' ") + scale)
    return None


def is_unclear(title: str) -> bool:
    """Whether it speaks of a unit that is not understood, or of prices in cents."""
    names_unit = re.search(r"(?:/|\b(?:per|pro|je|pour))[^/]{0,20}\b(?:tok|jeton|char|zeichen|word)", _plain(title))
    return bool((names_unit and not unit_in(title)) or re.search(r"\bcents?\b|¢", _plain(title)))


def currencies_in(text: str) -> set[str]:
    return {_CURRENCIES.get(sign, sign) for sign in map(str.upper, _CURRENCY.findall(text))}


def number_in(cell: str) -> str:
    """A price without its currency and its unit."""
    text = _plain(_CURRENCY.sub("", cell))
    return (_UNIT.sub("", text) if unit_in(text) else text).strip()


def _plain(text: str) -> str:
    """Formatted numbers have spaces and apostrophes of their own."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").replace("’", "'").lower().split())
