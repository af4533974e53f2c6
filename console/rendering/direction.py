"""Which way text runs, by the script of most of its words.

A browser's `dir="auto"` goes by the first letter, so an Arabic sentence that starts with a brand's
name runs backwards. Words are counted and not letters, so that one long address is one vote.
"""

import re
from typing import Literal

Direction = Literal["ltr", "rtl"]

# The blocks that Unicode sets aside for right-to-left scripts.
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
# Thai, Lao, kana and Han are written without spaces, so every two letters count as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_ANY_RTL = re.compile(f"[{_RTL}]")
_WORD = re.compile(rf"(?=[^\W\d_])(?:([{_RTL}])\S*+|[{_UNSPACED}]{{1,2}}|\S++)")
_LINE = re.compile(r".*\n|.+")


def direction_of(text: str) -> Direction:
    return (has_rtl(text) and prevailing(text)) or "ltr"


def has_rtl(text: str) -> bool:
    return not text.isascii() and bool(_ANY_RTL.search(text))


def prevailing(text: str) -> Direction | None:
    """None for text without a letter. The first word settles a tie."""
    if not (words := _WORD.findall(text)):
        return None
    lead = len(words) - 2 * words.count("")
    return "rtl" if lead > 0 or (lead == 0 and words[0]) else "ltr"


def runs(text: str) -> list[tuple[Direction, str]]:
    """Consecutive lines of one direction. A line without a letter stays with its neighbours."""
    if not has_rtl(text):
        return [("ltr", text)]
    found: list[tuple[Direction, str]] = []
    current, start = None, 0
    for line in _LINE.finditer(text):
        direction = prevailing(line[0]) or current
        if current and direction != current:
            found.append((current, text[start : line.start()]))
            start = line.start()
        current = direction
    return [*found, (current or "ltr", text[start:])]
