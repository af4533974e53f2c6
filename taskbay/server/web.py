"""Daphne, on a socket that is already bound."""

import asyncio
import socket
from collections import Counter
from collections.abc import Sequence
from typing import Any

from autobahn.exception import Disconnected
from daphne.server import Server, reactor, twisted_loop

from taskbay.asgi import application
from taskbay.operations import streams
from taskbay.server.bodies import BoundedFactory, BoundedRequest
from taskbay.server.lifetime import Service, run_until_stopped

MAX_SOCKET_MESSAGE_BYTES = 64 * 1024


class WebServer(Server):  # type: ignore[misc]
    def __init__(self, listener: socket.socket) -> None:
        super().__init__(
            application,
            endpoints=[listener],
            signal_handlers=False,
            # Long polls and event streams last as long as their client stays.
            http_timeout=None,
            websocket_timeout=-1,
            websocket_max_message_size=MAX_SOCKET_MESSAGE_BYTES,
            websocket_max_frame_size=MAX_SOCKET_MESSAGE_BYTES,
            request_buffer_size=256 * 1024,
            server_name="taskbay",
        )
        # Daphne insists on an endpoint, but would serve it with its own unbounded requests.
        self.endpoints: list[str] = []
        self._listener = listener

    def serve(self, services: Sequence[Service]) -> None:
        """Serve until a signal, with the services on the same event loop."""
        own: list[Service] = [self._accept, lambda: streams.report(self._count_streams)]
        lifetime = twisted_loop.create_task(run_until_stopped([*own, *services]))
        lifetime.add_done_callback(lambda _: self.stop())
        self.run()
        lifetime.result()

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if isinstance(protocol, BoundedRequest):
            await super().handle_reply(protocol, message)
            await protocol.writable.wait()
            return
        # Autobahn has one limit for both directions, and ours is for what comes in.
        protocol.maxMessagePayloadSize = 0
        try:
            await super().handle_reply(protocol, message)
        except Disconnected:
            pass  # The socket is closing, and its consumer is about to be told so.
        finally:
            protocol.maxMessagePayloadSize = MAX_SOCKET_MESSAGE_BYTES

    def _count_streams(self) -> Counter[str]:
        counts = Counter[str]()
        for protocol, details in self.connections.items():
            if "disconnected" in details:
                continue
            if not isinstance(protocol, BoundedRequest):
                counts["websocket"] += 1
            elif protocol.is_event_stream:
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
            instances = (each.get("application_instance") for each in self.connections.values())
            running = [instance for instance in instances if instance]
            for instance in running:
                instance.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def kill_all_applications(self) -> None:
        """`_accept` has done this. Daphne's way fails on a connection without an application."""
