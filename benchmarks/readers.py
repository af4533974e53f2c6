"""Many readers, with nothing to read."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from typing import Any

from websockets.asyncio.client import connect

from benchmarks.bench import Bench, Figure, cpu_seconds
from tests.support.server import Server

READERS, PEOPLE = 400, 50
SETTLING, SECONDS = 15, 30
LIMIT = 5

Open = Callable[[AsyncExitStack, Server, dict[str, Any]], Awaitable[None]]


def measure(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay()
    code = f"from benchmarks.sample_store import fill_team; fill_team({READERS}, {PEOPLE})"
    readers = json.loads(server.python(code))
    server.start()
    for name, open_one in KINDS.items():
        share = asyncio.run(_at_rest(server, readers, open_one))
        work = f"CPU at rest with {READERS} {name}"
        yield Figure(work, share, "% of a core", target=f"≤ {LIMIT}", met=share <= LIMIT)


async def _at_rest(server: Server, readers: list[dict[str, Any]], open_one: Open) -> float:
    async with AsyncExitStack() as stack:
        for reader in readers:
            await open_one(stack, server, reader)
        await asyncio.sleep(SETTLING)
        before = cpu_seconds(server)
        await asyncio.sleep(SECONDS)
        return (cpu_seconds(server) - before) / SECONDS * 100


async def _get(stack: AsyncExitStack, port: int, path: str, token: str) -> asyncio.StreamReader:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    stack.callback(writer.close)
    head = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\r\n"
    writer.write(head.encode())
    return reader


def _check(stack: AsyncExitStack, has_lasted: Callable[[], bool]) -> None:
    """A reader that has been sent away would cost nothing."""

    def check() -> None:
        assert has_lasted()

    stack.callback(check)


async def _event_stream(stack: AsyncExitStack, server: Server, reader: dict[str, Any]) -> None:
    answer = await _get(stack, server.port, f"/api/tasks/{reader['task']}/events", reader["token"])
    assert (await answer.readline()).startswith(b"HTTP/1.1 200")
    end = asyncio.create_task(answer.readuntil(b"\r\n0\r\n\r\n"))
    stack.callback(end.cancel)
    _check(stack, lambda: not end.done())


async def _socket(
    stack: AsyncExitStack, server: Server, session: str, path: str, greeting: str
) -> None:
    url, cookie = f"ws://127.0.0.1:{server.port}{path}", {"Cookie": f"sessionid={session}"}
    options: dict[str, Any] = {"origin": server.url, "proxy": None, "ping_interval": None}
    socket = await stack.enter_async_context(connect(url, additional_headers=cookie, **options))
    await socket.send(greeting)
    _check(stack, lambda: socket.close_code is None)


async def _conversation(stack: AsyncExitStack, server: Server, reader: dict[str, Any]) -> None:
    timeline = f"/ws/conversations/{reader['conversation']}"
    await _socket(stack, server, reader["session"], timeline, "1")
    await _socket(stack, server, reader["session"], "/ws/pulse", "")


async def _inbox(stack: AsyncExitStack, server: Server, reader: dict[str, Any]) -> None:
    await _socket(stack, server, reader["session"], "/ws/pulse", "inbox::")


async def _long_poll(stack: AsyncExitStack, server: Server, reader: dict[str, Any]) -> None:
    path = f"/api/webhooks/a2a/{reader['agent']}/commands?wait=60"
    answer = asyncio.create_task((await _get(stack, server.port, path, reader["secret"])).read(1))
    stack.callback(answer.cancel)
    _check(stack, lambda: not answer.done())
    await asyncio.sleep(0.01)


KINDS: dict[str, Open] = {
    "event streams": _event_stream,
    "open conversation pages": _conversation,
    "open inboxes": _inbox,
    "long polls": _long_poll,
}
