import pytest

from console.rendering import mathml
from console.rendering.markdown import maths, to_html
from tests.console.rendering.fragments import drawn, soup, texts


def prose(text):
    return soup(to_html(text))


def typeset(tex):
    return prose(f"$$\n{tex}\n$$").select_one("semantics > mrow")


@pytest.mark.parametrize(
    ("text", "tex", "display"),
    [
        (r"So \(A = 5*6*7\).", "A = 5*6*7", "inline"),
        (r"\(x\)", "x", "inline"),
        ("the $n$th", "n", "inline"),
        ("$5 for $a_1 + b_1$", "a_1 + b_1", "inline"),
        ("面积为$r^2$。", "r^2", "inline"),
        (r"$ \alpha $", r"\alpha", "inline"),
        ("$`a b`$", "a b", "inline"),
        (r"So \[ x \].", "x", "block"),
        (r"so \[x^2 + 1\] holds", "x^2 + 1", "block"),
        (r"so \[ E = mc^2 \] holds", "E = mc^2", "block"),
        (r"\[Profit = Sales - Cost\]", "Profit = Sales - Cost", "block"),
        (r"$\text{if $x$ is}$", r"\text{if $x$ is}", "inline"),
        ("$a + b = c$", "a + b = c", "inline"),
        ("So $$a+b$$.", "a+b", "block"),
        ("```math\na+b\n```", "a+b", "block"),
        ("Here:\n\\[\na\n=\nb\n-\nc\n+ d\n\n1. e\n\\]", "a\n=\nb\n-\nc\n+ d\n\n1. e", "block"),
        ("Here: $$a\n=\nb$$ and so on", "a\n=\nb", "block"),
        ("1. Step\n   $$\n   a\n   - b\n   $$\n2. Next", "a\n- b", "block"),
        ("> $$\n> a\n> =\n> b\n> $$", "a\n=\nb", "block"),
        ("\\(\na\n=\nb\n\\)", "a\n=\nb", "inline"),
    ],
)
def test_a_formula_is_detected_and_typeset_with_its_source(text, tex, display):
    part = drawn(text)
    assert [(each.annotation.text, each["display"]) for each in part("math")] == [(tex, display)]
    assert not part.select("h2, em, ul")


@pytest.mark.parametrize(
    "text",
    [
        "$12 and $30",
        "$5-$10, or $5/$10",
        "US$5 or CA$7",
        "5$ or 10$",
        "$5 or 10$",
        "售价$5、另一个10$",
        "$HOME/$USER and $PATH:$HOME",
        "${A}${B} and $DIR/$(date)",
        "echo $$ and then $$",
        "cheap ($$) or dear ($$$)",
        "$ ls\n$ pwd",
        "$5 and $x",
        "Most places are $$ to $$$, a few $$.",
        "from $$ to $$",
    ],
)
def test_prices_and_variables_stay_as_they_are(text):
    assert drawn(text)["data-view"] == "text"
    assert prose(text).p.text == text


@pytest.mark.parametrize(
    "text", [r"See \[1\] and \[2, 3\]", r"\[citation needed\]", r"file\(s\)", r"\[1] a", r"\$a\$"]
)
def test_escapes_are_still_escapes(text):
    assert prose(text).p.text == text.replace("\\", "")


@pytest.mark.parametrize(
    "text",
    [
        r"find . -type f \( -name a -o -name b \)",
        r'find . \( -name "*.a" -o -name "*.b" \)',
        r"sed 's/\(foo\)\(bar\)/\2\1/'",
        r"sed 's/\([^ ]*\) \(.*\)/\2/'",
        "DO $$\nBEGIN\n UPDATE t SET a_b = 1;\nEND\n$$;",
        "AS\n$$\nSELECT a_b = 1;\n$$;",
        r"Set \[user_name\] first",
        r"Read arr\[i+1\] first",
        r"Done \[Note: x = 1\] today",
        r"Put \begin{align} before \end{align}",
    ],
)
def test_code_and_remarks_are_not_maths(text):
    assert drawn(text)["data-view"] == "text"
    assert not prose(text).select("math, .tex")


@pytest.mark.parametrize(
    "text", [r"Use \(rate\)", r"Step \(1\)", r"s/\(a\)/b/", "\\documentclass{book}\n$x^2$"]
)
def test_a_doubtful_formula_does_not_make_a_text_markdown(text):
    assert drawn(text)["data-view"] == "text"
    assert prose(text).math


@pytest.mark.parametrize("around", ["{}", "So:\n{}\nDone", "A = {}."])
@pytest.mark.parametrize(
    "tex",
    [
        r"\begin{pmatrix} a \\ b \end{pmatrix}",
        "\\begin{align*}\na &= 1 \\\\\n\n- b &= \\begin{matrix} 2 \\end{matrix}\n\\end{align*}",
    ],
)
def test_an_environment_needs_no_delimiters(around, tex):
    assert texts(drawn(around.format(tex)), "math[display=block] annotation") == [tex]


