"""Disk taken by a task that is polled, and by files."""

import base64
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import psycopg

from benchmarks.bench import MB, PROFILE, Bench, Figure, at_most
from tests.support.scripted import ScriptedAgent, task
from tests.support.server import Server
from tests.support.waiting import wait_for

TASK_SIZE, POLLS = 5 * MB, 20
FILE_SIZE, FILES = 40 * MB, 9

_STAGED = "from artifacts.models import StagedPiece; print(StagedPiece.objects.count())"


def measure(bench: Bench) -> Iterator[Figure]:
    text, file = os.urandom(TASK_SIZE // 2).hex(), _file(TASK_SIZE)
    kinds: dict[str, Callable[[int], dict[str, str]]] = {
        "restamped": lambda _: {"text": text},
        "growing": lambda poll: {"text": text + "One more line.\n" * 20 * poll},
        "holding a file": lambda _: file,
    }
    for kind, part in kinds.items():  # The baseline is what those polls carry.
        work = f"A 5 MB task, {kind}: disk added by {POLLS} more polls"
        yield at_most(0.1, work, _polled(bench, part) / MB, POLLS * TASK_SIZE / MB, "MB")
    for sender in "an agent", "a person":
        work = f"360 MB of files from {sender}: disk added"
        yield at_most(1.1, work, _uploaded(bench, sender) / MB, FILES * FILE_SIZE / MB, "MB")


def _polled(bench: Bench, part: Callable[[int], dict[str, str]]) -> int:
    """Taskbay asks again only once it has stored the last answer."""
    server, sizes = bench.taskbay().start(), list[int]()

    def answer(call: Any) -> None:
        sizes.append(_disk_of(server))
        snapshot = task(artifacts=[{"artifactId": "a", "parts": [part(len(sizes))]}])
        snapshot["status"]["timestamp"] = f"2026-01-01T00:00:{len(sizes):02}Z"
        call.result(snapshot if call.method == "GetTask" else {"task": snapshot})

    remote = ScriptedAgent(answer, streaming=False)
    bench.callback(remote.stop)
    server.api.command(server.api.connect(remote.url), text="Go")
    for count in range(POLLS + 2):
        wait_for(lambda: len(sizes) > count)  # noqa: B023
    server.kill()
    return sizes[POLLS + 1] - sizes[1]


def _uploaded(bench: Bench, sender: str) -> int:
    server = bench.taskbay().start()
    remote = ScriptedAgent(lambda call: call.result({"task": task("completed", call.json["id"])}))
    bench.callback(remote.stop)
    script, agent = server.api.connect(name="Script"), server.api.connect(remote.url)
    before = _disk_of(server)
    for number in range(FILES):
        parts = [_file(FILE_SIZE)]
        if sender == "an agent":
            update = {"taskId": "files", "artifact": {"artifactId": str(number), "parts": parts}}
            server.api.webhook(script, {"artifactUpdate": update})
        else:
            server.api.settled(server.api.command(agent, parts=parts))
            remote.calls.clear()
    wait_for(lambda: server.python(_STAGED) == "0")
    added = _disk_of(server) - before
    server.kill()
    return added


def _file(size: int) -> dict[str, str]:
    return {"raw": base64.b64encode(os.urandom(size)).decode()}


def _disk_of(server: Server) -> int:
    """Files and the database, with its free pages. Its WAL is reused, and so is left out."""
    files = sum(path.stat().st_size for path in server.data_dir.glob(f"blobs/*/{'?' * 64}"))
    if PROFILE == "cluster":
        with psycopg.connect(server.env["DATABASE_URL"]) as connection:
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
    else:
        with closing(sqlite3.connect(server.data_dir / "taskbay.sqlite3")) as database:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            [(size,)] = database.execute(pages)
    return files + int(size)
