"""Fenced code. A fence that is labelled as Markdown may hold others of the same length."""

import re
from collections.abc import Sequence
from typing import Self

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.utils import EnvType

from console.rendering.markdown.work import INTERRUPTS_ANY, line_of

_FENCE = re.compile(r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_MARKDOWN = re.compile(r"\s*+(?:markdown|md|mdx)(?![\w-])", re.IGNORECASE)


class Fence:
    """An open fence, which is given its lines one by one."""

    def __init__(self, marker: str, label: str) -> None:
        self.is_markdown = bool(_MARKDOWN.match(label))
        self._marker = marker
        self._inner: list[Fence] = []
        self._expects_code = False

    @classmethod
    def opened_by(cls, line: str) -> Self | None:
        return cls(*found.groups()) if (found := _FENCE.match(line)) else None

    def is_closed_by(self, line: str, *, before_blank: bool = False) -> bool:
        expects_code, self._expects_code = self._expects_code, line.rstrip()[-1:] in ("", ":")
        innermost = self._inner[-1] if self._inner else self
        if not (found := _FENCE.match(line)) or not found[1].startswith(innermost._marker):
            return False
        # Without a label, it opens code if it follows a gap or a colon, and no gap follows it.
        is_bare = not found[2].strip() and line.lstrip().startswith(found[1])
        if innermost.is_markdown and (not is_bare or (expects_code and not before_blank)):
            self._inner.append(Fence(*found.groups()))
        elif is_bare and self._inner:
            self._inner.pop()
        elif is_bare:
            return True
        return False


def fences_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("fence", _read_fence, {"alt": INTERRUPTS_ANY})
    parser.add_render_rule("fence", _draw)
    parser.add_render_rule("code_block", _draw)


def _read_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not rules_block.fence(state, start, end, silent):
        return False
    if silent:
        return True
    token = state.tokens[-1]
    fence = Fence(token.markup, token.info)
    # If the fences within do not pair up, CommonMark's reading stands.
    if fence.is_markdown and (last := _closing_line(state, fence, start, end)) >= state.line:
        token.content = state.getLines(start + 1, last, state.sCount[start], True)
        state.line = last + 1
    return True


def _closing_line(state: StateBlock, fence: Fence, start: int, end: int) -> int:
    for line in range(start + 1, end):
        if state.sCount[line] < state.blkIndent and not state.isEmpty(line):
            break
        state.env["work"].spend(2)
        before_blank = line + 1 == end or state.isEmpty(line + 1)
        if fence.is_closed_by(line_of(state, line), before_blank=before_blank):
            return line
    return start


def _draw(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    source, label = tokens[at].content, tokens[at].info
    if label.strip().lower() == "math" and (formula := env["maths"].draw(source.strip(), True)):
        return f"<p>{formula}</p>\n"
    return str(env["code"].draw(source, label))
