"""JSON strings may hold NUL and halves of surrogate pairs, which pages and databases cannot."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
# A colour or a cursor movement, a title or a link, or else the escape character on its own.
TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}+[ -/]?[@-~]|\]\d[^\x07\x1b\n]{0,2001}+(?:\x07|\x1b\\)|\([B0]|[78=>])?"
)
_UNPRINTABLE = re.compile("[\x00\ud800-\udfff]")
# Controls other than tab and line feed, unusual spaces, surrogates, and all that Unicode lets a
# renderer leave out, such as direction marks, joiners, fillers, variation selectors and tags.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f"
    "\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffc\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def rejoin(text: str) -> str:
    """Pair up surrogates that were split across two chunks."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def revealed(text: object) -> str:
    """With each character that would be out of sight written as its code."""
    return _UNSEEN.sub(lambda match: f"⟦U+{ord(match[0]):04X}⟧", str(text))


def without_codes(text: str) -> str:
    """Without what a program writes to steer a terminal."""
    return TERMINAL_CODE.sub("", text)


def one_line(text: str, length: int) -> str:
    """A printable excerpt, for a title or an error."""
    line = " ".join(printable(text[: length * 4]).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
