"""Every letter and digit of a text is in what is drawn, link targets and fence labels aside."""

import re
import unicodedata
from collections import Counter
from html import unescape

from hypothesis import example, given, settings
from hypothesis import strategies as st

from console.rendering.markdown import to_html
from tests.console.rendering.fragments import drawn, soup

# Each W becomes a word.
PIECES = [
    *"W W W W 7 42 *_~`$|\\[]()<>{}!#&^:=-+%'\"\t\n",
    *[
        "\n",
        "\n\n",
        "\n\n",
        "    ",
        "**",
        "__",
        "~~",
        "$$",
        "\\(",
        "\\)",
        "\\[",
        "\\]",
        "](",
        "]: ",
    ],
    *[
        "\n# ",
        "\n> ",
        "\n- ",
        "\n2. ",
        "\n9) ",
        "\n007. ",
        "\n- [ ] ",
        "\n3. [ ] ",
        "\n===\n",
        "\n---\n",
    ],
    *[
        "\n```\n",
        "\n```md\n",
        "\n```math\n",
        "\n~~~W\n",
        "\n|W|W|\n|-|-|\n",
        "|W|W|W|\n",
        "\n|-|\n",
    ],
    *[
        "[W](https://ttt 'W')",
        "[W](W)",
        "![W](ttt 'W')",
        "<https://ttt/W>",
        "[W][rrr]",
        "![W][rrr]",
    ],
    *["\n\n[rrr]: https://ttt 'W'\n", "\n\n[W]: W\n", "[^W]", "[^5]", "\n[^5]: ", "\n[^W]: W"],
    *["&eacute;", "&#1078;", "&#0;", "&#xD800;", "&W;", "\n<think>", "</think>", "\n> [!TIP]\n> "],
    *["\n\\begin{cases}W&W\\\\W\\end{cases}", "$\\text{W $W$}$"],
    *["$W^2$", "\\(W % W\\)", "\n$$\nW\n=\nW\n$$\n", "$\\frac{W}{8}$", "$\\phantom{W}$", "$\\W$"],
]
# None of these has a letter of the marks above, so that no mark can stand in for a lost word.
WORDS = ["жук", "界面", "בדק", "مخزن", "Qz", "jv", "ωψ", "6"]
# What is not meant to be read: targets, the names of targets, labels, tags and TeX's commands.
NOT_WORDS = re.compile(
    r"https://ttt|ttt|rrr|(?:```|~~~).*|</?think>|\\frac|\\phantom|\\text|\\\w+\{cases\}"
    r"|(?:\]\(|\]:)\s*(?:<.*>|\S+)"
)


@st.composite
def markdown(draw):
    pieces = draw(st.lists(st.sampled_from(PIECES), min_size=3, max_size=25))
    words = draw(st.randoms(use_true_random=True))
    return re.sub("W", lambda _: words.choice(WORDS), "".join(pieces))


def letters(text):
    """An entity is a way to spell a character, and a formula's letters have forms of their own."""
    text = re.sub("&eacute;|&#1078;", lambda entity: unescape(entity[0]), text)
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def seen(html):
    for hidden in html.select("annotation, mphantom, button:not(.sort), summary"):
        hidden.decompose()
    numbers = []
    for items in html("ol"):
        number = int(items.get("start", 1)) - 1
        for item in items("li", recursive=False):
            number = int(item.get("value", number + 1))
            numbers += [] if item.has_attr("class") else [str(number)]
    return letters(" ".join([html.text, *numbers]))


def lost(text, html):
    return letters(NOT_WORDS.sub(" ", text)) - seen(html)


@settings(max_examples=400)
@given(markdown())
@example("[a](b жук[rrr]\n\n[rrr]: https://ttt")
def test_finished_text(text):
    assert not lost(text, soup(to_html(text)))


@given(markdown())
def test_text_that_is_still_arriving(text):
    assert not lost(text, drawn(text, "text/markdown", streaming=True))
