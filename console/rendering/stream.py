"""Text that is still arriving, cut into finished blocks and a tail, however it was chunked."""

import re
import textwrap
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.rendering import code, direction, format_detection, markdown
from console.rendering.limits import MAX_BYTES, PastLimit
from console.rendering.markdown import boundaries
from console.rendering.markdown.boundaries import Boundary
from console.rendering.terminal import without_codes
from console.rendering.view_selection import View, declared_view, names_code
from taskbay.protocol.parts import TextPart
from taskbay.protocol.text import printable, rejoin

# After this many, the rest stays in the tail until the text is complete.
MAX_BLOCKS = 2000
_QUICK_CHARACTERS = 8000
# So many of the tail's first characters decide its direction.
_OPENING_CHARACTERS = 300

# A list's item or a footnote, which indented blocks continue.
_ITEM = re.compile(r"^(?:[-*+]|\d{1,9}[.)]|\[\^[^\s\[\]]++\]:) ", re.MULTILINE)
# The start of a surrogate pair, a line break or a terminal code means nothing without the rest.
_UNFINISHED = re.compile(
    r"(?:[\ud800-\udbff\r]|\x1b(?:\[[0-?]{0,64}+[ -/]?|\][^\a\x1b\n]{0,2002}+\x1b?|\()?)\Z"
)


@dataclass(frozen=True, slots=True)
class Growth:
    """If there are `blocks`, then `tail` replaces the old tail. Otherwise it extends it."""

    blocks: list[SafeString]
    tail: str
    # Of the whole tail.
    is_rtl: bool = False


class Stream:
    """Each addition costs time in proportion to its own length, and to the blocks it finishes.

    Blocks stay plain until the text is declared as Markdown or one of them reads as Markdown.
    Reasoning waits in the tail, which the page hides under an empty fold until it is complete.
    """

    def __init__(self, part: TextPart) -> None:
        declared = declared_view(part.declared_type[:200])
        self._is_markdown = declared is View.MARKDOWN
        self._cuts = declared not in (View.CSV, View.HTML) and not names_code(part.declared_type)
        self._scanner = boundaries.Scanner()
        self._code = code.Blocks()
        self._held = ""
        self._piece: list[str] = []
        # The end of that piece, where a tag may have begun.
        self._recent = ""
        self._block: list[str] = []
        self._reasoning_tag = ""
        self._in_list = False
        self._previous = ""
        self._blocks = 0
        self._length = 0
        self._undrawn = 0
        self._opening = ""
        self._is_rtl = False

    def is_quick_to_add(self, text: str) -> bool:
        """Whether any blocks that it may finish are short."""
        may_finish = self._cuts and boundaries.END_OF_PIECE.search(self._recent + self._held + text)
        return not may_finish or self._undrawn + len(text) <= _QUICK_CHARACTERS

    def add(self, text: str) -> Growth:
        text, self._held = rejoin(self._held + text), ""
        if unfinished := _UNFINISHED.search(text):
            text, self._held = text[: unfinished.start()], unfinished[0]
        text = printable(text)
        blocks = self._cut(text) if self._cuts else []
        tail = without_codes("".join([*self._block, *self._piece]) if blocks else text)
        if blocks:
            self._undrawn, self._opening = 0, ""
        self._undrawn += len(tail)
        if len(self._opening) < _OPENING_CHARACTERS:
            self._opening += tail[: _OPENING_CHARACTERS - len(self._opening)]
            self._is_rtl = direction.direction_of(self._opening) == "rtl"
        return Growth(blocks, tail, self._is_rtl)

    def _cut(self, text: str) -> list[SafeString]:
        blocks, start, end = [], len(self._recent), 0
        text = self._recent + text
        while self._cuts and (found := boundaries.END_OF_PIECE.search(text, end)):
            end = found.end()
            piece, self._piece = "".join([*self._piece, text[start:end]]), []
            blocks += self._read(piece)
            start = end
        self._piece.append(text[start:])
        self._recent = text[end:][-boundaries.LONGEST_TAG :]
        return blocks

    def _read(self, piece: str) -> list[SafeString]:
        """The blocks that it finishes."""
        self._block.append(piece)
        self._length += len(piece)
        self._cuts = self._length <= MAX_BYTES
        if not (self._cuts and (boundary := self._scanner.read(piece))):
            return []
        text = "".join(self._block)
        try:
            blocks = self._draw(boundary, text)
        except PastLimit:
            blocks = []
        if blocks:
            self._block, self._previous = [], text
            self._blocks += len(blocks)
        # Otherwise this block, and all that follows it, stays in the tail.
        self._cuts = bool(blocks)
        return blocks

    def _draw(self, boundary: Boundary, text: str) -> list[SafeString]:
        if boundary is Boundary.REASONING_CLOSES:
            # Whatever the limits, or the answer would stay hidden with it.
            return [_block(html=markdown.to_html(self._reasoning_tag + text))]
        if self._blocks >= MAX_BLOCKS or self._is_other_format(text):
            return []
        if boundary is Boundary.BLOCK:
            return [self._draw_text(text)]
        before = boundaries.without_tag(text)
        self._is_markdown, self._reasoning_tag = True, text[len(before) :]
        blocks = [self._draw_text(before)] if before.strip("\ufeff \r\n") else []
        self._in_list = False
        return [*blocks, _block(is_thinking=True)]

    def _draw_text(self, text: str) -> SafeString:
        # A loose list shows only in two blocks together.
        self._is_markdown = self._is_markdown or format_detection.reads_as_markdown(
            self._previous + text
        )
        continues = self._in_list and text.lstrip("\r\n").startswith(" ")
        self._in_list = continues or bool(_ITEM.search(text))
        if not self._is_markdown:
            return _block(runs=direction.runs(without_codes(text)))
        if not continues:
            return _block(html=markdown.render(text, self._code))
        html = markdown.render(textwrap.dedent(text), self._code)
        return _block(html=html, continues=direction.direction_of(text))

    def _is_other_format(self, text: str) -> bool:
        if self._blocks:
            return False
        is_html = (
            format_detection.is_html_page(text)
            if self._is_markdown
            else format_detection.opens_with_tag(text)
        )
        return is_html or format_detection.opens_as_json(text)


def _block(**context: object) -> SafeString:
    return render_to_string("console/rendering/block.html", context)
