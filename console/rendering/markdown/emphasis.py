"""Where CommonMark's rules for `*` and `~~` misread what people write."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

# As in 2*3, (a)*(b) and x**2.
_OPERATOR = re.compile(r"(?<=[A-Za-z0-9)\]])(?:\*[A-Za-z0-9(]|\*\*[0-9])")


def emphasis_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("strikethrough", "delimiters", _read_delimiters)


def _read_delimiters(state: StateInline, silent: bool) -> bool:
    start, text = state.pos, state.src
    if silent or text[start] not in "*~":
        return False
    known = len(state.delimiters)
    read = emphasis.tokenize if text[start] == "*" else strikethrough.tokenize
    if not read(state, silent):
        return False
    before, after = text[start - 1 : start] or " ", text[state.pos : state.pos + 1] or " "
    if _is_east_asian(before) or _is_east_asian(after):
        # CommonMark wants a space outside punctuation, and these scripts have none.
        for delimiter in state.delimiters[known:]:
            delimiter.open |= not after.isspace() and before.isalnum()
            delimiter.close |= not before.isspace() and after.isalnum()
    elif _OPERATOR.match(text, start):
        for delimiter in state.delimiters[known:]:
            delimiter.open = False
    return True


def _is_east_asian(character: str) -> bool:
    return not character.isascii() and east_asian_width(character) in "WFH"