def test_code_holds_no_formula_and_stray_delimiters_no_blocks():
    html = prose("`$a$` at $5 or `b$`\n\n- Price: $$\n- Very good\n\n- Price: $$")
    assert (len(html("code")), len(html("li")), html.math) == (2, 3, None)


@pytest.mark.parametrize(
    "tex",
    [
        r"\nosuchcommand{a}*b*c",
        r"\begin{tikzcd} a \end{tikzcd}",
        r"\frac{a}",
        r"\frac{a}{b",
        r"a^b^c",
        r"\sqrt23",
        r"\sqrt[3]27",
        r"\frac{1}23",
        r"\hat12",
        r"\begin{array}{r@{}l} a & b \end{array}",
        r"\begin{array}{c} a \hline b \end{array}",
        r"\left( a",
        "a % and b",
        "a & b",
        r"\phantom{secret} a",
        r"\mathchoice{a}{b}{c}{d}",
        r"\text{a {b} c}",
        r"\text{&#x0003c;}",
        r"\href{https://example.com}{a}",
        r"\style{position:fixed}{a}",
        r"\def\a{\a\a}\a",
        pytest.param("{" * 50 + "a" + "}" * 50, id="deep"),
        pytest.param("{" * 1900 + "a" + "}" * 1900, id="deeper than the stack"),
        pytest.param("a+" * mathml.MAX_CHARACTERS + "a", id="long"),
    ],
)
def test_what_cannot_be_typeset_faithfully_is_its_source(tex):
    source = f"\\[\n{tex}\n\\]"
    assert texts(prose(source), "code, math") == [source]


@pytest.mark.parametrize(
    "source",
    ["\\begin{align}\na \\\\\n- b", "\\[\na*b*c\n=\n\\frac{1}{", "$$\na\n- b", r"\(a = \{b*c*"],
)
def test_a_formula_that_was_cut_off_is_its_source(source):
    html = prose(f"{source}\n\nThe next **words** here")
    assert texts(html, "code, strong") == [source, "words"]


def test_formulas_past_a_texts_allowance_are_their_source(monkeypatch):
    monkeypatch.setattr(maths, "MAX_FORMULAS", 2)
    assert texts(prose("$a$ $b$ $c$"), "annotation, code") == ["a", "b", "$c$"]


@pytest.mark.parametrize(
    ("tex", "shown"),
    [
        (r"\mathbb R", "\N{DOUBLE-STRUCK CAPITAL R}"),
        (r"a \not= b", "a=\u0338b"),
        (r"50% + \text{\$1}", "50%+$1"),
        (r"\big\{ a \big\}", "{a}"),
        (r"\operatorname*{arg\,max}_x", "arg\u2009maxx"),
        (r"\operatorname*{ess\,sup}_x", "esssupx"),
        (r"\arg\min_x \arg z", "arg\u2009minxargz"),
        (r"\text{if $x>0$ then}", "if\xa0x>0\xa0then"),
        (r"\text{$5\,to $9, in %}", "$5 to $9, in %".replace(" ", "\xa0")),
        (r"\sqrt2 \sqrt[10]{23} \frac12 10^2", "2231012102"),
        (r"a\\rank", "arank"),
        (r"{10 \over 22} {10 \choose 22}", "1022(1022)"),
        (r"\sgn 20\degree", "sgn20°"),
        (r"\binom{n}{k}^2", "(nk)2"),
        (r"\begin{pmatrix} a \end{pmatrix}^T", "(a)T"),
        (r"\begin{align} a &= b \end{align}", "a=b"),
        (r"\textcolor{white}{a} \hspace{-9em} b", "ab"),
    ],
)
def test_usual_tex_shows_just_what_it_says(tex, shown):
    row = typeset(tex)
    assert row.text == shown
    assert not row.select("[mathcolor], [width^='-']")


@pytest.mark.parametrize(
    "tex", [r"a=1 \\ b=2", r"a&=1 \\[2pt] b&=2", r"\begin{aligned} a&=1 \\ b&=2 \end{aligned}"]
)
def test_lines_stay_apart(tex):
    assert texts(typeset(tex), "mtr") == ["a=1", "b=2"]


def test_an_array_keeps_its_rules():
    row = typeset(r"\begin{array}{|cc|c} \hline a&b&c \\ d&e&f \\ \hline \end{array}")
    sides = ["above", "below", "left", "right"]
    assert ["".join(texts(row, f".rule-{side}")) for side in sides] == ["abc", "def", "ad", "be"]
    assert texts(row, "mtr") == ["abc", "def"]


def test_a_formulas_lines_in_a_list_keep_their_checkbox_and_their_break():
    html = prose("- [ ] $$\n  a\n  $$\n- b\n  c $$\n  d^2\n  $$")
    assert html.input["aria-label"] == "To do"
    assert html("li")[1].p.text.startswith("c ")
