"""Light clients, since they share the machine with the server that they measure."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest
from websockets.asyncio.client import ClientConnection

Post = Callable[[object], Awaitable[None]]

_STAMP = re.compile(r"at(\d+) ")


async def delays_on(socket: ClientConnection, chunks: int) -> dict[float, float]:
    """For each stamp, as a time in seconds, the milliseconds until it first arrives."""
    seen: dict[float, float] = {}
    while len(seen) < chunks:
        frame, now = str(await socket.recv()), time.monotonic_ns()
        for stamp in _STAMP.findall(frame):
            seen.setdefault(int(stamp) / 1e9, (now - int(stamp)) / 1e6)
    return seen


@asynccontextmanager
async def poster(port: int, path: str, token: str = "") -> AsyncIterator[Post]:
    """Post JSON over one kept-alive connection. Anything but a 200 is an error."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"

    async def post(value: object) -> None:
        body = json.dumps(value).encode()
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        answer = await reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 200"), answer
        if length := re.search(rb"(?i)content-length: (\d+)", answer):
            await reader.readexactly(int(length[1]))
        else:
            await reader.readuntil(b"0\r\n\r\n")

    try:
        yield post
    finally:
        writer.close()


async def post_all(port: int, path: str, token: str, lanes: Iterable[Iterable[object]]) -> float:
    """Post each lane's bodies in order, all lanes at once. Returns the seconds that it took."""

    async def drive(bodies: Iterable[object]) -> None:
        async with poster(port, path, token) as post:
            for body in bodies:
                await post(body)

    start = time.perf_counter()
    await asyncio.gather(*map(drive, lanes))
    return time.perf_counter() - start


async def read_with_sdk(url: str, order: dict[str, float]) -> tuple[float, float]:
    """The official client's seconds to a stream's first chunk, and to its end."""
    async with httpx.AsyncClient(timeout=120, trust_env=False) as http:
        client = await create_client(url, ClientConfig(httpx_client=http))
        message = Message(
            message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=json.dumps(order))]
        )
        start, first, chunks = time.perf_counter(), 0.0, 0
        async for event in client.send_message(SendMessageRequest(message=message)):
            if event.HasField("artifact_update"):
                first, chunks = first or time.perf_counter() - start, chunks + 1
        assert chunks == order["chunks"]
        return first, time.perf_counter() - start
