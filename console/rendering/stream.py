"""Text that is still arriving, cut into finished blocks and a tail, however it was chunked."""

import re
import textwrap
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.rendering import format_detection, markdown
from console.rendering.limits import MAX_BYTES, PastLimit
from console.rendering.view_selection import View, declared_view, names_code
from taskbay.protocol.parts import TextPart
from taskbay.protocol.text import printable, rejoin

# After this many, the rest stays in the tail until the text is complete.
MAX_BLOCKS = 2000
_QUICK_CHARACTERS = 8000

_FENCE = re.compile(r" *+(?:(?:[-*+]|\d{1,9}[.)]) ++)?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_HEADING = re.compile(r"#{1,6} +\S")
_ITEM = re.compile(r"^(?:[-*+]|\d{1,9}[.)]) ", re.MULTILINE)
# The first half of a surrogate pair or of a line break, which means nothing without the second.
_HALF = re.compile("[\ud800-\udbff\r]")


@dataclass(frozen=True, slots=True)
class Growth:
    """If there are `blocks`, then `tail` replaces the old tail. Otherwise it extends it."""

    blocks: list[SafeString]
    tail: str


class Stream:
    """Each addition costs time in proportion to its own length, and to the blocks it finishes.

    Blocks stay plain until the text is declared as Markdown or one of them reads as Markdown.
    """

    def __init__(self, part: TextPart) -> None:
        declared = declared_view(part.declared_type[:200])
        self._is_markdown = declared is View.MARKDOWN
        self._cuts = declared not in (View.CSV, View.HTML) and not names_code(part.declared_type)
        self._held = ""
        self._line: list[str] = []
        self._block: list[str] = []
        self._has_words = False
        self._fence = ""
        self._in_list = False
        self._previous = ""
        self._blocks = 0
        self._length = 0
        self._undrawn = 0

    def is_quick_to_add(self, text: str) -> bool:
        """Whether any blocks that it may finish are short."""
        may_finish = self._cuts and "\n" in self._held + text
        return not may_finish or self._undrawn + len(text) <= _QUICK_CHARACTERS

    def add(self, text: str) -> Growth:
        text, self._held = rejoin(self._held + text), ""
        if _HALF.match(text[-1:]):
            text, self._held = text[:-1], text[-1]
        text = printable(text)
        blocks, start = [], 0
        while self._cuts and (end := text.find("\n", start) + 1):
            if self._finishes_block(text[start:end]) and (block := self._draw()):
                blocks.append(block)
            start = end
        if self._cuts or blocks:
            self._line.append(text[start:])
        tail = "".join([*self._block, *self._line]) if blocks else text
        self._undrawn = len(tail) + (0 if blocks else self._undrawn)
        return Growth(blocks, tail)

    def _finishes_block(self, end: str) -> bool:
        line, self._line = "".join([*self._line, end]), []
        self._block.append(line)
        self._length += len(line)
        self._cuts = self._length <= MAX_BYTES
        fence = _FENCE.match(line)
        if self._fence:
            if fence and fence[1].startswith(self._fence) and not fence[2].strip():
                self._fence = ""
            return not self._fence
        if not line.strip():
            return self._has_words
        self._has_words = True
        self._fence = fence[1] if fence else ""
        return bool(_HEADING.match(line))

    def _draw(self) -> SafeString | None:
        """None if this block, and all that follows it, is to stay in the tail."""
        text = "".join(self._block)
        if not self._cuts or self._blocks == MAX_BLOCKS or self._is_other_format(text):
            self._cuts = False
            return None
        # A loose list shows only in two blocks together.
        self._is_markdown = self._is_markdown or format_detection.reads_as_markdown(
            self._previous + text
        )
        continues = self._in_list and text.lstrip("\r\n").startswith(" ")
        source = textwrap.dedent(text) if continues else text
        try:
            html = markdown.render(source) if self._is_markdown else None
        except PastLimit:
            self._cuts = False
            return None
        self._block, self._has_words, self._previous = [], False, text
        self._in_list = continues or bool(_ITEM.search(text))
        self._blocks += 1
        context = {"text": text, "html": html, "continues": continues}
        return render_to_string("console/rendering/block.html", context)

    def _is_other_format(self, text: str) -> bool:
        if self._blocks:
            return False
        is_html = (
            format_detection.is_html_page(text)
            if self._is_markdown
            else format_detection.opens_with_tag(text)
        )
        return is_html or format_detection.opens_as_json(text)
