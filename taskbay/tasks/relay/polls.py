"""When a task is polled next, and the end of a poll that found nothing new."""

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from taskbay.db.batcher import Batcher
from taskbay.live import announce
from taskbay.protocol import slices
from taskbay.protocol.events import Received
from taskbay.tasks import ledger
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command, Delivery, Task

# Each poll waits longer than the last.
_BACKOFF = 1.7
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_FIRST_PAUSED_WAIT, _LONGEST_PAUSED_WAIT = 2.0, 120.0
# The part of its wait for which a quiet poll may keep its lease, so as to end with others.
_LINGERING = 1 / 480


def wait_for(task: Task) -> float:
    growth = _BACKOFF ** min(task.quiet_polls, 20)
    if task.is_paused:
        return min(_FIRST_PAUSED_WAIT * growth, _LONGEST_PAUSED_WAIT)
    return min(_FIRST_WAIT * growth, _LONGEST_WAIT)


def next_at(task: Task, now: datetime) -> datetime:
    """Up to a sixteenth of its wait early, so that tasks fall due together and share a round."""
    wait = wait_for(task)
    tick = 2 ** math.floor(math.log2(wait / 16))
    return datetime.fromtimestamp((now.timestamp() + wait) // tick * tick, UTC)


async def release_if_quiet(leased: Task, batch: Sequence[Received]) -> bool:
    """End the lease of a task whose poll leaves nothing to record. Returns whether it did."""
    if leased.problem or leased.forgotten or leased.is_finished:
        return False
    for received in batch:
        if not await slices.run(len(received.original), ledger.is_repeat, leased, received.event):
            return False
    tick = wait_for(leased) * _LINGERING
    await asyncio.sleep(tick - asyncio.get_running_loop().time() % tick)
    return await _quiet.submit(leased)


@transaction.atomic
def _release_all(leased: list[Task]) -> list[bool]:
    """Not those that have changed since their claim, or that an answer may have reached."""
    doubtful = (Delivery.DISPATCHING, Delivery.UNCERTAIN)
    in_doubt = Command.objects.filter(task=OuterRef("pk"), status__in=doubtful)
    tasks = Task.objects.filter(~Exists(in_doubt), pk__in=[task.pk for task in leased])
    free = tasks.filter(prompted=False).select_for_update(no_key=True, skip_locked=True)
    as_they_are = set(free.values_list("lease", "event_count"))
    unchanged = [(task.lease, task.event_count) in as_they_are for task in leased]
    now, by_time = timezone.now(), defaultdict[datetime, list[UUID]](list)
    for task in itertools.compress(leased, unchanged):
        by_time[next_at(task, now)].append(task.pk)
    for due_at, pks in by_time.items():
        released = Task.objects.filter(pk__in=pks)
        released.update(lease=None, due_at=due_at, quiet_polls=F("quiet_polls") + 1)
    announce(outbox.RELAY_GROUP)
    return unchanged


_quiet = Batcher("relay-polls", _release_all, 500)
