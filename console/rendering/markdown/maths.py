"""Formulas in Markdown. `formulas.py` says what is one, and `mathml.py` typesets it."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from console.rendering import formulas, mathml
from console.rendering.markdown.work import line_of

# Of one text. Later formulas are shown as their source.
MAX_FORMULAS = 2000
MAX_CHARACTERS = 50_000
# An inline formula cannot wrap, so one that is longer than this may scroll.
_SHORT = 20
_STEPS_TO_LOOK = 12

_DISPLAY = '<span class="formula" tabindex="0" role="group" aria-label="Formula">{}</span>'
_MAY_OPEN = re.compile(r"\\[\[(]|\$\$|\\begin\{")


class Typesetter:
    """Draws the formulas of one text."""

    def __init__(self) -> None:
        self._formulas = 0
        self._characters = 0

    def draw(self, tex: str, is_display: bool) -> str | None:
        if len(tex) > mathml.MAX_CHARACTERS:
            return None
        self._formulas += 1
        self._characters += len(tex)
        if self._formulas > MAX_FORMULAS or self._characters > MAX_CHARACTERS:
            return None
        if not (math := mathml.typeset(tex, is_display=is_display)):
            return None
        if is_display:
            return _DISPLAY.format(math)
        return f'<span class="long-formula">{math}</span>' if len(tex) > _SHORT else math


def maths_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.before("lheading", "formula", _read_lines, {"alt": ["paragraph"]})
    parser.core.ruler.before("inline", "formula_paragraphs", _keep_paragraphs)
    parser.inline.ruler.before("escape", "formula", _read_formula)
    parser.add_render_rule("formula", _draw)
    parser.add_render_rule("softbreak", _draw_break)


def _read_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps the lines of a formula in one paragraph, whatever else they look like."""
    if not _MAY_OPEN.search(state.src, state.bMarks[start], state.eMarks[start]):
        return False
    if not (closer := formulas.awaited_after(line_of(state, start))):
        return False
    state.env["work"].spend(_STEPS_TO_LOOK)
    stop = _end_of_formula(state, start, end, closer)
    text = "\n".join(line_of(state, line) for line in range(start, stop))
    if not any("\n" in formula.source for formula in formulas.find(text)):
        return False
    if not silent:
        state.push("paragraph_open", "p", 1).info = "formula"
        token = state.push("inline", "", 0)
        token.content = state.getLines(start, stop, state.sCount[start], False).strip()
        state.push("paragraph_close", "p", -1).info = "formula"
        state.line = stop
    return True


def _end_of_formula(state: StateBlock, start: int, end: int, closer: str) -> int:
    """The line after the one that closes it or, if none does, the end of its paragraph."""
    previous, paragraph_end, line = closer, 0, start + 1
    while line < end:
        state.env["work"].spend(4)
        text = line_of(state, line)
        if formulas.is_abandoned_at(text, previous, closer):
            break
        if not (closer := formulas.awaited_after(text, closer)):
            return line + 1
        if not text or state.sCount[line] < state.blkIndent:
            paragraph_end = paragraph_end or line
        previous, line = text, line + 1
    return paragraph_end or line


def _keep_paragraphs(state: StateCore) -> None:
    """A tight list hides its paragraphs, which would join these lines to the one above."""
    for token in state.tokens:
        if token.hidden and token.info == "formula":
            token.hidden = False


def _read_formula(state: StateInline, silent: bool) -> bool:
    formula = formulas.at(state.src, state.pos, state.posMax)
    # Looking ahead, an unclosed one would swallow the end of a link's label.
    if not formula or (silent and not formula.is_closed):
        return False
    if not silent:
        state.push("formula", "math", 0).meta["formula"] = formula
    state.pos += len(formula.source)
    return True


def _draw(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    formula = tokens[at].meta["formula"]
    if formula.is_closed and (drawn := env["maths"].draw(formula.tex, formula.is_display)):
        return str(drawn)
    classes = "tex formula" if formula.is_display else "tex"
    return f'<code class="{classes}">{escape(formula.source)}</code>'


def _draw_break(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    """A display formula ends its own line."""
    formula = tokens[at - 1].meta.get("formula") if at else None
    return "\n" if formula and formula.is_display else "<br />\n"
