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
    return _clean(markup, INLINE_TAGS, INLINE_ATTRIBUTES)


def preview(markup: str) -> SafeString:
    """For a sandboxed document of its own: with its CSS. Raises `PastLimit`."""
    return _clean(markup, PREVIEW_TAGS, PREVIEW_ATTRIBUTES)


def _clean(markup: str, renames: Mapping[str, str], attributes: frozenset[str]) -> SafeString:
    check_size(markup, MAX_HTML_BYTES)
    tags = set(renames.values())
    try:
        # 1. Bound the depth in linear time, since nh3 and bleach are quadratic in it.
        body, sheet = html_limits.balance(printable(markup), renames)
        # 2. Repair it as a browser would: bleach loses misplaced text, and is slow to copy tags.
        body = _nh3(body, tags, attributes)
        if body.count("</") > 2 * html_limits.MAX_ELEMENTS or len(body) > 8 * MAX_HTML_BYTES:
            raise html_limits.too_many()
        # 3. Apply the allowlists, of which only this pass has the one for `style` attributes.
        body = _bleach(body, tags, attributes)
        if "style" in attributes:
            body, tags = f"<style>{styles.clean_sheet(sheet)}</style>{body}", tags | {"style"}
    except ValueError:
        # Python converts no number of thousands of digits, in a character reference or in CSS.
        raise PastLimit("This has a number of too many digits") from None
    # 4. Give nh3 the last word, since bleach gets no more security fixes.
    return SafeString(_nh3(body, tags, attributes))


def _nh3(markup: str, tags: set[str], attributes: frozenset[str]) -> str:
    return nh3.clean(
        markup,
        tags=tags,
        clean_content_tags={"script", "style"} - tags,
        attributes={"*": set(attributes)},
        url_schemes=set(),
    )


def _bleach(markup: str, tags: set[str], attributes: frozenset[str]) -> str:
    cleaner = bleach.Cleaner(tags, list(attributes), strip=True, css_sanitizer=styles.Sanitizer())
    return cleaner.clean(_TEXT.sub(_in_pieces, markup))


def _in_pieces(text: re.Match[str]) -> str:
    """bleach copies a whole text node for each `&` in it. A comment ends a node, and is dropped."""
    return "<!---->".join(_PIECE.findall(text[0]))
