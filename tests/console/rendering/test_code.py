import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygments.lexer import RegexLexer
from pygments.token import Token

from artifacts import languages
from console.rendering import code
from tests.console.rendering.fragments import drawn, texts

PYTHON = 'def f():\n    return "<b>" # é\n'
DIFF = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n- old\n- older\n+ new\n"
LOG = "\x1b[1;31mfailed\x1b[0m \x1b[38;5;31m<b>\x1b[92mok\x1b[m\x1b[2K\x1b]0;title\x07\x1b(B."


def test_a_fence_has_colours_its_language_and_copy():
    part = drawn(f"```py\n{PYTHON}```")
    assert part.code.text == PYTHON
    assert texts(part, ".magenta, .green, .grey") == ["def", "return", '"<b>"', "# é"]
    assert texts(part, ".code-bar > *") == ["py", "Copy"]


@pytest.mark.parametrize("media_type", ["text/x-python", "text/x-script.python"])
def test_so_has_a_part_that_is_declared_as_code(media_type):
    part = drawn(PYTHON, media_type)
    assert texts(part, ".source, .magenta") == [PYTHON, "def", "return"]
    assert texts(part, ".part-foot > button, .part-type") == ["Copy", f"Python · {media_type}"]


@pytest.mark.parametrize("text", [DIFF, f"```diff\n{DIFF}```"])
def test_a_diff_shows_what_is_added_and_removed(text):
    part = drawn(text)
    assert texts(part, ".added") == ["+++ b/x", "+ new"]
    assert texts(part, ".removed") == ["--- a/x", "- old", "- older"]


@pytest.mark.parametrize("text", [LOG, f"```\n{LOG}\n```"])
def test_terminal_codes_become_colours_or_are_dropped(text):
    part = drawn(text)
    assert part.select_one(".plain, code").text.strip() == "failed <b>ok."
    assert texts(part, ".red.bold, .green") == ["failed", "ok"]


@pytest.mark.parametrize(
    ("text", "media_type"),
    [
        ('{"log": "\\u001b[31mred"}', ""),
        ("a,b\n1,\x1b[31mred", "text/csv"),
        ("\x1b[31mred" * 20_000, ""),
    ],
    ids=["json", "csv", "huge"],
)
def test_no_view_shows_a_terminal_code(text, media_type):
    shown = drawn(text, media_type).text
    assert "red" in shown
    assert "31m" not in shown


def test_past_the_limit_code_is_whole_without_colours():
    text = "if x\n" * code.MAX_COLOURED
    assert code.Colours().runs(text, languages.of_label("python")) == [("", text)]


def test_a_match_that_would_not_end_is_stopped(monkeypatch):
    class Backtracks(RegexLexer):
        tokens = {"root": [(r"(a|aa)+$", Token.String), (r"(?s).", Token.Keyword)]}

    monkeypatch.setattr(code, "lexer_for", lambda *_, **__: Backtracks())
    colours, python = code.Colours(), languages.of_label("python")
    assert colours.runs("b", python) == [("magenta", "b")]
    for text in "a" * 80 + "!", "b":
        assert colours.runs(text, python) == [("", text)]


def test_a_slow_lexer_is_stopped(monkeypatch):
    monkeypatch.setattr(code, "MAX_SECONDS", 1e-9)
    assert code.Colours().runs("if x", languages.of_label("python")) == [("", "if x")]


def test_the_fences_of_a_text_share_its_limit(monkeypatch):
    monkeypatch.setattr(code, "MAX_COLOURED", len(PYTHON) + 5)
    first, second = drawn(f"```python\n{PYTHON}```\n" * 2)("code")
    assert (bool(first.span), bool(second.span), second.text) == (True, False, PYTHON)


@given(
    st.sampled_from(sorted(languages.BY_LABEL)),
    st.text(st.sampled_from("aZ09 \t\r\n\"'`#/*<>?$\\{}()-+@\ufeffé"), max_size=40),
)
def test_colouring_changes_no_character(label, text):
    assert (
        "".join(piece for _, piece in code.Colours().runs(text, languages.of_label(label))) == text
    )
