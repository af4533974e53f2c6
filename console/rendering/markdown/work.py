"""The meter, which keeps the time and memory of one rendering in proportion to its text."""

from dataclasses import dataclass
from typing import Self

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from console.rendering.limits import PastLimit, too_deep

# A list and its item are a level each.
MAX_DEPTH = 32
# Ordinary documents take well under one step for each character.
STEPS_PER_CHARACTER = 6
MAX_STEPS = 1_000_000
# The rules that a line can end, which a block rule names to be asked about each of their lines.
INTERRUPTS_ANY = ["paragraph", "reference", "blockquote", "list"]


@dataclass(slots=True)
class Work:
    """Some inputs make the parser rescan what follows them, and some expand: a padded table, or a
    long address that is referred to again and again. An allowance of steps stops them all.
    """

    steps: int
    tokens: int = 0

    @classmethod
    def allowed_for(cls, text: str) -> Self:
        return cls(min(500 + STEPS_PER_CHARACTER * len(text), MAX_STEPS))

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise PastLimit("This Markdown is too intricate to format")


def meter_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "meter", _meter_block, {"alt": INTERRUPTS_ANY})
    parser.inline.ruler.before("text", "meter", _meter_inline)
    parser.core.ruler.push("depth", _check_depth)


def line_of(state: StateBlock, line: int) -> str:
    """Without its indentation. Reading it is charged for, so that no rule can rescan for free."""
    start, end = state.bMarks[line] + state.tShift[line], state.eMarks[line]
    state.env["work"].spend((end - start) // 16)
    return state.src[start:end]


def _meter_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.level > MAX_DEPTH:
        raise too_deep(MAX_DEPTH)
    work = state.env["work"]
    # A quotation looks through all the unmarked lines below it, and so does each one after it.
    is_lazy = silent and state.parentType == "blockquote"
    work.spend((12 if is_lazy else 2) + len(state.tokens) - work.tokens)
    work.tokens = len(state.tokens)
    return False


def _meter_inline(state: StateInline, silent: bool) -> bool:
    # Looking ahead for the end of a link's label is rare, and dearer with each label around it.
    state.env["work"].spend(4 * state.level if silent else 1)
    return False


def _check_depth(state: StateCore) -> None:
    for block in state.tokens:
        depth = 0
        for token in block.children or ():
            depth += token.nesting
            if depth > MAX_DEPTH:
                raise too_deep(MAX_DEPTH)
