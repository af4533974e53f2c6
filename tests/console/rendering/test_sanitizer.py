import pytest

from console.rendering.html_limits import balance
from console.rendering.limits import PastLimit
from console.rendering.sanitizer import INLINE_TAGS, inline, preview
from tests.console.rendering.fragments import soup

PAGE = """<html><head><title>Tab</title>
<style>@import "https://example.com/a.css"; p > b { color: red; background: url(a.png) }
@media (width > 9em) { p { margin: 0 } } @font-face { src: url(a.woff) }</style></head>
<h1 class="button" id="composer" hx-get="/x" style="color: blue" onclick="run()">Title</h1>
<a href="https://example.com">Link</a><img src="a.png" alt="Logo"><script>run()</script>
<form action="/logout"><input value="x"><button>Go</button></form><svg><text>Drawn</text></svg>
<iframe src="https://example.com">Framed</iframe><meta http-equiv="refresh" content="0">"""


def test_inline_keeps_words_and_structure_alone():
    assert " ".join(inline(PAGE).split()) == "<h2>Title</h2> <span>Link</span>[Logo] Go"


def test_the_preview_keeps_css_too():
    page = soup(preview(PAGE))
    assert [each.name for each in page(True)] == ["style", "h1", "span"]
    assert page.h1.attrs == {"class": ["button"], "id": "composer", "style": "color: blue"}
    assert "".join(page.style.text.split()) == "p>b{color:red}@media(width>9em){p{margin:0}}"


@pytest.mark.parametrize(
    "value", ["url(a)", "URL('a')", r"u\72l(a)", "image-set('a' 1x)", "var(--a, url(a))"]
)
def test_no_css_can_load(value):
    css = f"color:red;background:{value};--b:{value}"
    page = soup(preview(f'<style>p{{{css}}}</style><p style="{css}">'))
    assert (page.style.text, page.p["style"]) == ("p{color:red}", "color:red")


def test_a_style_sheet_cannot_end_its_element():
    page = soup(preview(r'<style>p{content:"\3c/style>\3c b>"}</style>'))
    assert [each.name for each in page(True)] == ["style"]


def test_omitted_end_tags_are_not_nesting():
    page = soup(inline("<ul>" + "<li>a" * 200 + "</ul><table>" + "<tr><td>a<td>b" * 200))
    assert (len(page("li")), len(page("td"))) == (200, 400)


def test_a_long_text_comes_through_whole():
    assert inline("<p>" + "a <& b " * 2000) == "<p>" + "a &lt;&amp; b " * 2000 + "</p>"


def test_text_that_is_misplaced_in_a_table_is_kept():
    assert inline("<table><b>Total</b></table>") == "<b>Total</b><table></table>"


def test_the_elements_that_a_parser_repeats_count_towards_the_limit():
    left_open = "".join(f'<b dir="{number}">' for number in range(50))
    with pytest.raises(PastLimit, match="20,000 elements"):
        inline(f"<p>{left_open}" + "<p>x" * 1000)


def test_a_long_attribute_that_would_be_repeated_reaches_no_parser():
    def page(tag):
        return f'<p><{tag} dir="{"a" * 50_000}">' + "<p>x" * 1000

    assert balance(page("span"), INLINE_TAGS)[0].count("x") == 1000
    with pytest.raises(PastLimit):
        balance(page("b"), INLINE_TAGS)
