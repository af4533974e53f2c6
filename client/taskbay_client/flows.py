"""The client's logic is written once, as flows: generators that yield what they need done.

A driver does each step and sends its result back in, or throws in what it raised, Ctrl-C
included. `sync_driver` does that for plain code, and `async_driver` for asyncio.
"""

import math
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Send(NamedTuple):
    """Gives a `Response`, or raises `Dropped`. With `stream`, `Read` gives a 2xx's body."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    seconds: float
    stream: bool

    def __repr__(self) -> str:
        """Without the token, which a traceback with its locals would show."""
        return f"<{self.method} {self.url}>"


class Read(NamedTuple):
    """Gives the next bytes of the streamed response, and none at its end. Raises `Dropped`."""


class Pause(NamedTuple):
    seconds: float


class Call(NamedTuple):
    """Gives what the caller's own function returns, which the async driver awaits if it can."""

    function: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class Emit(Generic[T]):
    """Hands an item to whoever iterates."""

    item: T


Step: TypeAlias = Send | Read | Pause | Call
Flow: TypeAlias = Generator[Step, Any, T]
Items: TypeAlias = Generator[Step | Emit[T], Any, None]


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Dropped(Exception):
    """The connection failed. Unless `unsent`, the request may have arrived."""

    def __init__(self, reason: str, *, unsent: bool = False) -> None:
        super().__init__(reason)
        self.unsent = unsent


class Deadline:
    """So many seconds from now. None is never."""

    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not seconds >= 0:
            raise ValueError("A timeout is a number of seconds, 0 or more.")
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())
