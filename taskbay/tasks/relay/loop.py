"""Claims due work and runs it, keeps its leases, and is the clock for everything else."""

import asyncio
import functools
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NamedTuple
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import module_has_submodule

from taskbay.db.threads import Pool
from taskbay.db.threads import relay as database
from taskbay.live import listen
from taskbay.tasks.commands.outbox import RELAY_GROUP
from taskbay.tasks.models import Action, Command, Task
from taskbay.tasks.relay import claims
from taskbay.tasks.relay.follower import LeaseLost, follow
from taskbay.tasks.relay.sender import dispatch, starts
from taskbay.turns import working_for

logger = logging.getLogger(__name__)

MAX_TASKS = 5000
# However full the relay is, an agent that has fewer than this is given more.
LEAST_TASKS_OF_AGENT = 50
SWEEP_SECONDS = 2
# How soon to look again at an agent whose commands are left, since the relay is behind with it.
CATCH_UP_SECONDS = 0.1
GRACE_SECONDS = 3

# The relay's own threads may all be busy with batches, and leases must not wait behind those.
_clock = Pool("relay-clock", 2)


class Work(NamedTuple):
    agent_id: UUID
    task: asyncio.Task[None]


Running = dict[UUID, Work]


async def run() -> None:
    """Relay until cancelled."""
    running: Running = {}
    if settings.TASKBAY_EMBEDDED:
        await database.run(claims.abandon)  # The only relay of this store is this one.
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_claim(running))
            group.create_task(_every(settings.TASKBAY_LEASE_SECONDS / 3, lambda: _renew(running)))
            group.create_task(_every(SWEEP_SECONDS, lambda: _clock.run(_sweep)))
    finally:
        await _stop(running)


async def _claim(running: Running) -> None:
    async with listen(RELAY_GROUP) as wakeups:
        while True:
            round_ = asyncio.create_task(_claim_round(running))
            try:
                wait = await asyncio.shield(round_)
            finally:
                # Its thread would go on after a stop, and what it claimed would never be sent.
                await round_
            await wakeups.next(wait)


async def _claim_round(running: Running) -> float:
    """Start the work that is due, and return how long the next round can wait."""
    behind = starts.behind_by(claims.COMMANDS_A_ROUND)
    try:
        due = await database.run(claims.claim_due, *_room_beside(running), behind)
    except Exception:
        logger.exception("The relay could not claim work.")
        return SWEEP_SECONDS
    for command in due.commands:
        _start(running, command, dispatch(command))
    for task in due.tasks:
        _start(running, task, follow(task))
    if any(command.action == Action.CANCEL for command in due.commands):
        with suppress(Exception):  # Else the next renewal closes the stream, which may end a run.
            await _renew(running)
    longest = CATCH_UP_SECONDS if behind else SWEEP_SECONDS
    if not due.next_at:
        return longest
    return min(longest, max((due.next_at - timezone.now()).total_seconds(), 0.01))


def _room_beside(running: Running) -> tuple[int, list[UUID]]:
    """How many more tasks to follow, and the agents whose tasks must wait."""
    if (room := MAX_TASKS - len(running)) > 0:
        return room, []
    held = Counter(work.agent_id for work in running.values())
    busy = [agent_id for agent_id, count in held.items() if count >= LEAST_TASKS_OF_AGENT]
    return LEAST_TASKS_OF_AGENT, busy


def _start(running: Running, leased: Command | Task, work: Coroutine[None, None, None]) -> None:
    lease = leased.lease
    assert lease

    async def run_work() -> None:
        working_for.set(leased.agent_id)
        try:
            await work
        except LeaseLost:
            pass
        except Exception:
            logger.exception("The relay dropped some work, which is due again when its lease ends.")
        finally:
            del running[lease]

    running[lease] = Work(leased.agent_id, asyncio.create_task(run_work()))


async def _renew(running: Running) -> None:
    if leases := set(running):
        for lost in leases - await _clock.run(claims.renew, leases):
            if work := running.get(lost):
                work.task.cancel()


def _sweep() -> None:
    """Call `sweep` in each app's jobs.py, for work whose job was lost or whose time has come."""
    for jobs in _job_modules():
        try:
            jobs.sweep()
        except Exception as error:
            logger.warning("The sweep of %s failed: %r", jobs.__name__, error)


@functools.cache
def _job_modules() -> list[ModuleType]:
    with_jobs = (app for app in apps.get_app_configs() if module_has_submodule(app.module, "jobs"))
    return [import_module(f"{app.name}.jobs") for app in with_jobs]


async def _every(seconds: float, action: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await action()
        except Exception:
            logger.exception("The relay's upkeep failed.")
        await asyncio.sleep(seconds)


async def _stop(running: Running) -> None:
    """Give sends a moment to be answered, since those that are cut off become uncertain."""
    with suppress(TimeoutError):
        async with asyncio.timeout(GRACE_SECONDS):
            while await _clock.run(claims.is_dispatching, set(running)):
                await asyncio.sleep(0.1)
    leases, work = set(running), [each.task for each in running.values()]
    for each in work:
        each.cancel()
    await asyncio.gather(*work, return_exceptions=True)
    if leases:
        await _clock.run(claims.abandon, leases)
