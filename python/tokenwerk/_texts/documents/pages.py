"""The visible text of a web page, through inscriptis."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from ..._errors import LimitError
from .source import Source, reading

# Browsers stop nesting at this depth too, and inscriptis takes one of Python's frames for each level.
_DEPTH = 512
# A browser shows what follows these, such as a gateway's footer. The parser would drop it.
_ENDS = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
# These have no content, which the parser does not know. So it takes what follows them for theirs.
_VOID = "wbr", "source", "track", "embed"
_NOT_SHOWN = "template noscript iframe video audio canvas desc metadata defs"


def text(source: Source) -> str:
    return visible(source.whole().decode(source.encoding).removeprefix("\ufeff"))


def visible(page: str) -> str:
    with reading("HTML"):
        from inscriptis.html_engine import Inscriptis
        from lxml import etree

        # Without `huge_tree`, the parser silently drops the rest of a page after a long text or a deep element.
        tree = etree.fromstring(_ENDS.sub("", page).encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
        if tree is None:
            return ""
        etree.strip_tags(tree, *_VOID)
        if tree.getroottree().xpath(f"boolean({'/*' * (_DEPTH + 1)})"):
            raise LimitError(f"its HTML is nested over the limit of {_DEPTH} levels; leave it out", limit=_DEPTH)
        for element in tree.iter(etree.Element):
            # inscriptis would pad the text with spaces for margins, and each of those would be counted.
            style = "".join(element.attrib.pop("style", "").lower().split())
            if "hidden" in element.attrib or "display:none" in style:
                element.tag = "template"
            elif "white-space:pre" in style:
                element.set("style", "white-space:pre")
        return str(Inscriptis(tree, _settings()).get_text()).strip()


@cache
def _settings() -> Any:
    """A table becomes a line for each row, where inscriptis would line its columns up with spaces."""
    from inscriptis.css_profiles import STRICT_CSS_PROFILE
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement
    from inscriptis.model.tag import CustomHtmlTagHandlerMapping

    # Where a page has no <body> tag, the parser can leave its text in the head.
    css = {tag: style for tag, style in STRICT_CSS_PROFILE.items() if tag != "head"}
    blocks = "table caption tr section dl dt dd hr details summary form fieldset center option text"
    css |= dict.fromkeys(blocks.split(), HtmlElement(display=Display.block))
    css |= dict.fromkeys(_NOT_SHOWN.split(), HtmlElement(display=Display.none))

    def set_apart(state: Any, attributes: object) -> None:
        state.tags[-1].write(" ")

    starts: dict[str, Any] = {"table": None, "tr": None, "td": set_apart, "th": set_apart}
    ends: dict[str, Any] = dict.fromkeys(starts)
    return ParserConfig(css=css, custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(starts, ends))
