"""An original's outline: its text, with a gap for the base64 of each file that is kept apart.

A gap is made only where encoding the file gives back the very same characters. It lies between two
control characters, and names the file, its spelling and its length. An agent's text may look like
an outline, so only what `outline` returned may be read as one.
"""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from taskbay.protocol import slices
from taskbay.protocol.parts import url_of

_MARK = "\x01"
_GAP = re.compile(r"\x01(\w*)[^\x01]*\x01?=*")
_LINE_BYTES, _LINE = 57, 76
_MOST_PASSES = 16


class _Spelling(NamedTuple):
    plus: bytes = b"+"
    slash: bytes = b"/"
    line_end: bytes = b""


# Gaps store these names.
_SPELLINGS = {
    "plain": _Spelling(),
    "url": _Spelling(b"-", b"_"),
    "slash": _Spelling(slash=rb"\/"),
    "plus": _Spelling(plus=rb"\u002B"),
    "lf": _Spelling(line_end=rb"\n"),
    "crlf": _Spelling(line_end=rb"\r\n"),
}


def outline(original: str, files: Iterable[tuple[str, bytes]]) -> str | None:
    """`files` are digests and bytes. One that is short, or spelt in another way, stays in place.

    Returns None if there is no gap to make.
    """
    search = _Search(original)
    for digest, content in files:
        if len(content) >= _LINE_BYTES:
            search.find(digest, content)
    pieces, done = list[str](), 0
    for start, (stop, gap) in sorted(search.gaps.items()):
        if start >= done:
            pieces += original[done:start], f"{gap} {stop - start}"
            done = stop
    pieces.append(original[done:])
    return _MARK.join(pieces) if done and not any(_MARK in each for each in pieces) else None


def size_of(outlined: str) -> int:
    """The bytes of its original."""
    pieces = outlined.split(_MARK)
    gaps = sum(int(gap.rpartition(" ")[2]) for gap in pieces[1::2])
    return gaps + sum(len(text.encode()) for text in pieces[::2])


def digests_in(outlined: str) -> set[str]:
    return {gap.partition(" ")[0] for gap in outlined.split(_MARK)[1::2]}


def fill(
    outlined: str, read: Callable[[str], Iterable[bytes]], start: int, stop: int
) -> Iterator[bytes]:
    """A range of the original's bytes, in pieces. `read` yields those of a file."""
    position = 0
    for index, piece in enumerate(outlined.split(_MARK)):
        contents: Iterable[bytes] = [piece.encode()]
        if index % 2:
            digest, spelling, length = piece.split()
            if position + int(length) <= start:
                position += int(length)
                continue
            contents = _spell(read(digest), _SPELLINGS[spelling])
        for content in contents:
            if wanted := content[max(start - position, 0) : stop - position]:
                yield wanted
            if (position := position + len(content)) >= stop:
                return


def with_urls(outlined: str) -> str:
    """For a person to read. It may have been cut short anywhere."""
    return _GAP.sub(lambda gap: url_of(gap[1]), outlined)


class _Search:
    """Files mostly come in the order of their event's parts, so each is sought after the last."""

    def __init__(self, original: str) -> None:
        self.gaps: dict[int, tuple[int, str]] = {}
        self._text, self._position = original, 0
        self._spellings = list(_SPELLINGS)
        self._allowance = _MOST_PASSES * len(original)

    def find(self, digest: str, content: bytes) -> None:
        for name in self._spellings:
            head = b"".join(_spell([content[:_LINE_BYTES]], _SPELLINGS[name])).decode()
            for start in self._places_of(head):
                if stop := self._end_of(content, _SPELLINGS[name], start):
                    self.gaps[start], self._position = (stop, f"{digest} {name}"), stop
                    self._spellings.sort(key=name.__ne__)
                    return

    def _places_of(self, head: str) -> Iterator[int]:
        """Where a string, or the content of a `data:` URL, begins so."""
        for at, end in (self._position, len(self._text)), (0, self._position):
            while self._allowance > 0 and at < end:
                found = self._text.find(head, at, end)
                after = end if found < 0 else found + len(head)
                self._allowance, at = self._allowance - (after - at), after
                if found > 0 and self._text[found - 1] in '",' and found not in self.gaps:
                    yield found

    def _end_of(self, content: bytes, spelling: _Spelling, position: int) -> int | None:
        for piece in _spell((content[each] for each in slices.of(0, len(content))), spelling):
            self._allowance -= len(piece)
            if not self._text.startswith(piece.decode(), position):
                return None
            position += len(piece)
        return position if self._text.startswith(("=", '"', "\\"), position) else None


def _spell(contents: Iterable[bytes], spelling: _Spelling) -> Iterator[bytes]:
    """Without the padding, which has spellings of its own."""
    for index, lines in enumerate(_in_whole_lines(contents)):
        text = base64.b64encode(lines).rstrip(b"=")
        if end := spelling.line_end:
            text = end.join(text[at : at + _LINE] for at in range(0, len(text), _LINE))
            text = end + text if index else text
        for plain, spelt in (b"+", spelling.plus), (b"/", spelling.slash):
            text = text if plain == spelt else text.replace(plain, spelt)
        yield text


def _in_whole_lines(contents: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for content in contents:
        rest += content
        if whole := len(rest) - len(rest) % _LINE_BYTES:
            yield rest[:whole]
            rest = rest[whole:]
    if rest:
        yield rest
