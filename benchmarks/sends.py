"""Much new work at once: a backlog of sends, and a webhook batch that opens many tasks."""

import asyncio
import json
import re
import sys
import time
import uuid
from collections.abc import Iterator
from statistics import median
from typing import Any

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest, TaskState

from benchmarks.bench import Bench, Figure, cpu_seconds, processes_of
from benchmarks.clients import poster
from tests.support import cluster
from tests.support.processes import Process
from tests.support.scripted import chunk, status_update
from tests.support.server import READY, Server
from tests.support.waiting import wait_for

SENDS, AT_ONCE, ROUNDS = 300, 32, 3
ORDER = {"chunks": 3}
OPENED = 500

# They all fall due at one moment, which is late enough for a relay that is not woken to see it.
_BACKLOG = """
from datetime import timedelta
from django.db import transaction
from django.utils import timezone
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Command
user, agent = User.objects.get(), Agent.objects.get(pk="{agent}")
with transaction.atomic():
    for _ in range({count}):
        submit(user, Submission(agent=agent, parts=(TextPart({text!r}),)))
    Command.objects.unsettled().update(due_at=(due := timezone.now() + timedelta(seconds=2.5)))
print(due.timestamp())
"""

_LAST_STOPPED = """
from taskbay.tasks.models import Command, Task
assert not Command.objects.exclude(status="succeeded").exists()
assert Task.objects.filter(state="TASK_STATE_COMPLETED").count() == Command.objects.count()
print(Task.objects.latest("updated_at").updated_at.timestamp())
"""


def burst(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    for name, url in ("the SDK's server", sdk_agent(bench)), ("the fast agent", bench.agent()):
        agent, before = server.api.connect(url), cpu_seconds(server)
        rates, baselines = [], []
        for _ in range(ROUNDS):
            baselines.append(SENDS / asyncio.run(_send_with_sdk(url)))
            rates.append(SENDS / _deliver(server, agent))
        cpu = (cpu_seconds(server) - before) / (ROUNDS * SENDS)
        ours, baseline = median(rates), median(baselines)
        work = f"A burst of messages to {name}"
        yield Figure(work, ours, "messages/s", baseline, "≥ 0.5", ours >= baseline / 2)
        yield Figure(f"{work}: CPU for each", cpu * 1000, "ms")
    if cluster.ENABLED:
        yield _share_of_second_relay(bench, server, agent)


def opening_batch(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    bulk, other = (server.api.connect(name=name) for name in ("Bulk", "Other"))
    path = f"/api/webhooks/a2a/{other['id']}"

    async def one_round(state: str) -> tuple[float, float]:
        """The batch's seconds, and those of the slowest of another agent's writes meanwhile."""
        batch = [status_update(state, "Checking.", str(uuid.uuid4())) for _ in range(OPENED)]
        async with poster(server.port, path, other["webhookToken"]) as post:
            await post(chunk("More. "))
            start, slowest = time.perf_counter(), 0.0
            opening = asyncio.create_task(asyncio.to_thread(server.api.webhook, bulk, batch))
            while not opening.done():
                began = time.perf_counter()
                await post(chunk("More. "))
                slowest = max(slowest, time.perf_counter() - began)
                await asyncio.wait([opening], timeout=0.02)
            await opening
            return time.perf_counter() - start, slowest

    for kind, state in ("working", "working"), ("asking", "input_required"):
        rounds = [asyncio.run(one_round(state)) for _ in range(ROUNDS)]
        whole, slowest = map(median, zip(*rounds, strict=True))
        work = f"A batch that opens {OPENED} {kind} tasks"
        yield Figure(work, whole * 1000, "ms")
        yield Figure(f"{work}: the slowest other write", slowest * 1000, "ms")


def sdk_agent(bench: Bench) -> str:
    """Start an agent on the SDK's server, and return its URL."""
    command = [sys.executable, "-m", "benchmarks.sdk_agent"]
    process = bench.enter_context(Process(command, bench.scratch() / "log"))
    process.wait_until(lambda: "http://" in process.output)
    return str(re.findall(r"http://\S+", process.output)[0])


def _deliver(server: Server, agent: dict[str, Any]) -> float:
    """Seconds from when a backlog falls due until its last task has completed."""
    backlog = _BACKLOG.format(agent=agent["id"], count=SENDS, text=json.dumps(ORDER))
    due = float(server.python(backlog))
    newest, seen = None, object()
    time.sleep(max(due - time.time(), 0))
    while newest != seen:  # Asking more often would take the server's time.
        time.sleep(2)
        seen, newest = newest, server.api.read("/api/tasks", limit=1)["items"]
    for busy in "TASK_STATE_SUBMITTED", "TASK_STATE_WORKING":
        wait_for(lambda: not server.api.read("/api/tasks", state=busy)["items"])  # noqa: B023
    return float(server.python(_LAST_STOPPED)) - due


def _share_of_second_relay(bench: Bench, server: Server, agent: dict[str, Any]) -> Figure:
    second = Process([*server.program, "relay"], bench.scratch() / "log", env=server.env)
    server.processes["second"] = second
    second.wait_until(lambda: READY["relay"] in second.output)

    def used() -> list[float]:
        return [sum(processes_of(server)[name].cpu_times()[:2]) for name in ("relay", "second")]

    before = used()
    _deliver(server, agent)
    spent = [now - then for now, then in zip(used(), before, strict=True)]
    return Figure(
        "A burst of messages: a second relay's share of the CPU", spent[1] / sum(spent) * 100, "%"
    )


async def _send_with_sdk(url: str) -> float:
    async with httpx.AsyncClient(timeout=120, trust_env=False) as http:
        client = await create_client(url, ClientConfig(httpx_client=http))
        unsent = iter(range(SENDS))

        async def send() -> None:
            for _ in unsent:
                parts = [Part(text=json.dumps(ORDER))]
                message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=parts)
                request = SendMessageRequest(message=message)
                *_, last = [event async for event in client.send_message(request)]
                assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED

        start = time.perf_counter()
        await asyncio.gather(*(send() for _ in range(AT_ONCE)))
        return time.perf_counter() - start
