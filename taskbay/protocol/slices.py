"""Work on tens of megabytes, done so that the process goes on serving others.

One call into C holds the interpreter's lock until it returns. A thread that merely computes is
little better: another then waits 5 ms for the lock after each query, read and write.
"""

import asyncio
import codecs
import time
from collections.abc import Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar

LARGE = 512 * 1024
SLICE = 57 * 4 * 128  # Whole lines of base64, whether as bytes or as characters.

P = ParamSpec("P")
T = TypeVar("T")


def give_way() -> None:
    """On an event loop, those who wait are waiting for this very thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        time.sleep(0.00001)


def of(start: int, stop: int) -> Iterator[slice]:
    """A range in slices, with a turn for other threads after each but the last."""
    for at in range(start, stop, SLICE):
        if at > start:
            give_way()
        yield slice(at, min(at + SLICE, stop))


def join(pieces: Iterable[str]) -> str:
    """CPython extends a local string in place. Where it cannot, long steps keep the copies few."""
    text, waiting, size = "", [], 0
    for piece in pieces:
        waiting.append(piece)
        if (size := size + len(piece)) > len(text) // 64:
            text += "".join(waiting)
            waiting, size = [], 0
    text += "".join(waiting)
    return text


def copy(text: str, start: int, stop: int) -> str:
    return (
        text[start:stop] if stop - start < LARGE else join(text[each] for each in of(start, stop))
    )


def encode(text: str) -> Iterator[bytes]:
    return (text[each].encode() for each in of(0, len(text)))


def decode(content: bytes | bytearray, encoding: str, errors: str = "strict") -> str:
    if len(content) >= LARGE:
        try:
            pieces = (bytes(content[each]) for each in of(0, len(content)))
            return join(codecs.iterdecode(pieces, encoding, errors))
        except UnicodeDecodeError:
            pass  # Its position is within a slice.
    return content.decode(encoding, errors)


async def run(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Work on so many bytes, off the event loop if they are many."""
    if size < LARGE:
        return work(*args, **kwargs)
    return await asyncio.to_thread(work, *args, **kwargs)
