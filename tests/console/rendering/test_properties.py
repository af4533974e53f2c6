"""Whatever the content, drawing succeeds and emits only what these lists allow."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from console.rendering import sanitizer
from console.rendering.view_selection import View, choose
from taskbay.protocol.parts import BrokenPart, DataPart, TextPart, UnknownPart, UrlPart
from tests.console.rendering.fragments import drawn, soup

pytestmark = pytest.mark.one_profile

WORDS = """
    abbr b blockquote br caption cite code col colgroup dd del div dl dt em figcaption figure h2 h3
    h4 h5 h6 hr i ins kbd li mark ol p pre q s samp small span strong sub sup table tbody td tfoot
    th thead tr u ul wbr
"""
OURS = "a bdi button details input summary"
MATHS = """
    annotation math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle
    msub msubsup msup mtable mtd mtext mtr munder munderover semantics
"""
OF_MATHS = """
    accent columnalign display displaystyle encoding fence form largeop linethickness lspace
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy width
"""
ATTRIBUTES = """
    aria-expanded aria-label aria-pressed checked class colspan data-asked data-blocks data-copy
    data-dialog data-more data-own data-page data-paged data-placeholder data-same data-shown
    data-shows data-streamed data-tail data-toggle data-url data-view dir disabled download hidden
    data-copy-url data-csv data-table
    href id open rel role rowspan start tabindex target title type value
"""
FRAGMENTS = [
    *"<>&\"'`*_~[]()!|\\#-:;,{}\n\t\0\ud83d ",
    *["\n\n", "```", "- [x] ", "|-|-|\n", "|a|b|\n", "](", "https://example.com", "javascript:x"],
    *["<script>", "</script>", "<style>", "</style>", "<svg>", "<math>", "<table>", "<td>", "<b>"],
    *["<img src=x onerror=x>", "<a href=x>", "<p style='", "url(x)", "<!--", "-->", "<![", "<br>"],
    *["<form>", "<textarea>", "<div hx-get=x id=y class=z>", "&#0;", "&lt;", '" onclick="x'],
    *["[a](https://example.com '\"><i>')", "![<i>](x)", "[a](javascript:x)", "\n```<i>\n"],
    *["$", "$$", "\\(\\text{<i>}\\)", "\\href{x}", "[^<i>]", "\n[^<i>]: ", "<think>", "> [!TIP]\n"],
]
text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)
types = st.sampled_from(["", "text/markdown", "text/html", "text/csv", "application/json"]) | text
data = st.recursive(
    st.none() | st.booleans() | st.integers() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
    max_leaves=6,
)


def assert_allowed(part):
    str(part).encode()
    for icon in part.select("svg.icon"):
        icon.decompose()
    for element in part(True):
        if element.name in MATHS.split():
            assert set(element.attrs) <= set(OF_MATHS.split())
            continue
        assert element.name in f"{WORDS} {OURS}".split()
        assert set(element.attrs) <= set(ATTRIBUTES.split())
        assert (
            element.get("href", "mailto:")
            .lower()
            .startswith(
                ("http://", "https://", "mailto:", "/entries/1/parts/0/download", "#part-1-0-")
            )
        )
    for element in part.select(".sanitized *"):
        assert element.name in WORDS.split()
        assert set(element.attrs) <= {"colspan", "dir", "rowspan", "start"}


@pytest.mark.parametrize("view", [None, *View])
@given(text, types)
@example("&#" + "1" * 5000 + ";", "")
@example("a,b\n<img src=x>,</td><script>", "text/csv")
def test_text_in_any_view(view, content, media_type):
    assert_allowed(drawn(content, media_type, view, on_task_page=True))


@given(text, types)
def test_streaming_text(content, media_type):
    assert_allowed(drawn(content, media_type, streaming=True))


@given(data, text, text)
def test_any_other_part(value, words, name):
    described = {"filename": name, "media_type": words}
    for kind, content in (DataPart, value), (UrlPart, words), (BrokenPart, words):
        assert_allowed(drawn(kind(content, **described), on_task_page=True, note=words))
    assert_allowed(drawn(UnknownPart({name: value})))


@given(text)
def test_the_preview(content):
    page = soup(sanitizer.preview(content))
    for element in page(True):
        assert element.name in [*WORDS.split(), "style"]
        assert set(element.attrs) <= {"class", "id", "style"}
        assert "url(" not in element.get("style", "")


@given(text, types, st.booleans())
def test_html_is_never_chosen_and_text_is_never_rewritten(content, media_type, from_user):
    assert choose(media_type, content, from_user=from_user).view not in (View.HTML, View.RAW)
    shown = drawn(TextPart(f"a{content}"), asked=View.TEXT).select_one(".plain").text
    assert shown == f"a{content}".replace("\0", "\ufffd").replace("\ud83d", "\ufffd")
