"""How long a chunk takes to reach the people who watch."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack
from statistics import median, quantiles
from typing import Any

from playwright.sync_api import sync_playwright
from websockets.asyncio.client import connect

from benchmarks.bench import Bench, Figure, at_most
from benchmarks.clients import delays_on, poster, read_with_sdk
from tests.support.browser import chromium, sign_in
from tests.support.scripted import chunk
from tests.support.sockets import signed_in, socket_options, version_on

CHUNKS = 200
EVERY = 0.037
SENDS = 15

_TIME_TO_TEXT = """() => new Promise((resolve) => {
  const timeline = document.getElementById("timeline");
  const count = () => timeline.textContent.split("word0").length;
  const [before, start] = [count(), performance.now()];
  const check = () =>
    count() > before ? resolve(performance.now() - start) : requestAnimationFrame(check);
  document.getElementById("composer").requestSubmit();
  requestAnimationFrame(check);
})"""


def to_sockets(bench: Bench) -> Iterator[Figure]:
    floor, url, server = bench.floor(), bench.agent(), bench.taskbay().start()
    agent, client = server.api.connect(url), signed_in(server)

    async def post_to_floor() -> None:
        async def post_one() -> None:
            async with poster(floor, "/hook") as post:
                await post(chunk(f"at{time.monotonic_ns()} "))

        async with asyncio.TaskGroup() as posts:
            for _ in range(CHUNKS):
                posts.create_task(post_one())
                await asyncio.sleep(EVERY)

    for viewers in 1, 100:
        baseline = asyncio.run(_p95(f"ws://127.0.0.1:{floor}", {}, "", viewers, post_to_floor))
        conversation = server.api.start(agent, "{}")["conversationId"]
        page = f"/conversations/{conversation}"

        async def stream(conversation: str = conversation) -> None:
            order = json.dumps({"chunks": CHUNKS, "every": EVERY, "stamped": True})
            await asyncio.to_thread(
                server.api.command, agent, text=order, conversationId=conversation
            )

        address, options = socket_options(client, f"/ws{page}")
        ours = asyncio.run(_p95(address, options, version_on(client, page), viewers, stream))
        yield at_most(2, f"One answer, {viewers} watching: p95 to the socket", ours, baseline, "ms")


async def _p95(
    address: str,
    options: dict[str, Any],
    greeting: str,
    viewers: int,
    produce: Callable[[], Awaitable[None]],
) -> float:
    async with AsyncExitStack() as stack, asyncio.timeout(120):
        options = {"proxy": None} | options
        sockets = [
            await stack.enter_async_context(connect(address, **options)) for _ in range(viewers)
        ]
        if greeting:
            await asyncio.gather(*(socket.send(greeting) for socket in sockets))
            await asyncio.gather(*(socket.recv() for socket in sockets))
        watching = asyncio.gather(*(delays_on(socket, CHUNKS) for socket in sockets))
        await produce()
        return quantiles([delay for each in await watching for delay in each.values()], n=20)[-1]


def to_first_text(bench: Bench) -> Iterator[Figure]:
    url, server = bench.agent(), bench.taskbay().start()
    order = {"chunks": 3, "every": 0.1}
    baseline = median(asyncio.run(read_with_sdk(url, order))[0] * 1000 for _ in range(SENDS))
    conversation = server.api.start(server.api.connect(url), "{}")["conversationId"]
    times = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        sign_in(page, server).goto(f"{server.url}/conversations/{conversation}")
        for _ in range(SENDS):
            page.wait_for_timeout(700)
            page.fill("#composer textarea", json.dumps(order))
            times.append(page.evaluate(_TIME_TO_TEXT))
    yield Figure("Send to first text in Chromium", median(times), "ms", baseline)
    yield Figure("Send to first text: time added", median(times) - baseline, "ms")
