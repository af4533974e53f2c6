"""JSON strings may hold NUL and halves of surrogate pairs, which pages and databases cannot."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
# A colour or a cursor movement, a title or a link, or else the escape character on its own.
TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}+[ -/]?[@-~]|\]\d[^\x07\x1b\n]{0,2001}+(?:\x07|\x1b\\)|\([B0]|[78=>])?"
)
_UNPRINTABLE = re.compile("[\x00\ud800-\udfff]")


def rejoin(text: str) -> str:
    """Pair up surrogates that were split across two chunks."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def without_codes(text: str) -> str:
    """Without what a program writes to steer a terminal."""
    return TERMINAL_CODE.sub("", text)


def one_line(text: str, length: int) -> str:
    """A printable excerpt, for a title or an error."""
    line = " ".join(printable(text[: length * 4]).split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
