"""Daphne, on a socket that is already bound, and with bounds on the bodies that it holds."""

import asyncio
import io
import json
import socket
from collections import Counter
from collections.abc import Sequence
from typing import IO, Any

from daphne.http_protocol import HTTPFactory, WebRequest
from daphne.server import Server
from twisted.internet import reactor  # Importing Daphne has installed it.
from twisted.internet.defer import Deferred

from taskbay.asgi import application
from taskbay.internals.servers import Backpressure, BodyLimit, BreakOff, ConnectionControl
from taskbay.mcp import waiting
from taskbay.operations import streams
from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.server.lifetime import Service, run_until_stopped

MAX_SOCKET_MESSAGE_BYTES = 64 * 1024
LINGER_SECONDS = 30
LAST_ANSWER_SECONDS = 5

_MESSAGE = f"A request may be at most {MAX_BYTES // 2**20} MiB."
_BODY = json.dumps({"error": {"code": "too_large", "message": _MESSAGE}})
_REFUSAL = (
    "HTTP/1.1 413 Content Too Large\r\n"
    "Content-Type: application/json\r\n"
    f"Content-Length: {len(_BODY)}\r\n"
    "Connection: close\r\n"
    f"\r\n{_BODY}"
).encode()


class BoundedRequest(BodyLimit, Backpressure, BreakOff, WebRequest):  # type: ignore[misc]
    max_bytes = MAX_BYTES
    refusal = _REFUSAL
    linger_seconds = LINGER_SECONDS

    def __init__(self, *args: Any) -> None:
        # Twisted would parse each form in memory, for nobody: Django reads the body itself.
        super().__init__(*args, parsePOSTFormSubmission=False)

    @property
    def is_large(self) -> bool:
        """Twisted keeps a body in memory only if it is known to be small."""
        return not isinstance(self.content, io.BytesIO)

    @property
    def is_event_stream(self) -> bool:
        types = self.responseHeaders.getRawHeaders(b"Content-Type", [])
        return any(each.startswith(b"text/event-stream") for each in types)


class BoundedFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, addr: object) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = BoundedRequest
        return protocol


class WebServer(ConnectionControl, Server):  # type: ignore[misc]
    def __init__(self, listener: socket.socket) -> None:
        super().__init__(
            application,
            ready_callable=self._start,
            signal_handlers=False,
            # Long polls and event streams last as long as their client stays.
            http_timeout=None,
            websocket_timeout=-1,
            websocket_max_message_size=MAX_SOCKET_MESSAGE_BYTES,
            websocket_max_frame_size=MAX_SOCKET_MESSAGE_BYTES,
            request_buffer_size=256 * 1024,
            server_name="taskbay",
        )
        self._listener = listener

    def serve(self, services: Sequence[Service]) -> None:
        """Serve until a signal, with the services on the same event loop."""
        self._services = [self._accept, lambda: streams.report(self._count_streams), *services]
        self.run()
        self._lifetime.result()

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        """Daphne and Django would each copy all of a large body with no turn for other requests."""
        queue = super().create_application(protocol, scope)
        is_request = queue is not None and isinstance(protocol, BoundedRequest)
        if not (is_request and protocol.is_large):
            return queue
        protocol.application_queue = queue  # So that it hears if its client leaves meanwhile.
        return Deferred.fromFuture(asyncio.ensure_future(self._pass_on(protocol.content, queue)))

    async def _pass_on(self, body: IO[bytes], queue: asyncio.Queue[Any]) -> asyncio.Queue[Any]:
        """Daphne then finds nothing more to read, and ends the body."""
        while not body.closed and (piece := body.read(self.request_buffer_size)):
            queue.put_nowait({"type": "http.request", "body": piece, "more_body": True})
            await asyncio.sleep(0)
        return queue

    def _start(self) -> None:
        """Daphne has made its loop this thread's own, and is about to run it."""
        self._lifetime = asyncio.get_event_loop().create_task(run_until_stopped(self._services))
        self._lifetime.add_done_callback(lambda _: self.stop())

    def _count_streams(self) -> Counter[str]:
        counts = Counter[str]()
        for connection in self.open_connections():
            if not isinstance(connection, BoundedRequest):
                counts["websocket"] += 1
            elif connection.is_event_stream:
                counts["sse"] += 1
        return counts

    async def _accept(self) -> None:
        self._listener.setblocking(False)
        port = reactor.adoptStreamPort(
            self._listener.fileno(), self._listener.family, BoundedFactory(self)
        )
        self._listener.close()
        try:
            await asyncio.Future()
        finally:
            port.stopListening()
            # A call that was cut off would never learn the id of what it has asked or sent.
            waiting.cut_short()
            await self.finish_requests(b"/mcp", LAST_ANSWER_SECONDS)
            await self.cancel_applications()
