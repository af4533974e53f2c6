"""Taking in a large file, by the webhook and from a stream."""

import base64
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import MB, Bench, Figure, at_most, peak_memory, processes_of
from tests.support.server import Server

SIZE = 40 * MB


def measure(bench: Bench) -> Iterator[Figure]:
    url = bench.agent()

    def by_webhook(server: Server, size: int) -> None:
        content = {
            "artifactId": "a",
            "parts": [{"raw": base64.b64encode(os.urandom(size)).decode()}],
        }
        event = {"artifactUpdate": {"taskId": "file", "artifact": content}}
        server.api.webhook(server.api.connect(name="Script"), event)

    def by_stream(server: Server, size: int) -> None:
        task = server.api.start(server.api.connect(url), json.dumps({"file": size}))
        server.api.wait_for_state(task, "completed")

    for way, send in ("webhook", by_webhook), ("stream", by_stream):
        server = bench.taskbay().start()
        send(server, 1000)
        time.sleep(1)
        before = {each: peak_memory(each, reset=True) for each in processes_of(server).values()}
        waits = []
        with ThreadPoolExecutor() as thread:
            sending = thread.submit(send, server, SIZE)
            while not sending.done():
                start = time.perf_counter()
                server.api.read("/api/tasks")
                waits.append(time.perf_counter() - start)
                time.sleep(0.02)
            sending.result()
        time.sleep(3)  # The move to storage counts too.
        grown = max(peak_memory(process) - size for process, size in before.items())
        yield at_most(5, f"A 40 MB file by {way}: memory added", grown / MB, SIZE / MB, "MB")
        yield Figure(f"A 40 MB file by {way}: the slowest other request", max(waits) * 1000, "ms")
        server.kill()
