"""Database work that many coroutines ask for at about the same time, done in one go."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextvars import Context
from typing import Generic, TypeAlias, TypeVar

from taskbay.db.threads import Pool
from taskbay.turns import working_for

T = TypeVar("T")
R = TypeVar("R")
# Items, with their weights and their answers, by whose work they are.
Queues: TypeAlias = dict[Hashable, deque[tuple[T, int, asyncio.Future[R]]]]


def rest_after(began: float, count: int, longest: float) -> float:
    """How long to let more work gather, after doing `count` pieces together.

    Work that comes one piece at a time never waits. A crowd's takes about a fifth of the time.
    """
    return min(4 * (time.monotonic() - began), longest) if count > 1 else 0


class Batcher(Generic[T, R]):
    """Calls `work` in a thread, with all that was submitted during its last call.

    `work` returns a result for each item. A batch weighs about `most` at most, and those who say
    whom they are `working_for` take turns at filling it.
    """

    def __init__(
        self, name: str, work: Callable[[list[T]], Sequence[R]], most: int, longest_rest: float = 0
    ) -> None:
        self._thread = Pool(name, 1)
        self._work, self._most, self._longest_rest = work, most, longest_rest
        self._running: dict[asyncio.AbstractEventLoop, tuple[asyncio.Task[None], Queues[T, R]]] = {}

    async def submit(self, item: T, weight: int = 1) -> R:
        if (loop := asyncio.get_running_loop()) not in self._running:
            queues: Queues[T, R] = {}
            self._running[loop] = loop.create_task(self._run(queues), context=Context()), queues
        _, queues = self._running[loop]
        answer: asyncio.Future[R] = loop.create_future()
        queues.setdefault(working_for.get(), deque()).append((item, weight, answer))
        return await answer

    async def _run(self, queues: Queues[T, R]) -> None:
        try:
            while batch := self._take(queues):
                await self._answer(batch, self._longest_rest * (not queues))
                await asyncio.sleep(0)  # Those who have more come back for the next batch.
        finally:
            del self._running[asyncio.get_running_loop()]

    async def _answer(self, batch: dict[asyncio.Future[R], T], longest_rest: float) -> None:
        began = time.monotonic()
        try:
            results = await self._thread.run(self._work, list(batch.values()))
        except Exception as error:
            for answer in batch:
                if not answer.done():
                    answer.set_exception(error)
            return
        # Before the answers, so that each caller comes back with all that it has by then.
        if rest := rest_after(began, len(batch), longest_rest):
            await asyncio.sleep(rest)
        for answer, result in zip(batch, results, strict=True):
            if not answer.done():
                answer.set_result(result)

    def _take(self, queues: Queues[T, R]) -> dict[asyncio.Future[R], T]:
        batch, room = {}, self._most
        while queues and room > 0:
            queue = queues.pop(owner := next(iter(queues)))
            item, weight, answer = queue.popleft()
            if queue:
                queues[owner] = queue
            if not answer.cancelled():
                batch[answer], room = item, room - weight
        return batch
