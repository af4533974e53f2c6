"""The words of HTML without its tags, in one pass and without building a tree."""

from contextlib import suppress
from html.parser import HTMLParser

# These may stand inside a word. Any other tag ends one.
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "cite", "code", "del", "em", "font", "i", "ins", "kbd"),
    *("mark", "q", "s", "samp", "small", "span", "strong", "sub", "u", "var", "wbr"),
}


class WordReader(HTMLParser):
    unread = frozenset({"script", "style"})

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._unread_depth = 0

    def read(self, markup: str) -> str:
        """A tag that is cut off is left out: `close` would rescan it from each of its `<`."""
        with suppress(ValueError):  # Python converts no character reference of thousands of digits.
            self.feed(f"{markup}\n")
        return " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._pass(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._pass(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unread_depth:
            self._pieces.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """A browser takes `<![…>` for a comment. Older Pythons raise on it."""
        return self.parse_bogus_comment(i)

    def _pass(self, tag: str, step: int) -> None:
        if tag in self.unread:
            self._unread_depth = max(self._unread_depth + step, 0)
        elif tag not in _INLINE:
            self.handle_data(" ")
