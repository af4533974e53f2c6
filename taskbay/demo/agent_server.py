"""Serving a2a-sdk agents from a thread of this process."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import uvicorn
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Task, TaskState
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from taskbay.demo.sample import Sample
from taskbay.protocol.events import PAUSED


class PausedTaskStore(InMemoryTaskStore):
    """Keeps paused tasks on disk too, so that a question can be answered in the next run."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory

    async def save(self, task: Task, context: ServerCallContext) -> None:
        if TaskState.Name(task.status.state) in PAUSED:
            self._path(task.id).write_bytes(task.SerializeToString())
        else:
            self._path(task.id).unlink(missing_ok=True)
        await super().save(task, context)

    async def get(self, task_id: str, context: ServerCallContext) -> Task | None:
        task, path = await super().get(task_id, context), self._path(task_id)
        return Task.FromString(path.read_bytes()) if not task and path.exists() else task

    def _path(self, task_id: str) -> Path:
        return self._directory / f"{quote(task_id, safe='')}.task"


@contextmanager
def hosted(samples: Mapping[str, Sample], directory: Path) -> Iterator[dict[str, str]]:
    """Serve the samples on one loopback port, and yield each one's URL by its name."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        urls = {name: f"http://127.0.0.1:{listener.getsockname()[1]}/{name}" for name in samples}
        mounts = [
            Mount(f"/{name}", _app(sample, urls[name], directory / name))
            for name, sample in samples.items()
        ]
        with serving(Starlette(routes=mounts), listener):
            yield urls


def _app(sample: Sample, url: str, directory: Path) -> Starlette:
    shared = {
        "version": "1.0",
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/markdown"],
        "supportedInterfaces": [
            {"url": f"{url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        ],
    }
    card = ParseDict(shared | sample.card, AgentCard())
    card.capabilities.streaming = True
    handler = DefaultRequestHandler(
        agent_executor=sample.executor, task_store=PausedTaskStore(directory), agent_card=card
    )
    calls = map(_once_sent_whole, create_jsonrpc_routes(handler, "/rpc"))
    return Starlette(routes=[*create_agent_card_routes(card), *calls])


def _once_sent_whole(route: Route) -> Route:
    """The SDK logs a traceback if a caller leaves mid-request, as a relay that stops may do."""

    async def endpoint(request: Request) -> Response:
        try:
            await request.body()
        except ClientDisconnect:
            return Response(status_code=400)
        response: Response = await route.endpoint(request)
        return response

    return Route(route.path, endpoint, methods=route.methods)


@contextmanager
def serving(app: Starlette, listener: socket.socket) -> Iterator[None]:
    """The listener queues connections, so the app can be called at once."""
    config = uvicorn.Config(app, log_config=None, log_level="critical", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="agents", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = server.force_exit = True
        thread.join(timeout=2)
