"""Entities, `<br>` in a table's cell, and terminal colour codes."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from console.rendering.terminal import without_codes

_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def characters_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.before("inline", "terminal_codes", _drop_codes)
    parser.inline.ruler.before("autolink", "written_break", _read_break)
    parser.inline.ruler.at("entity", _read_entity)
    parser.add_render_rule("written_break", _draw_break)
    parser.core.ruler.after("inline", "breaks_in_cells", _allow_breaks_in_cells)


def _drop_codes(state: StateCore) -> None:
    """A fence keeps them, to be drawn as colours."""
    for token in state.tokens:
        if token.type == "inline":
            token.content = without_codes(token.content)


def _read_entity(state: StateInline, silent: bool) -> bool:
    """One that names no character stays as it was written."""
    if not rules_inline.entity(state, silent):
        return False
    if not silent and (token := state.tokens[-1]).content == "\ufffd":
        token.content = token.markup
    return True


def _read_break(state: StateInline, silent: bool) -> bool:
    if not (found := _BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("written_break", "br", 0).content = found[0]
    state.pos = found.end()
    return True


def _allow_breaks_in_cells(state: StateCore) -> None:
    for at, block in enumerate(state.tokens):
        if block.type in ("td_open", "th_open"):
            for token in state.tokens[at + 1].children or ():
                if token.type == "written_break":
                    token.content = ""


def _draw_break(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    return escape(tokens[at].content) or "<br>"
