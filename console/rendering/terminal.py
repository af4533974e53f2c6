"""A terminal's colour codes as colours. Every other code is dropped."""

import re
from collections.abc import Iterator

from taskbay.protocol.text import TERMINAL_CODE
from taskbay.protocol.text import without_codes as without_codes

_COLOURS = ("grey", "red", "green", "yellow", "blue", "magenta", "cyan", "")
_STYLE = re.compile(r"\x1b\[([\d;]*)m")
# Colours beyond the sixteen take further numbers, and could be unreadable in one of the themes.
_NUMBER = re.compile(r"[345]8;5;\d+|[345]8;2(?:;\d+){3}|\d+")


def has_codes(text: str) -> bool:
    return "\x1b" in text


def runs(text: str) -> Iterator[tuple[str, str]]:
    """Each stretch of the text after its CSS classes."""
    colour, weight, start = "", "", 0
    for code in TERMINAL_CODE.finditer(text):
        yield f"{colour} {weight}".strip(), text[start : code.start()]
        start, style = code.end(), _STYLE.fullmatch(code[0])
        for each in (_NUMBER.findall(style[1]) or ["0"]) if style else []:
            match int(each.partition(";")[0]):
                case 0:
                    colour, weight = "", ""
                case 1 | 22 as number:
                    weight = "bold" if number == 1 else ""
                case 38 | 39:
                    colour = ""
                case number if number // 10 in (3, 9) and number % 10 < 8:
                    colour = _COLOURS[number % 10]
    yield f"{colour} {weight}".strip(), text[start:]
