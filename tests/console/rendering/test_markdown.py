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
        "__repr__, a.__dict__, __post_init__() and __FILE__",
        "https://example.com/$a$",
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
        ("__Total__ and __two words__", "<strong>Total</strong> and <strong>two words</strong>"),
        ("_see __len__ here_", "<em>see __len__ here</em>"),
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


@pytest.mark.parametrize(
    ("text", "stressed"),
    [
        ("结果是**「通过」**请看", ["「通过」"]),
        ("**注意。**Redis和**“甲”**或**“乙”**都", ["注意。", "“甲”", "“乙”"]),
        ("**완료(1)**입니다", ["완료(1)"]),
        ("これは~~「古い」~~です", ["「古い」"]),
        ("2*3*4, (a)*(b)*c and x**2 + y**2", []),
    ],
)
def test_emphasis_in_unspaced_scripts_and_not_in_arithmetic(text, stressed):
    for html in drawn(text), prose(text), soup(surfaces.to_html(text)):
        assert texts(html, "strong, em, s") == stressed


@pytest.mark.parametrize(
    "text",
    [
        "120元*3*2、3米*4米*5米",
        "单价*数量*折扣",
        "100*5%*2*3",
        "5€*3*2",
        "2*π*r and π**2 + π**3",
        "x²*y*z",
        "rm *.log *.tmp, or *.a,*.b",
        "COUNT(*) and COUNT(*)",
        "$_.CPU and $_.Name",
    ],
)
def test_operators_and_wildcards_are_not_emphasis(text):
    assert to_html(text) == f"<p>{text}</p>\n"
    assert to_html(f"**So {text} here**") == f"<p><strong>So {text} here</strong></p>\n"


def test_emphasis_beside_punctuation_still_counts():
    html = prose("*n*th, (*a*), *b (c)*, _d_. *...e* **.env** *f COUNT(*) 2*3*")
    assert texts(html, "em, strong") == ["n", "a", "b (c)", "d", "...e", ".env", "f COUNT(*) 2*3"]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `a | b` | c |", ["a | b", "c"]),
        ("| ``a ` | b`` | `c \\| d` |", ["a ` | b", "c | d"]),
        ("a \\| b | c", ["a | b", "c"]),
        ("|$5|$6|", ["$5", "$6"]),
        ("| $$ a | b $$ |", ["$$ a", "b $$"]),
        ("| ` a | ` b |", ["` a", "` b"]),
        ("| a |", ["a", ""]),
        ("| a | b | c |", ["a", "b", "c"]),
    ],
)
def test_a_rows_cells(row, cells):
    assert rows(prose(f"|x|y|\n|-|-|\n{row}")) == [["x", "y", ""][: len(cells)], cells]


def test_a_pipe_in_a_header_or_a_formula_splits_nothing():
    html = prose("| `a|b` | c |\n|-|-|\n| $|x|$ | \\(P(A|B)\\) |")
    assert texts(html, "th, annotation") == ["a|b", "c", "|x|", "P(A|B)"]


def test_a_footnote_and_its_mark_lead_to_each_other():
    part = drawn("Up[^a], again[^a].\n\n[^a]: See [it](https://example.com).\n\n    More.")
    mark, note = part.select_one("sup"), part.select_one(".footnote")
    assert [link["href"] for link in part.select("sup a")] == [f"#{note['id']}"] * 2
    assert note.a["href"] == f"#{mark['id']}"
    assert texts(note, "p") == ["See it.", "More."]


def test_footnotes_that_are_uncited_repeated_or_undefined_are_all_shown():
    html = prose("a[^1] [^a-z]\n\n[^1]: one\n[^1]: two\n[^2]: three")
    assert html.p.text == "a1 [^a-z]"
    assert [" ".join(each.split()) for each in texts(html, ".footnote")] == [
        "1 one",
        "1 two",
        "2 three",
    ]


def test_the_ids_of_footnotes_are_ours_and_differ_between_parts():
    text = "a[^live][^live]\n\n[^live]: b\n[^live]: c"
    ids = [
        each["id"] for index in (0, 1) for each in drawn(text, index=index).select(".prose [id]")
    ]
    assert ids == ["part-1-0-mark-1", "part-1-0-note-1", "part-1-1-mark-1", "part-1-1-note-1"]


