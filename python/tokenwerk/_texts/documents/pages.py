"""The visible text of a web page, through inscriptis."""

from __future__ import annotations

from functools import cache
from typing import Any

from ..._errors import LimitError
from .source import Source, reading

# Browsers stop nesting at this depth too, and inscriptis takes one of Python's frames for each level.
_DEPTH = 512


def text(source: Source) -> str:
    return visible(source.whole().decode(source.encoding).removeprefix("\ufeff"))


def visible(page: str) -> str:
    with reading("HTML"):
        from inscriptis.html_engine import Inscriptis
        from lxml import etree

        # Without `huge_tree`, the parser silently drops the rest of a page after a long text or a deep element.
        tree = etree.fromstring(page.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
        if tree is None:
            return ""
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

    css = dict(STRICT_CSS_PROFILE)
    blocks = "table caption tr section dl dt dd hr details summary form fieldset center option"
    css |= dict.fromkeys(blocks.split(), HtmlElement(display=Display.block))
    css |= dict.fromkeys(["template", "noscript", "svg"], HtmlElement(display=Display.none))

    def set_apart(state: Any, attributes: object) -> None:
        state.tags[-1].write(" ")

    starts: dict[str, Any] = {"table": None, "tr": None, "td": set_apart, "th": set_apart}
    ends: dict[str, Any] = dict.fromkeys(starts)
    return ParserConfig(css=css, custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(starts, ends))
