"""What comes piece by piece: the pages of a list, a task's events, and a file."""

import re
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from taskbay_client import exactjson
from taskbay_client.errors import Unreachable
from taskbay_client.exactjson import JsonObject
from taskbay_client.flows import Deadline, Dropped, Emit, Flow, Items, Pause, Read
from taskbay_client.server import Server, back_off

_FILE_PATH = re.compile(r"/api/(artifacts/[0-9a-f]{64}|entries/\d+/\w+)(\?[!-~]*)?")
_DOWNLOAD_ATTEMPTS = 3


def pages(server: Server, path: str, **params: object) -> Items[JsonObject]:
    """A page is read when its first item is wanted."""
    while True:
        page = yield from server.call("GET", path, params=params)
        for item in page["items"]:
            yield Emit(item)
        if not page["next"]:
            return
        params["cursor"] = page["next"]


def events(server: Server, task_id: str, after: int) -> Items[JsonObject]:
    """A stream also ends when its server stops, so it is over only if the task had ended before."""
    path, until, had_ended = f"/api/tasks/{task_id}", None, False
    while True:
        headers = {"Last-Event-ID": str(after)}
        yield from server.send("GET", f"{path}/events", headers=headers, stream=True, until=until)
        until, unread = Deadline(None), bytearray()
        with suppress(Dropped):
            while chunk := (yield Read()):
                unread += chunk
                if b"\n" not in chunk:
                    continue
                *frames, unread = unread.split(b"\n\n")
                for frame in frames:
                    fields = dict(line.partition(b": ")[::2] for line in bytes(frame).split(b"\n"))
                    if b"data" in fields:
                        after = int(fields[b"id"])
                        yield Emit(exactjson.loads(fields[b"data"]))
            if had_ended:
                return
            had_ended = bool((yield from server.call("GET", path, until=until))["finishedAt"])
            if had_ended:
                continue
        yield Pause(next(back_off(1)))


def download(server: Server, url: str, target: Path) -> Flow[Path]:
    """An agent chooses a part's URL, so the token goes to none but this server's files."""
    path = url.removeprefix(server.url)
    if not _FILE_PATH.fullmatch(path):
        raise ValueError("That is not a file that this Taskbay stores.")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Name the file to write.")
    partial, delays = target.with_name(f".{uuid4().hex}.part"), back_off()
    try:
        for _ in range(_DOWNLOAD_ATTEMPTS):
            yield from server.send("GET", path, stream=True)
            with suppress(Dropped):
                with partial.open("wb") as file:
                    while chunk := (yield Read()):
                        file.write(chunk)
                return partial.replace(target)
            yield Pause(next(delays))
        raise Unreachable("The download broke off each time.")
    finally:
        partial.unlink(missing_ok=True)
