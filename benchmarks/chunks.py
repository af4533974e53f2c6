"""What one more chunk costs as its task grows, while someone watches."""

import asyncio
from collections.abc import Iterator

import psycopg

from benchmarks.bench import PROFILE, Bench, Figure, cpu_seconds, growth, processes_of
from benchmarks.clients import post_all
from tests.support.scripted import chunk
from tests.support.server import Server
from tests.support.sockets import frame_with, signed_in, watch

POINTS = 100, 1_000, 10_000
SAMPLE = 100


def measure(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    agent = server.api.connect(name="Load")
    hook = server.port, f"/api/webhooks/a2a/{agent['id']}", agent["webhookToken"]
    task = server.api.webhook(agent, chunk("word00000 "))["tasks"][0]
    client, sent = signed_in(server), 1
    cpu, written, shown = (dict[int, float]() for _ in range(3))

    for point in POINTS:
        # One request each, so that each has a row of its own.
        first = point - SAMPLE // 2
        asyncio.run(post_all(*hook, [(chunk(f"word{n:05} ") for n in range(sent, first))]))
        with watch(client, f"/conversations/{task['conversationId']}") as socket:
            server.api.webhook(agent, chunk("joined "))
            frame_with(socket, "joined")
            before, size = (cpu_seconds(server), _bytes_written(server)), 0
            for number in range(first + 1, sent := first + 1 + SAMPLE):
                server.api.webhook(agent, chunk(f"word{number:05} "))
                size += len(frame_with(socket, f"word{number:05}"))
            cpu[point] = (cpu_seconds(server) - before[0]) / SAMPLE * 1000
            written[point] = (_bytes_written(server) - before[1]) / SAMPLE / 1000
            shown[point] = size / SAMPLE
    yield growth(1.5, "The 10,000th chunk against the 100th: CPU", cpu, "ms")
    yield growth(1.5, "The 10,000th chunk against the 100th: written", written, "kB")
    yield growth(1.5, "The 10,000th chunk against the 100th: sent to a page", shown, "B")


def _bytes_written(server: Server) -> int:
    if PROFILE == "embedded":
        return int(processes_of(server)["serve"].io_counters().write_chars)
    with psycopg.connect(server.env["DATABASE_URL"]) as connection:
        [(position,)] = connection.execute("SELECT pg_current_wal_lsn() - '0/0'").fetchall()
    return int(position)
