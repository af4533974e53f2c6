"""An A2A 1.0 agent that costs next to nothing, so that what is measured is its client.

A message is JSON: `chunks`, the seconds `every` chunk takes, whether each is `stamped` with the
time instead of numbered, the size of a `file`, and whether it `waits`. One that waits begins its
answer, goes on after a POST to /go, and ends some time after its last chunk.
"""

import asyncio
import base64
import json
import os
import random
import sys
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

FRAMES_AT_ONCE = 50
ENDING_SECONDS = 30
PARAGRAPH = 60  # Of stamped chunks.

_go = asyncio.Event()


async def card(request: Request) -> Response:
    interface = {
        "url": str(request.base_url),
        "protocolBinding": "JSONRPC",
        "protocolVersion": "1.0",
    }
    described = {"name": "Fast agent", "description": "Streams.", "version": "1"}
    return JSONResponse(
        described | {"capabilities": {"streaming": True}, "supportedInterfaces": [interface]}
    )


async def send(request: Request) -> Response:
    call = await request.json()
    order = json.loads(call["params"]["message"]["parts"][0]["text"])
    return StreamingResponse(frames(call["id"], **order), media_type="text/event-stream")


async def go(request: Request) -> Response:
    _go.set()
    return Response()


async def frames(
    call_id: str,
    chunks: int = 0,
    every: float = 0,
    stamped: bool = False,
    file: int = 0,
    waits: bool = False,
) -> AsyncIterator[str]:
    ids = {"taskId": str(uuid.uuid4()), "contextId": str(uuid.uuid4())}

    def frame(**result: Any) -> str:
        return f"data: {json.dumps({'jsonrpc': '2.0', 'id': call_id, 'result': result})}\n\n"

    def artifact(part: dict[str, str], append: bool) -> str:
        content = {"artifactId": "answer", "parts": [part]}
        return frame(artifactUpdate=ids | {"artifact": content, "append": append})

    working = {"state": "TASK_STATE_WORKING"}
    yield frame(task={"id": ids["taskId"], "contextId": ids["contextId"], "status": working})
    if waits:
        yield artifact({"text": "Under "}, False) + artifact({"text": "way. "}, True)
        await _go.wait()
        await asyncio.sleep(random.random() * every)
    start, waiting = time.monotonic(), []
    for number in range(chunks):
        if every:
            await asyncio.sleep(start + (number + 1) * every - time.monotonic())
        text = f"at{time.monotonic_ns()} " if stamped else f"word{number} "
        text += "\n\n" * (stamped and number % PARAGRAPH == PARAGRAPH - 1)
        waiting.append(artifact({"text": text}, waits or number > 0))
        if every or len(waiting) == FRAMES_AT_ONCE or number == chunks - 1:
            yield "".join(waiting)
            waiting.clear()
    if waits:
        await asyncio.sleep(1 + random.random() * ENDING_SECONDS)
    if file:
        yield artifact({"raw": base64.b64encode(os.urandom(file)).decode()}, False)
    yield frame(statusUpdate=ids | {"status": {"state": "TASK_STATE_COMPLETED"}})


if __name__ == "__main__":
    routes = [Route("/.well-known/agent-card.json", card), Route("/", send, methods=["POST"])]
    routes.append(Route("/go", go, methods=["POST"]))
    uvicorn.run(Starlette(routes=routes), port=int(sys.argv[1]), log_level="warning", backlog=4096)
