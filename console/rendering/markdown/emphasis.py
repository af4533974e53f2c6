"""Where CommonMark's rules for `*`, `_` and `~~` misread what people write."""

import re
from unicodedata import category, east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

# What follows the star in a*b and a*(b), but not in *n*th.
_FACTOR = re.compile(r"(?!th\b)[^\W_]|\(")
# As in *.log, COUNT(*) and $_.Name. Emphasis may start with an ellipsis.
_WILDCARD = re.compile(r"[*_](?:[,;:)\]}]|\.(?!\.))|(?<=\$)_")


def emphasis_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("strikethrough", "delimiters", _read_delimiters)


def _read_delimiters(state: StateInline, silent: bool) -> bool:
    start, text = state.pos, state.src
    if silent or text[start] not in "*_~":
        return False
    known = len(state.delimiters)
    read = strikethrough.tokenize if text[start] == "~" else emphasis.tokenize
    if not read(state, silent):
        return False
    before, after = text[start - 1 : start] or " ", text[state.pos : state.pos + 1] or " "
    run = text[start : state.pos]
    for delimiter in state.delimiters[known:]:
        if run == "*" and _ends_operand(before):
            delimiter.open = False
            delimiter.close &= not _FACTOR.match(text, state.pos)
        elif len(run) == 1 and _WILDCARD.match(text, start):
            delimiter.open = False
            delimiter.close &= before not in "(,"
        elif run[0] != "_" and (_is_east_asian(before) or _is_east_asian(after)):
            # CommonMark wants a space outside punctuation, and these scripts have none.
            delimiter.open |= not after.isspace() and before.isalnum()
            delimiter.close |= not before.isspace() and after.isalnum()
        elif run == "**" and _ends_operand(before) and after.isdigit():
            delimiter.open = delimiter.close = False
    return True


def _ends_operand(character: str) -> bool:
    """A letter, a digit, a closing bracket, a currency or a unit's sign."""
    is_sign = character in "%\N{FULLWIDTH PERCENT SIGN}‰°℃㎡"
    return character.isalnum() or is_sign or category(character) in ("Pe", "Sc")


def _is_east_asian(character: str) -> bool:
    return not character.isascii() and east_asian_width(character) in "WFH"
