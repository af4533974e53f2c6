"""Taking in a large file, by the webhook and from a stream, while others are served."""

import base64
import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from benchmarks.bench import MB, Bench, Figure, at_most, peak_memory, processes_of
from tests.support.scripted import chunk
from tests.support.server import Server

SIZE = 40 * MB
SECONDS = 4  # Enough for any work that follows the file's arrival.


def measure(bench: Bench) -> Iterator[Figure]:
    url = bench.agent()

    def by_webhook(server: Server, size: int) -> Callable[[], object]:
        """The body is made beforehand and sent in one call, which leaves this process free."""
        parts = [{"raw": base64.b64encode(os.urandom(size)).decode()}]
        ending = {"id": "file", "status": {"state": "TASK_STATE_COMPLETED"}}
        event = {"task": ending | {"artifacts": [{"artifactId": "a", "parts": parts}]}}
        agent, body = server.api.connect(name="Script"), json.dumps(event).encode()

        def post() -> None:
            with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
                connection.request("POST", f"/api/webhooks/a2a/{agent['id']}", body, headers)
                assert connection.getresponse().status == 200

        return post

    def by_stream(server: Server, size: int) -> Callable[[], object]:
        agent = server.api.connect(url)
        return lambda: server.api.command(agent, text=json.dumps({"file": size}))

    for way, prepare in ("webhook", by_webhook), ("stream", by_stream):
        server = bench.taskbay().start()
        _ask(server, prepare(server, 1000), finished=1)
        at_rest, send = _ask(server, lambda: None, finished=1), prepare(server, SIZE)
        before = {each: peak_memory(each, reset=True) for each in processes_of(server).values()}
        meanwhile = _ask(server, send, finished=2)
        grown = max(peak_memory(process) - size for process, size in before.items())
        yield at_most(5, f"A 40 MB file by {way}: memory added", grown / MB, SIZE / MB, "MB")
        for kind, waits in meanwhile.items():
            work = f"A 40 MB file by {way}: the slowest other {kind}"
            yield at_most(3, work, max(waits), median(at_rest[kind]), "ms")
        work = f"A 40 MB file by {way}: the slowest request of all before it"
        yield Figure(work, max(map(max, at_rest.values())), "ms")
        server.kill()


def _ask(server: Server, send: Callable[[], object], *, finished: int) -> dict[str, list[float]]:
    """Milliseconds for the task list and another agent's event, until so many tasks are done."""
    agent, waits = server.api.connect(name="Other"), dict[str, list[float]](read=[], write=[])
    server.api.webhook(agent, chunk("word "))
    with ThreadPoolExecutor() as thread:
        sending, start, done = thread.submit(send), time.perf_counter(), 0
        while (began := time.perf_counter()) < start + SECONDS or done < finished:
            tasks = server.api.read("/api/tasks")["items"]
            read = time.perf_counter()
            server.api.webhook(agent, chunk("word "))
            waits["write"].append((time.perf_counter() - read) * 1000)
            waits["read"].append((read - began) * 1000)
            done = sum(task["state"] == "TASK_STATE_COMPLETED" for task in tasks)
            assert began < start + 30 * SECONDS, "The file did not arrive."
            time.sleep(0.02)
        sending.result()
    return waits
