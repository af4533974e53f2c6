"""How many streams the web processes hold open. Each keeps its own count fresh in the cache."""

import asyncio
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from django.core.cache import cache
from redis import RedisError

REPORT_SECONDS = 2

# A cache cannot list its keys, so each process takes one of a fixed row. A dead one's lapses.
_SLOTS = [f"streams:{number}" for number in range(256)]
_LAPSE_SECONDS = 5 * REPORT_SECONDS


async def report(count: Callable[[], Counter[str]]) -> None:
    """Publish this process's count until cancelled."""
    process, slot = uuid.uuid4().hex, ""
    while True:
        with suppress(RedisError):
            slot = await asyncio.to_thread(_publish, process, slot, count())
        await asyncio.sleep(REPORT_SECONDS)


def by_process() -> list[Counter[str]]:
    return [counts for _, counts in cache.get_many(_SLOTS).values()]


def _publish(process: str, slot: str, counts: Counter[str]) -> str:
    entry = (process, counts)
    if slot and cache.get(slot, [None])[0] == process:
        cache.set(slot, entry, _LAPSE_SECONDS)
        return slot
    return next((each for each in _SLOTS if cache.add(each, entry, _LAPSE_SECONDS)), "")
