"""Agents' streams, through the relay and into the database."""

import asyncio
import json
import time
from collections.abc import Iterator
from statistics import median, quantiles

import httpx

from benchmarks.agent import ENDING_SECONDS
from benchmarks.bench import MB, PROFILE, Bench, Figure, at_most, peak_memory, processes_of
from benchmarks.clients import read_with_sdk
from tests.support.api import text_of
from tests.support.waiting import wait_for

CHUNKS = 10_000
ROUNDS = 3
TASKS, SECONDS = 2000, 45

_COMMITTED_AFTER = """
from taskbay.tasks.models import Command
for command in Command.objects.select_related("task").order_by("created_at"):
    print((command.task.finished_at - command.created_at).total_seconds())
"""

# The machine's clocks are read together, to turn an agent's stamp into a time of day.
_DELAYS = """
import json, re, time
from taskbay.tasks.models import Event
epoch, delays = time.time() - time.monotonic(), []
for body, at in Event.objects.values_list("body", "received_at").iterator():
    if stamp := re.search(r"at(\\d+) ", body):
        delays.append(at.timestamp() - epoch - int(stamp[1]) / 1e9)
print(json.dumps(sorted(delays)))
"""


def one_fast_stream(bench: Bench) -> Iterator[Figure]:
    url, server = bench.agent(), bench.taskbay().start()
    agent, order = server.api.connect(url), {"chunks": CHUNKS}
    baselines = []
    for _ in range(ROUNDS):
        baselines.append(asyncio.run(read_with_sdk(url, dict(order)))[1])
        command = server.api.command(agent, text=json.dumps(order))
        time.sleep(2 * baselines[-1])  # Asking meanwhile would take the server's time.
        task = {"id": server.api.settled(command)["taskId"]}
        text = text_of(*server.api.wait_for_state(task, "completed")["artifacts"])
        assert text == "".join(f"word{number} " for number in range(CHUNKS))
    ours = median(map(float, server.python(_COMMITTED_AFTER).split()))
    limit = 1 if PROFILE == "embedded" else 1.3
    yield at_most(limit, "A stream of 10,000 chunks, committed", ours, median(baselines), "s")


def many_slow_streams(bench: Bench) -> Iterator[Figure]:
    url, server = bench.agent(), bench.taskbay().start()
    agent = server.api.connect(url)
    order = json.dumps({"chunks": SECONDS, "every": 1, "stamped": True, "waits": True})
    for _ in range(TASKS):
        last = server.api.command(agent, text=order)
    server.api.settled(last)
    httpx.post(f"{url}/go", trust_env=False)
    time.sleep(SECONDS + ENDING_SECONDS)
    wait_for(lambda: not server.api.read("/api/tasks", state="TASK_STATE_WORKING")["items"])

    processes = processes_of(server)
    memory = peak_memory(processes.get("relay", processes["serve"])) / MB
    delays = json.loads(server.python(_DELAYS))
    lost = TASKS * SECONDS - len(delays)
    work, p95 = f"{TASKS:,} streams at once", quantiles(delays, n=20)[-1]
    yield Figure(f"{work}: chunks lost", lost, "", target="0", met=lost == 0)
    yield Figure(f"{work}: p95 until stored", p95, "s", target="< 1", met=p95 < 1)
    yield Figure(f"{work}: the longest delay", delays[-1], "s")
    yield Figure(f"{work}: peak memory", memory, "MB", target="< 500", met=memory < 500)
