"""Long text is folded, never cut."""

from typing import NamedTuple


class Size(NamedTuple):
    lines: int
    characters: int


LONG = Size(20, 2400)
SHORT = Size(6, 600)


def label_of(text: str, size: Size) -> str:
    """What the fold's toggle says. Empty if the text needs no fold."""
    lines = text.count("\n") + (not text.endswith("\n"))
    if lines <= size.lines and len(text) <= size.characters:
        return ""
    return f"Show all {lines:,} lines" if lines > 1 else f"Show all {len(text):,} characters"
