"""A text that mostly repeats the one before it, kept as what is new and where to find the rest.

Texts are numbered, and each stores a body. A piece names a stretch of a body, never of another
text, so there is no chain: any text is at most `MOST_PIECES` stretches, joined.
"""

import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

MOST_PIECES = 128

_PROBE = 64
_SHORTEST_MATCH = 256
_NEAR = 32 * 1024
_MOST_PROBES, _MOST_FAR_PROBES = 2000, 32
# A body is read whole, so one of which little is still in use is let go.
_MOST_WASTE, _SMALL_BODY = 4, 1024


class Piece(NamedTuple):
    number: int
    start: int
    length: int


class Stored(NamedTuple):
    """A text's pieces, and the bodies that they name."""

    pieces: Sequence[Piece] = ()
    bodies: Mapping[int, str] = {}

    def text(self) -> str:
        return "".join(self.bodies[at][start : start + size] for at, start, size in self.pieces)


def store(text: str, number: int, last: Stored) -> Stored:
    """Of the result's bodies, only that of `number` is new."""
    pieces, done = [], 0
    for start, old_start, length in _matches(last.text(), text):
        pieces += [Piece(number, 0, start - done), *cut(last.pieces, old_start, length)]
        done = start + length
    pieces.append(Piece(number, 0, len(text) - done))
    pieces = _thinned(_worth_naming(pieces, number, last.bodies), number)

    placed, new, position, stored = [], [], 0, 0
    for piece in pieces:
        if piece.number == number:
            new.append(text[position : position + piece.length])
            piece, stored = piece._replace(start=stored), stored + piece.length
        placed.append(piece)
        position += piece.length
    bodies = {**last.bodies, number: "".join(new)}
    return Stored(placed, {at: bodies[at] for at in {number, *(each.number for each in placed)}})


def cut(pieces: Sequence[Piece], start: int, length: int) -> Iterator[Piece]:
    """The pieces of a stretch of their text."""
    ends, stop = list(accumulate(piece.length for piece in pieces)), start + length
    for index in range(bisect.bisect_right(ends, start), len(pieces)):
        if start >= stop:
            return
        piece, end = pieces[index], ends[index]
        yield Piece(piece.number, piece.start + piece.length - end + start, min(end, stop) - start)
        start = end


def _matches(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """Long stretches that are in both, as their start in `new`, their start in `old` and length.

    Probes go ever further apart while they miss, and a hit is followed both ways. The work is
    bounded, and what is missed is about as long as what has changed.
    """
    at = done = expected = 0
    step, far_probes = _PROBE, _MOST_FAR_PROBES
    for _ in range(_MOST_PROBES):
        if len(probe := new[at : at + _PROBE]) < _PROBE:
            return
        found = old.find(probe, expected, expected + _NEAR)
        if found < 0 and far_probes and step >= _SHORTEST_MATCH:
            found, far_probes = old.find(probe), far_probes - 1
        before, after = _extent(old, found, new, at, done) if found >= 0 else (0, 0)
        if before + after < _SHORTEST_MATCH:
            at, step = at + step, step * 2
            continue
        yield at - before, found - before, before + after
        at = done = at + after
        expected, step = found + after, _PROBE


def _extent(old: str, i: int, new: str, j: int, earliest: int) -> tuple[int, int]:
    """How far two texts agree before and after two places, but not before `earliest` in `new`."""
    return (
        _longest(min(i, j - earliest), lambda a, b: old[i - b : i - a] == new[j - b : j - a]),
        _longest(
            min(len(old) - i, len(new) - j), lambda a, b: old[i + a : i + b] == new[j + a : j + b]
        ),
    )


def _longest(limit: int, agree: Callable[[int, int], bool]) -> int:
    length, step = 0, _NEAR
    while step:
        if length + step <= limit and agree(length, length + step):
            length += step
        else:
            step //= 2
    return length


def _worth_naming(pieces: Sequence[Piece], own: int, bodies: Mapping[int, str]) -> Iterator[Piece]:
    used = Counter[int]()
    for piece in pieces:
        used[piece.number] += piece.length
    for piece in pieces:
        is_wasteful = len(bodies.get(piece.number, "")) > max(
            _SMALL_BODY, _MOST_WASTE * used[piece.number]
        )
        yield Piece(own, 0, piece.length) if is_wasteful or piece.length < _PROBE else piece


def _thinned(pieces: Iterable[Piece], own: int) -> list[Piece]:
    """While there are too many, the shortest run of them is stored anew, as one."""
    kept = []
    for number, group in groupby(pieces, lambda piece: piece.number):
        run = list(group)
        kept += [Piece(own, 0, sum(each.length for each in run))] if number == own else run
    if len(kept) <= MOST_PIECES:
        return [piece for piece in kept if piece.length]
    width = max(MOST_PIECES // 2, len(kept) // 4)
    starts = [0, *accumulate(piece.length for piece in kept)]
    length, first = min((starts[i + width] - starts[i], i) for i in range(len(starts) - width))
    return _thinned([*kept[:first], Piece(own, 0, length), *kept[first + width :]], own)
