"""Links, images, and the definitions that they refer to."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.common.normalize_url import normalizeLinkText
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from console.rendering.terminal import without_codes

_LINKABLE = re.compile(r"https?://[^/]|mailto:", re.IGNORECASE)
# An address is read through 32 levels of brackets before it is given up.
_STEPS_FOR_A_BROKEN_LINK = 60


def links_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("reference", _read_definition)
    parser.inline.ruler.at("link", _read_link)
    parser.core.ruler.after("inline", "definitions", _hide_used_definitions)
    parser.add_render_rule("definition", _draw_definition)
    parser.add_render_rule("image", _draw_image)
    parser.add_render_rule("link_open", _open_link)
    parser.add_render_rule("link_close", _close_link)


def _read_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    known = len(state.env.get("references", ()))
    if not rules_block.reference(state, start, end, silent):
        return False
    token = state.push("definition", "p", 0)
    token.content = without_codes(state.getLines(start, state.line, state.blkIndent, False)).strip()
    # A second definition of a label is never used.
    if len(state.env["references"]) > known:
        token.meta["label"] = next(reversed(state.env["references"]))
    return True


def _read_link(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] == "]":
        if not silent and state.src.startswith("(", state.pos + 1):
            state.env["work"].spend(_STEPS_FOR_A_BROKEN_LINK)
        return False
    if "references" in state.env and _skips_words(state):
        return False
    return rules_inline.link(state, silent)


def _skips_words(state: StateInline) -> bool:
    """markdown-it reads `[a](b c[label]` as `[a][label]`, and drops what lies between."""
    start = state.pos
    label_end: int = state.md.helpers.parseLinkLabel(state, start, True)
    if label_end < 0 or not state.src.startswith("(", label_end + 1):
        return False
    is_link = rules_inline.link(state, True)
    end, state.pos = state.pos, start
    if is_link and state.src[end - 1] == ")":
        return False
    state.env["work"].spend(_STEPS_FOR_A_BROKEN_LINK)
    return end != label_end + 1


def _hide_used_definitions(state: StateCore) -> None:
    """Their addresses and titles are drawn with the links. Others are drawn as they are written."""
    if "references" not in state.env:
        return
    used = {token.meta.get("label") for block in state.tokens for token in block.children or ()}
    for token in state.tokens:
        if token.type == "definition":
            token.hidden = token.meta.get("label", "") in used


def _draw_definition(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    return "" if tokens[at].hidden else f'<p class="definition">{escape(tokens[at].content)}</p>\n'


def _draw_image(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    label = ": ".join(filter(None, ["Image not loaded", tokens[at].content]))
    title = _aside(str(tokens[at].attrs.get("title", "")), env)
    return f'<span class="unloaded" data-placeholder>{escape(label)}</span>{title}'


def _open_link(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    link = tokens[at]
    address = str(link.attrs["href"])
    env["work"].spend(len(address) // 8)
    # As a tooltip, a title would be out of reach on a phone.
    title = _aside(str(link.attrs.get("title", "")), env)
    if _LINKABLE.match(address):
        start = f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">'
        end = f"</a>{title}"
    elif link.markup == "autolink":
        start, end = "&lt;", "&gt;"
    else:
        start, end = "", _aside(normalizeLinkText(address), env) + title
    env.setdefault("link_ends", []).append(end)
    return start


def _close_link(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    return str(env["link_ends"].pop())


def _aside(text: str, env: EnvType) -> str:
    env["work"].spend(len(text) // 8)
    return f' <span class="muted">({escape(without_codes(text))})</span>' if text else ""
