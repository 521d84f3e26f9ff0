"""The visible text of a web page, through inscriptis."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from ..._errors import LimitError
from .source import Source, reading

# Browsers stop nesting at this depth too, and inscriptis takes one of Python's frames for each level.
_DEPTH = 512
# The parser would drop what follows these end tags, such as a gateway's footer. It does not know that the others have
# no content, and would nest all that follows in them.
_MISREAD = re.compile(r"</(?:html|body)\s*>|<(?:wbr|source|track|embed)(?:[\s/][^<>]*)?>", re.IGNORECASE)
# The time for a line grows with the square of the elements in it.
_IN_A_LINE = 50_000
_LINE_STARTS = re.compile("p|div|br|li|tr|pre|d[td]|option|section|article|blockquote|h[1-6]")
# These change only how text looks, and old mail programs leave hundreds of them open.
_INLINE = "span font a b i u s em strong small big code tt sub sup mark abbr"
_NOT_SHOWN = "template noscript iframe video audio canvas desc metadata defs"


def text(source: Source) -> str:
    return visible(source.whole().decode(source.encoding).removeprefix("\ufeff"))


def visible(page: str) -> str:
    with reading("HTML"):
        from inscriptis.html_engine import Inscriptis
        from lxml import etree

        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
        if (tree := etree.fromstring(_MISREAD.sub("", page).encode(), parser)) is None:
            return ""
        in_line = 0
        for element in tree.iter(etree.Element):
            if (in_line := 0 if _LINE_STARTS.fullmatch(element.tag) else in_line + 1) > _IN_A_LINE:
                problem = f"a line of its HTML is over the limit of {_IN_A_LINE:,} elements; leave it out"
                raise LimitError(problem, limit=_IN_A_LINE)
            # inscriptis would pad the text with spaces for margins, and each of those would be counted.
            style, is_hidden = "".join(element.get("style", "").lower().split()), "hidden" in element.attrib
            element.attrib.clear()
            if is_hidden or "display:none" in style:
                element.tag = "template"
            elif "white-space:pre" in style:
                element.tag = "samp" if element.tag in _INLINE.split() else element.tag
                element.set("style", "white-space:pre")
        etree.strip_tags(tree, *_INLINE.split())
        # At a depth of its own, the parser drops the rest of the page, and only notes that.
        if parser.error_log.filter_from_fatals() or tree.getroottree().xpath(f"boolean({'/*' * (_DEPTH + 1)})"):
            raise LimitError(f"its HTML is nested over the limit of {_DEPTH} levels; leave it out", limit=_DEPTH)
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
    blocks = "table caption tr section dl dt dd hr details summary form fieldset center option text ul ol"
    css |= dict.fromkeys(blocks.split(), HtmlElement(display=Display.block))
    css |= dict.fromkeys(_NOT_SHOWN.split(), HtmlElement(display=Display.none))

    def set_apart(state: Any, attributes: object) -> None:
        state.tags[-1].write(" ")

    starts: dict[str, Any] = {"table": None, "tr": None, "td": set_apart, "th": set_apart}
    ends: dict[str, Any] = dict.fromkeys(starts)
    return ParserConfig(css=css, custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(starts, ends))
