"""The two views of agents' HTML. bleach applies the allowlists, and nh3 has the last word."""

import re
from collections.abc import Mapping

import bleach
import nh3
from django.utils.safestring import SafeString

from console.rendering import html_limits, styles
from console.rendering.limits import MAX_HTML_BYTES, PastLimit, check_size
from taskbay.protocol.text import printable

_KEPT = """
    abbr b blockquote br caption cite code col colgroup dd del div dl dt em figcaption figure h1 h2
    h3 h4 h5 h6 hr i ins kbd li mark ol p pre q s samp small span strong sub sup table tbody td
    tfoot th thead tr u ul wbr
"""
_SECTIONS = ("article", "aside", "footer", "header", "main", "nav", "section")
_UNWRAPPED = {"a": "span", "body": "div", "center": "div", "details": "div", "summary": "div"}

# Each maps a tag that an agent may write to the one that is shown for it.
PREVIEW_TAGS = {tag: tag for tag in (*_KEPT.split(), *_SECTIONS)} | _UNWRAPPED
# In the console's own page, an agent gets no landmarks and not the first heading.
INLINE_TAGS = (
    PREVIEW_TAGS
    | dict.fromkeys(_SECTIONS, "div")
    | {f"h{level}": f"h{level + 1}" for level in range(1, 6)}
)
INLINE_ATTRIBUTES = frozenset({"colspan", "dir", "rowspan", "start"})
PREVIEW_ATTRIBUTES = INLINE_ATTRIBUTES | {"align", "class", "id", "style", "title", "width"}

_TEXT = re.compile(r"(?:^|(?<=>))[^<]+")
_PIECE = re.compile(r"(?s).{1,2000}[^&]*")


def inline(markup: str) -> SafeString:
    """For the console's own page: structure and words alone. Raises `PastLimit`."""
    body, _ = _allowed(markup, INLINE_TAGS, INLINE_ATTRIBUTES)
    return _last_word(body, set(INLINE_TAGS.values()), INLINE_ATTRIBUTES)


def preview(markup: str) -> SafeString:
    """For a sandboxed document of its own: with its CSS. Raises `PastLimit`."""
    body, sheet = _allowed(markup, PREVIEW_TAGS, PREVIEW_ATTRIBUTES)
    styled = f"<style>{sheet}</style>{body}"
    return _last_word(styled, {"style", *PREVIEW_TAGS.values()}, PREVIEW_ATTRIBUTES)


def _allowed(markup: str, tags: Mapping[str, str], attributes: frozenset[str]) -> tuple[str, str]:
    check_size(markup, MAX_HTML_BYTES)
    try:
        body, sheet = html_limits.balance(printable(markup), tags)
        # A parser repeats misplaced elements, which nh3 finds out far sooner than bleach would.
        body = _last_word(body, set(tags.values()), attributes)
        if body.count("</") > 2 * html_limits.MAX_ELEMENTS or len(body) > 8 * MAX_HTML_BYTES:
            raise html_limits.too_many()
        cleaner = bleach.Cleaner(
            set(tags.values()), list(attributes), strip=True, css_sanitizer=styles.Sanitizer()
        )
        body = _TEXT.sub(_in_pieces, body)
        return cleaner.clean(body), styles.clean_sheet(sheet) if "style" in attributes else ""
    except ValueError:
        # Python converts no number of thousands of digits, in a character reference or in CSS.
        raise PastLimit("This has a number of too many digits") from None


def _in_pieces(text: re.Match[str]) -> str:
    """bleach copies a whole text node for each `&` in it. A comment ends a node, and is dropped."""
    return "<!---->".join(_PIECE.findall(text[0]))


def _last_word(markup: str, tags: set[str], attributes: frozenset[str]) -> SafeString:
    return SafeString(
        nh3.clean(
            markup,
            tags=tags,
            clean_content_tags={"script", "style"} - tags,
            attributes={"*": set(attributes)},
            url_schemes=set(),
        )
    )
