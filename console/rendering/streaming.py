"""Text that is still arriving, cut into finished blocks and a tail, however it was chunked."""

import re
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.rendering import markdown
from taskbay.protocol.parts import TextPart
from taskbay.protocol.text import printable, rejoin

_FENCE = re.compile(r" *(`{3,}|~{3,})")
# The first half of a surrogate pair or of a line break, which means nothing without the second.
_HALF = re.compile("[\ud800-\udbff\r]")


@dataclass(frozen=True, slots=True)
class Growth:
    """If there are `blocks`, then `tail` replaces the old tail. Otherwise it extends it."""

    blocks: list[SafeString]
    tail: str


class Stream:
    """Each addition costs time in proportion to its own length."""

    def __init__(self, part: TextPart) -> None:
        self._formats = part.declared_type in ("", "text/plain", "text/markdown")
        self._held = ""
        self._line: list[str] = []
        self._block: list[str] = []
        self._fence = ""

    def add(self, text: str) -> Growth:
        text, self._held = rejoin(self._held + text), ""
        if _HALF.match(text[-1:]):
            text, self._held = text[:-1], text[-1]
        text = printable(text)
        if not self._formats:
            return Growth([], text)
        *ends, rest = text.split("\n")
        blocks = [self._draw(block) for end in ends if (block := self._end_line(end))]
        self._line.append(rest)
        return Growth(blocks, "".join([*self._block, *self._line]) if blocks else text)

    def _end_line(self, end: str) -> str:
        """Returns the block that this line finishes, if any."""
        line, self._line = "".join([*self._line, end, "\n"]), []
        self._block.append(line)
        if fence := _FENCE.match(line):
            self._fence = (
                ""
                if self._fence and fence[1].startswith(self._fence)
                else (self._fence or fence[1])
            )
        if self._fence or line.strip():
            return ""
        block, self._block = "".join(self._block), []
        return block

    def _draw(self, block: str) -> SafeString:
        return render_to_string("console/parts/block.html", {"html": markdown.to_html(block)})
