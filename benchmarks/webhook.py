"""The agents' webhook under load, with each connection reporting on a task of its own."""

import asyncio
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench, Figure
from benchmarks.clients import post_all
from tests.support.scripted import chunk

AT_ONCE = 32
ROUNDS = 3


def measure(bench: Bench) -> Iterator[Figure]:
    floor, server = bench.floor(), bench.taskbay().start()
    agent = server.api.connect(name="Load")
    ours = server.port, f"/api/webhooks/a2a/{agent['id']}", agent["webhookToken"]

    def rate(target: tuple[int, str, str], requests: int, events: int) -> float:
        singles = [chunk("A few more words. ", f"task-{lane}") for lane in range(AT_ONCE)]
        lanes = [[[event] * events if events > 1 else event] * requests for event in singles]
        return AT_ONCE * requests * events / asyncio.run(post_all(*target, lanes))

    def one_round() -> tuple[float, float, float]:
        return rate((floor, "/hook", ""), 20, 1), rate(ours, 20, 1), rate(ours, 5, 100)

    one_round()
    baseline, single, batched = map(median, zip(*(one_round() for _ in range(ROUNDS)), strict=True))
    for work, value, least in ("one event", single, 3), ("100 events", batched, 20):
        work = f"Webhook, {work} a request, {AT_ONCE} at once"
        yield Figure(work, value, "events/s", baseline, f"≥ {least}", value >= least * baseline)
