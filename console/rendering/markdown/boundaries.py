"""Where a text can be cut without parsing it: between blocks, and at the tags of reasoning.

Nothing here looks ahead, so a text that is still arriving is cut as the finished one is.
"""

import re
from enum import Enum, auto

from console.rendering import formulas
from console.rendering.markdown.fences import Fence

TAG = re.compile(r"</?think(?:ing)?>")
LONGEST_TAG = len("</thinking>")
# A piece is the text up to the end of the next of these.
END_OF_PIECE = re.compile(rf"\n|{TAG.pattern}")

_HEADING = re.compile(r"#{1,6} +\S")
_OPENING = re.compile(r"\ufeff? {0,3}<(think(?:ing)?)>")
_TICKS = re.compile(r"`+")


class Boundary(Enum):
    BLOCK = auto()
    REASONING_OPENS = auto()
    REASONING_CLOSES = auto()


class Scanner:
    def __init__(self) -> None:
        self._line: list[str] = []
        self._previous = ""
        self._in_span = False
        self._has_words = False
        self._fence: Fence | None = None
        self._formula_closer = ""
        self._reasoning_closer = ""

    def read(self, piece: str) -> Boundary | None:
        """What, if anything, ends with this piece. Reasoning is one block, however long."""
        if piece.endswith("\n"):
            line, self._line, self._in_span = "".join([*self._line, piece]), [], False
            ends_block = self._ends_block(line)
            self._previous = line
            return Boundary.BLOCK if ends_block and not self._reasoning_closer else None
        self._in_span ^= len(_TICKS.findall(piece)) % 2 == 1
        if not (self._fence or self._in_span) and (boundary := self._read_tag(piece)):
            self._line, self._has_words, self._formula_closer = [], False, ""
            return boundary
        self._line.append(piece)
        return None

    def _read_tag(self, piece: str) -> Boundary | None:
        if self._reasoning_closer and piece.endswith(self._reasoning_closer):
            self._reasoning_closer = ""
            return Boundary.REASONING_CLOSES
        if not (self._reasoning_closer or self._line) and (tag := _OPENING.fullmatch(piece)):
            self._reasoning_closer = f"</{tag[1]}>"
            return Boundary.REASONING_OPENS
        return None

    def _ends_block(self, line: str) -> bool:
        if self._fence:
            if self._fence.is_closed_by(line):
                self._fence, self._has_words = None, False
            return not self._fence
        closer = self._formula_closer
        if closer and formulas.is_abandoned_at(line, self._previous, closer):
            closer = ""
        self._fence = Fence.opened_by(line)
        is_heading = bool(_HEADING.match(line))
        may_open = not (self._fence or is_heading)
        self._formula_closer = formulas.awaited_after(line, closer) if may_open else ""
        if self._formula_closer or (line.strip() and not is_heading):
            self._has_words = True
            return False
        had_words, self._has_words = self._has_words, False
        return had_words or is_heading


def without_tag(text: str) -> str:
    """Text that ended with a tag of reasoning."""
    return text[: text.rindex("<")]
