import pytest

from console.rendering.markdown import to_html
from console.surfaces import markdown as surfaces
from tests.console.rendering.fragments import drawn, rows, soup, texts


def prose(text):
    return soup(to_html(text))


@pytest.mark.parametrize("draw", [to_html, surfaces.to_html])
@pytest.mark.parametrize(
    "text",
    [
        "https://example.com",
        "www.example.com",
        "a@example.com",
        "host:8000",
        "src/a.py",
        "src/pkg/__init__.py",
        "__init__.py",
        "__tests__/a.js and src/__pycache__",
        "src/**/*.py and lib/**/*.js",
        "first._x_@example.com",
        "https://example.com/model.html#object.__init__",
        "https://example.com/_next_/a?q=a*b*c",
        r"C:\Users\me\.aws\config",
        r"\\server\share\_old",
        r".\.venv\Scripts",
    ],
)
def test_bare_addresses_stay_text(draw, text):
    assert draw(text) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**src/__init__.py**", "<strong>src/__init__.py</strong>"),
        ("_src/a_b.py_.", "<em>src/a_b.py</em>."),
        ("(*https://example.com/_a_/b*)", "(<em>https://example.com/_a_/b</em>)"),
        ("~~www.example.com~~", "<s>www.example.com</s>"),
        (r"**C:\a\.b**: gone", r"<strong>C:\a\.b</strong>: gone"),
        ("**yes**/**no**", "<strong>yes</strong>/<strong>no</strong>"),
        ("**$5**/month", "<strong>$5</strong>/month"),
        ("__bold__. Next", "<strong>bold</strong>. Next"),
        (r"snake\_case, 1\. and C:\\Users", r"snake_case, 1. and C:\Users"),
    ],
)
def test_markdown_around_an_address_still_counts(text, html):
    assert to_html(text) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    "text",
    ["[a](https://example.com)", "<https://example.com>", "[a][b]\n\n[b]: https://example.com"],
)
def test_written_links_open_apart_and_without_a_referrer(text):
    assert prose(text).a.attrs == {
        "href": "https://example.com",
        "target": "_blank",
        "rel": ["noopener", "noreferrer"],
    }


@pytest.mark.parametrize(
    "address", ["javascript:run", "JaVaScRiPt:run", "data:text/html,x", "/logout", "//example.com"]
)
def test_other_addresses_are_shown_but_are_not_links(address):
    for text in f"[a]({address})", f"<{address}>":
        assert not prose(text).a
        assert address in prose(text).text


@pytest.mark.parametrize("address", ["https://example.com/p.png", "data:x", "/api/artifacts/a"])
def test_any_image_is_a_placeholder(address):
    assert texts(prose(f"![chart]({address})"), "[data-placeholder]") == ["Image not loaded: chart"]


def test_tasks_strikethrough_and_alignment():
    html = prose("- [x] a\n- [ ] ~~b~~\n\n|n|\n|-:|\n|1|")
    assert [(box["aria-label"], box.has_attr("checked")) for box in html("input")] == [
        ("Done", True),
        ("To do", False),
    ]
    assert html.s.text == "b"
    assert rows(html) == [["n"], ["1"]]
    assert html.td.attrs == {"class": ["align-right"]}


@pytest.mark.parametrize(
    "unit",
    ["[1]", "[[Page]] ", "m[i[0]][j] ", "[![ok](https://example.com/b)](https://example.com) "],
)
def test_text_that_is_all_brackets_of_the_usual_kinds_is_still_formatted(unit):
    assert drawn(unit * 500, "text/markdown")["data-view"] == "markdown"


def test_headings_start_below_the_pages_and_skip_no_level():
    assert [each.name for each in prose("## a\n#### b\n# c\n## d")(True)] == ["h2", "h3"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "> " * 40 + "end",
        "".join("  " * depth + "- x\n" for depth in range(40)) + "end",
        "*a " * 40 + "end" + " a*" * 40,
        "> ```\nx\n" * 500 + "end",
        "![" * 500 + "end",
        "[a] " * 500 + "end\n\n[a]: https://example.com/" + "x" * 5000,
        "|a" * 300 + "\n" + "|-" * 300 + "\n" + "x\n" * 200 + "end",
    ],
    ids=["quotes", "lists", "emphasis", "rescanning", "labels", "references", "padded table"],
)
def test_awkward_markdown_is_plain_text_with_nothing_dropped(text):
    part = drawn(text, "text/markdown")
    assert part["data-view"] == "text"
    assert part.select_one(".plain").text == prose(text).text == text
    assert "shown as plain text" in part.select_one(".notice").text
