import pytest

from console.rendering.view_selection import choose

PAGE = "<!DOCTYPE html><html><body><h1>Hi</h1></body></html>"


@pytest.mark.parametrize(
    "text",
    [
        "Use List<String> when n <5",
        "2 * 3 * 4 and 2**3 or 4**5",
        "Pass *args and **kwargs, or **options",
        "snake_case_name, __init__ and _private",
        "Match src/**/test/**/*.py",
        "#1 is done, see #2",
        "- just one dash",
        "rows[0](x.y) and [citation needed]",
        "Hello, world\nGoodbye, then",
        "Dear all\nHello, world\nGoodbye, then",
        "Wrap it in a <div> tag",
        "About ~5 to ~10 at https://example.com",
        "42",
        '"quoted"',
        '{"broken": "**off',
        "",
    ],
)
def test_prose_stays_ordinary_text(text):
    choice = choose("", text)
    assert (choice.view, choice.is_ordinary) == ("text", True)


@pytest.mark.parametrize(
    "text",
    [
        "Basic is **$12** and Pro is $30.",
        "这是**重点**内容",
        "# Title",
        "Steps:\n- one\n- two",
        "1. one\r\n\r\n2. two",
        "- [x] done",
        "```\ncode\n```",
        "Run `make`",
        "a | b\n--- | ---\n1 | 2",
        "|a|b|\n|-|-|",
        "See [this](https://example.com)",
        "See [this][1]\n\n[1]: https://example.com",
        "<https://example.com>",
        "![chart](https://example.com/p.png?q=secret)",
        "It is ~~gone~~",
        "> Quoted",
    ],
)
def test_markdown_is_recognised(text):
    assert choose("text/plain", text).view == "markdown"


@pytest.mark.parametrize(
    ("declared", "text", "view"),
    [
        ("", ' {"a": 1}\n', "json"),
        ("application/json", "42", "json"),
        ("application/ld+json", "{}", "json"),
        ("application/json", '{"a": 1', "text"),
        ("application/json", "[NaN]", "text"),
        ("application/json", "# Title", "markdown"),
        ("text/csv", "a,b\n1,2", "csv"),
        pytest.param("text/csv", "a,b\n1," + "x" * 140_000, "csv", id="a long cell"),
        ("text/csv", "a,b", "text"),
        ("text/csv", "a\nb", "text"),
        ("text/csv", "a,b\n1,2,3", "text"),
        ("text/csv", "[[1,2],\n[3,4],5]", "json"),
        ("", "a,b\n1,2", "text"),
        ("text/markdown", "plain", "markdown"),
        ("text/markdown", '{"a": "**b**"}', "json"),
        ("text/markdown", PAGE, "text"),
        ("text/html", PAGE, "text"),
        ("text/html", "**No markup**", "text"),
        ("text/x-python", "# A comment\nx = 1", "text"),
    ],
)
def test_a_declared_type_counts_only_if_the_content_fits(declared, text, view):
    assert choose(declared, text).view == view


def test_markup_is_source_with_a_preview_and_a_label_alone_is_not():
    for declared in "", "text/html", "text/markdown":
        assert choose(declared, PAGE).has_html
        assert choose(declared, PAGE).is_source
    assert choose("text/html", "No markup").is_ordinary


@pytest.mark.parametrize(("text", "suggested"), [("# Title", "markdown"), ('{"a": 1}', "json")])
def test_a_persons_text_is_only_offered_a_format(text, suggested):
    choice = choose("", text, from_user=True)
    assert (choice.view, choice.formatted) == ("text", suggested)
    assert choose("text/markdown", text, from_user=True).view == "markdown"


def test_the_reason_names_what_did_not_fit():
    assert "line 2 differ in their number of columns" in choose("text/csv", "a,b\n1,2,3").reason
