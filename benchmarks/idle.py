"""A server with nothing to do."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import MB, Bench, Figure, cpu_seconds, processes_of

SECONDS = 12


def measure(bench: Bench) -> Iterator[Figure]:
    server, starts = bench.taskbay(), []
    for _ in range(3):
        server.stop()
        start = time.perf_counter()
        server.start().api.read("/api/me")
        starts.append(time.perf_counter() - start)
    time.sleep(3)
    before = cpu_seconds(server)
    time.sleep(SECONDS)
    memory = sum(process.memory_info().rss for process in processes_of(server).values())
    yield Figure("Start to first answer", median(starts), "s")
    yield Figure("Idle CPU", (cpu_seconds(server) - before) / SECONDS * 100, "% of a core")
    yield Figure("Idle memory, all processes", memory / MB, "MB")
