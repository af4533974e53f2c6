"""Markup of bounded depth and size. HTML5 parsers stall on anything else."""

from collections.abc import Mapping
from html import escape, unescape
from html.parser import HTMLParser

from console.rendering.limits import MAX_DEPTH, PastLimit, too_deep

MAX_ELEMENTS = 20_000
MAX_ATTRIBUTES = 20
# Of the attributes that a parser might copy. Whether it did is only known once the memory is spent.
MAX_COPIED_CHARACTERS = 32 * 1024 * 1024

_VOID = {"br", "col", "hr", "wbr"}
# What is inside these is not for reading.
_DROPPED = {"script", "style", "svg", "math", "iframe", "object", "template", "title", "select"}
# A parser opens these again, with their attributes, in each block that interrupts them.
_REOPENED = {"b", "code", "em", "i", "s", "small", "strong", "u"}
_CELLS = {"td", "th"}
# What a start tag ends, if that is the innermost element.
_ENDS = {
    "p": {"p"},
    "li": {"p", "li"},
    "dd": {"p", "dd", "dt"},
    "dt": {"p", "dd", "dt"},
    "td": {"p", *_CELLS},
    "th": {"p", *_CELLS},
    "tr": {"p", "tr", *_CELLS},
}


def too_many() -> PastLimit:
    return PastLimit(f"This has more than {MAX_ELEMENTS:,} elements")


def balance(markup: str, tags: Mapping[str, str]) -> tuple[str, str]:
    """The markup with `tags` alone, renamed and closed; and its style sheet. Raises `PastLimit`."""
    parser = _Balancer(tags)
    parser.feed(markup)
    # `close` would rescan an unfinished tag from each of its `<`.
    parser.handle_data(unescape(parser.rawdata))
    parser.close_to(0)
    return "".join(parser.output), "".join(parser.sheet)


class _Balancer(HTMLParser):
    def __init__(self, tags: Mapping[str, str]) -> None:
        super().__init__()
        self.output: list[str] = []
        self.sheet: list[str] = []
        self._tags = tags
        self._open: list[str] = []
        self._dropping: list[str] = []
        self._elements = 0
        self._reopened: list[int] = []  # For each open element, what a copy of it would add.
        self._copied = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._dropping or tag in _DROPPED:
            if self._dropping[-1:] in ([], [tag]):
                self._dropping.append(tag)
        elif tag == "img":
            self.handle_data(f"[{dict(attrs).get('alt') or 'Image'}]")
        elif tag in self._tags:
            while self._open and self._open[-1] in _ENDS.get(tag, ()):
                self.close_to(len(self._open) - 1)
            self._begin(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if self._dropping:
            if self._dropping[-1] == tag:
                self._dropping.pop()
        elif tag in self._open:
            self.close_to(len(self._open) - 1 - self._open[::-1].index(tag))

    def handle_data(self, data: str) -> None:
        if not self._dropping:
            self.output.append(escape(data, quote=False))
        elif self._dropping == ["style"]:
            self.sheet.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser takes `<![…>` for a comment. Older Pythons raise on it."""
        return self.parse_bogus_comment(i)

    def close_to(self, depth: int) -> None:
        while len(self._open) > depth:
            self.output.append(f"</{self._tags[self._open.pop()]}>")
            self._reopened.pop()

    def _begin(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = ((name, value) for name, value in attrs[:MAX_ATTRIBUTES] if name.isalpha())
        attributes = "".join(f' {name}="{escape(value or "")}"' for name, value in named)
        self._elements += 1
        self._copied += sum(self._reopened)
        if tag not in _VOID:
            self._open.append(tag)
            self._reopened.append(len(attributes) if tag in _REOPENED else 0)
        if len(self._open) > MAX_DEPTH:
            raise too_deep()
        if self._elements > MAX_ELEMENTS or self._copied > MAX_COPIED_CHARACTERS:
            raise too_many()
        self.output.append(f"<{self._tags[tag]}{attributes}>")
