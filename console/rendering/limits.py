"""How much a view takes on, and how much it shows before it folds.

Past a limit, a part is plain text with a notice and a download. Long text is folded, and only an
entry that would not fit a page is cut.
"""

from typing import NamedTuple

MAX_BYTES = 1024 * 1024
MAX_HTML_BYTES = 256 * 1024
MAX_DEPTH = 64
PAGE_SIZE = 100


class PastLimit(Exception):
    """The message names the limit, as the start of a sentence for the reader."""


def check_size(text: str, limit: int = MAX_BYTES) -> None:
    if len(text) > limit or len(text.encode(errors="surrogatepass")) > limit:
        size = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 2**10} KB"
        raise PastLimit(f"This is larger than {size}")


def too_deep(limit: int = MAX_DEPTH) -> PastLimit:
    return PastLimit(f"This nests more than {limit} levels deep")


class Size(NamedTuple):
    lines: int
    characters: int


LONG = Size(20, 2400)
SHORT = Size(6, 600)


def fold_label(text: str, size: Size) -> str:
    """What the fold's toggle says. Empty if the text needs no fold."""
    lines = text.count("\n") + (not text.endswith("\n"))
    if lines <= size.lines and len(text) <= size.characters:
        return ""
    return f"Show all {lines:,} lines" if lines > 1 else f"Show all {len(text):,} characters"
