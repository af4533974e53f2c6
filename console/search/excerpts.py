"""The words around a match, as the conversation shows them: Markdown without its marks."""

import itertools
import re
from collections.abc import Iterator

from django.utils.html import format_html
from django.utils.safestring import SafeString

from artifacts.html_words import WordReader
from console.rendering import code, markdown
from console.rendering.limits import PastLimit
from console.rendering.markdown.fences import Fence
from console.rendering.view_selection import View, choose
from taskbay.protocol.text import without_codes
from taskbay.search.terms import excerpt, first_match

# Only a few times this much is parsed for a match, so no text makes a page of hits slow.
_AROUND = 400
_MOST_DEFINITIONS = 10
# Earlier releases put an artifact's name and its text on one line.
_HEADING_AFTER_LABEL = re.compile(r"\A([^\n`#]+) (?=#{1,6} [A-Z])")


def excerpt_of(text: str, wanted: list[str], *, is_markdown: bool | None) -> tuple[str, str, str]:
    """What comes before the first match, the match, and what follows. None lets the text decide."""
    text = without_codes(text)
    match = first_match(text, wanted)
    middle = match.start() if match else 0
    start = max(middle - _AROUND, 0)
    start = text.rfind("\n", max(start - _AROUND, 0), start) + 1 or start
    head, words, tail = text[:start], text[start : middle + _AROUND], text[middle + _AROUND :]
    if is_markdown or (is_markdown is None and choose("", text).view is View.MARKDOWN):
        source = _opening(head) + words if head else _HEADING_AFTER_LABEL.sub(r"\1\n", words)
        plain = _drawn("\n\n".join([source, *_definitions(words, head + tail)]))
        # The match may be in what is left out, such as a link's address.
        words = plain if plain and (not match or first_match(plain, wanted)) else words
    before, found, after = excerpt(" ".join(words.split()), wanted)
    return f"…{before.removeprefix('…')}" if head else before, found, after


def _opening(head: str) -> str:
    """The first lines of the code or the table that `head` ends in, which make it one."""
    fence, lines = None, list[str]()
    for line in head.split("\n")[:-1]:
        if fence:
            if fence.is_closed_by(line):
                fence, lines = None, []
        elif fence := Fence.opened_by(line):
            lines = [line]
        elif ("|" in line) != bool(lines):
            lines = [line] if "|" in line else []
        elif len(lines) == 1:
            lines.append(line)
    return "".join(f"{line[:_AROUND]}\n" for line in lines)


def _definitions(words: str, rest: str) -> Iterator[str]:
    """The lines elsewhere that make a footnote or a link of a label in these words."""
    lines = (line[:_AROUND] for line in rest.split("\n") if line.startswith("["))
    used = (line for line in lines if "]:" in line and f"{line.partition(']:')[0]}]" in words)
    return itertools.islice(used, _MOST_DEFINITIONS)


def _drawn(source: str) -> str:
    try:
        return _Reader().read(markdown.render(source, _BareCode()))
    except PastLimit:
        return ""


class _BareCode(code.Blocks):
    def draw(self, source: str, label: str) -> SafeString:
        return format_html("<pre>{}</pre>", source)


class _Reader(WordReader):
    # A fold's label, a footnote's mark, and a typeset formula, whose source is beside it.
    unread = frozenset({"summary", "sup", "mrow"})

    def __init__(self) -> None:
        super().__init__()
        self._numbers: list[int | None] = []  # The next of each open list.
        self._in_tool = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        self._in_tool = tag == "button" and given.get("class") != "sort"
        super().handle_starttag(tag, attrs)
        if tag in ("ol", "ul"):
            self._numbers.append(int(given.get("start") or 1) if tag == "ol" else None)
        elif tag == "li" and (number := self._numbers[-1]) is not None:
            number = int(given.get("value") or number)
            self._numbers[-1] = number + 1
            if "class" not in given:  # Others spell their number out.
                self.handle_data(f"{number}. ")

    def handle_endtag(self, tag: str) -> None:
        self._in_tool = False
        super().handle_endtag(tag)
        if tag in ("ol", "ul"):
            self._numbers.pop()

    def handle_data(self, data: str) -> None:
        if not self._in_tool:
            super().handle_data(data)
