"""Taking turns, so that one agent's or one destination's backlog holds up nobody else's work."""

import asyncio
import itertools
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from django.db import connection
from django.db.models import Model, QuerySet

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)

# Whose work the present coroutine does, such as an agent's id.
working_for = ContextVar[Hashable]("working_for", default=None)

_closing = threading.Event()


def fair_round(due: QuerySet[M], owner: str, size: int, **locking: Any) -> list[M]:
    """About `size` rows in all, and at least one of each owner's, who take turns in the list.

    With `locking`, which is for `select_for_update`, they are rows that nobody else has locked.
    """
    free = due.select_for_update(skip_locked=True, **locking) if locking else due
    first = list(free[: size + 1])
    if len(first) <= size:
        return first
    owners = list(due.order_by().values_list(owner, flat=True).distinct())
    if len(owners) <= 1:
        return first[:size]
    shares = [free.filter(**{owner: each})[: max(size // len(owners), 1)] for each in owners]
    return [row for turn in itertools.zip_longest(*shares) for row in turn if row]


class Shares:
    """Lets each owner have only `size` calls in a queue, so that another's is soon at its head."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._places = WeakValueDictionary[Hashable, asyncio.Semaphore]()
        self._calls = Counter[Hashable]()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """One of `working_for`'s places. Work for nobody in particular needs none."""
        if (owner := working_for.get()) is None:
            yield
            return
        self._calls[owner] += 1
        try:
            async with self._places.setdefault(owner, asyncio.Semaphore(self._size)):
                yield
        finally:
            self._calls[owner] -= 1
            if not self._calls[owner]:
                del self._calls[owner]

    def behind_by(self, calls: int) -> list[Any]:
        """The owners with that many calls that have a place, or wait for one."""
        return [owner for owner, count in self._calls.items() if count >= calls]


@dataclass(frozen=True, slots=True)
class _Job:
    owner: Hashable
    work: Callable[..., object]
    arguments: tuple[Hashable, ...]


class Lanes:
    """For jobs that wait on someone else's server. They take at most `width` of a worker's threads.

    An owner has one job running at a time. A job that has to wait gives its thread back, and one
    that is running takes it up afterwards. It is lost if the worker stops, so it must be a row too.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self._lock = threading.Lock()
        self._running: set[Hashable] = set()
        # Both in order of arrival. A job that the sweep queues again keeps its one place.
        self._waiting: dict[Hashable, dict[_Job, None]] = {}

    def run(self, owner: Hashable, work: Callable[..., object], *arguments: Hashable) -> None:
        job = _Job(owner, work, arguments)
        with self._lock:
            if owner in self._running or len(self._running) >= self.width:
                self._waiting.setdefault(owner, {})[job] = None
                return
            self._running.add(owner)
        try:
            work(*arguments)
        finally:
            self._take_up_after(job)

    def _take_up_after(self, last: _Job) -> None:
        while job := self._next(last.owner):
            last = job
            try:
                job.work(*job.arguments)
            except Exception:
                logger.exception("The job %s%s failed.", job.work.__name__, job.arguments)
                release_connection()

    def _next(self, finished: Hashable) -> _Job | None:
        with self._lock:
            self._running.remove(finished)
            if finished in self._waiting:  # It goes to the back.
                self._waiting[finished] = self._waiting.pop(finished)
            ready = (jobs for owner, jobs in self._waiting.items() if owner not in self._running)
            if _closing.is_set() or not (jobs := next(ready, None)):
                return None
            del jobs[job := next(iter(jobs))]
            if not jobs:
                del self._waiting[job.owner]
            self._running.add(job.owner)
            return job


DELIVERIES = Lanes(8)
AGENT_CALLS = Lanes(4)
DOCUMENTS = Lanes(2)
LANE_THREADS = DELIVERIES.width + AGENT_CALLS.width + DOCUMENTS.width


def close_lanes() -> None:
    """The worker is stopping. Jobs that still wait are left to the sweep."""
    _closing.set()


def release_connection() -> None:
    """Before a long wait, so that those who wait do not drain PostgreSQL's pool."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