@pytest.mark.parametrize("kind", ["Note", "Tip", "Important", "Warning", "Caution"])
def test_alerts(kind):
    shown = texts(drawn(f">[!{kind.upper()}]\n>Mind it"), ".callout p")
    assert [each.strip() for each in shown] == [kind, "Mind it"]


@pytest.mark.parametrize(
    ("text", "thought", "said"),
    [
        ("<think>\na\n\nb\n</think>\n\nc", ["a", "b"], ["c"]),
        ("<thinking>a</thinking>b", ["a"], ["b"]),
        ("a\n<think>b", ["b"], ["a"]),
        ("<think>a `</think>` b</think>c", ["a </think> b"], ["c"]),
        ("<think>\n\n</think>\n\na", [], ["a"]),
        ("**Use** <think>a</think>", [], ["Use <think>a</think>"]),
        ("```\n<think>a</think>\n```\nb", [], ["b"]),
    ],
)
def test_reasoning_is_folded(text, thought, said):
    part = drawn(text)
    assert texts(part, ".reasoning:not([open]) p") == thought
    assert texts(part, ".prose > p") == said


def test_long_reasoning_does_not_fold_a_short_answer():
    assert not drawn("<think>" + "Perhaps\n" * 50 + "</think>Yes").select(".fold-toggle")


@pytest.mark.parametrize(
    "inner",
    [
        "# a\n```sh\nb\n```\nc\n",
        "Run:\n```\nb\n```\nc\n",
        "```md\n```sh\nb\n```\n```\n",
        "a\n\n",
        "```sh\nnever closed\n",
    ],
)
def test_a_fence_of_markdown_holds_other_fences(inner):
    html = prose(f"```markdown\n{inner}```\n\n**After**")
    assert texts(html, "pre code, p > strong") == [inner, "After"]


def test_each_block_runs_as_most_of_its_words_do():
    html = prose(
        "# Redis هو مخزن\n\n- Redis\n- مخزن سريع `a b c d`\n\n> مخزن\n\n"
        "|مخزن|سريع|\n|-|-|\n|1|2|\n\nEnd"
    )
    assert [(each.name, each["dir"]) for each in html.select("[dir]")] == [
        ("h2", "rtl"),
        ("ul", "rtl"),
        ("bdi", "ltr"),
        ("blockquote", "rtl"),
        ("div", "rtl"),
    ]


def test_numbers_are_counted_only_if_they_are_all_one():
    assert [item.get("value") for item in prose("1. a\n5. b\n6. c")("li")] == [None, "5", None]
    assert not prose("1. a\n1. b").select("[value]")


def test_only_definitions_that_no_link_uses_are_shown():
    html = prose("[a][b]\n\n[b]: https://example.com 'Title'\n[b]: /again\n[c]: 未用")
    assert texts(html, "p") == ["a (Title)", "[b]: /again", "[c]: 未用"]


def test_terminal_codes_in_prose_are_dropped():
    assert prose("\x1b[31m**a**\x1b[0m(b) `\x1b[1mc`").p.text == "a(b) c"


@pytest.mark.parametrize(
    "text",
    [
        r"\(\text{MARKUP}\)",
        r"\[ \unknown MARKUP \]",
        "$$\nMARKUP",
        "```math\n\\text{</annotation></math>MARKUP}\n```",
        "|a|\n|-|\n|`|MARKUP`|MARKUP|",
        "a[^MARKUP]\n\n[^MARKUP]: MARKUP",
        "> [!NOTE]\n> MARKUP",
        "<think>MARKUP</think>",
        "<think></details>MARKUP",
        "```md\n```MARKUP\n```\n```",
        "[MARKUP]: a 'MARKUP'",
        "[a](b 'MARKUP') ![a](b 'MARKUP')",
        "- مخزن MARKUP",
    ],
)
@pytest.mark.parametrize("streaming", [False, True])
def test_markup_in_any_construct_stays_text(text, streaming):
    markup = '"><img/src=x/onerror=x>'
    part = drawn(text.replace("MARKUP", markup) + "\n\n", "text/markdown", streaming=streaming)
    assert markup in part.text
    assert not part.select("img, [onerror], [src]")
