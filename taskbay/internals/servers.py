"""Daphne, with Twisted and Autobahn beneath it.

These are mixins, which `taskbay.server` completes, so importing them loads no Twisted.
"""

import asyncio
import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from daphne.http_protocol import WebRequest as _Request
    from daphne.server import Server as _Server
else:
    _Request = _Server = object


class BodyLimit(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which holds a whole body before the application sees any of it.

    Neither Daphne nor Twisted has a setting for the size.
    """

    max_bytes: int
    refusal: bytes
    linger_seconds: float

    _received = 0
    _refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > self.max_bytes:
            self.requestHeaders.removeHeader(b"Expect")
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        if self._received > self.max_bytes:
            self._refuse()
        else:
            super().handleContentChunk(data)

    def process(self) -> None:
        if self._refused:
            self.channel.loseConnection()
        else:
            super().process()

    def _refuse(self) -> None:
        """Answer now, but discard the rest for a while.

        Many clients read only once they have sent everything, and closing on unread bytes would
        reset the connection and take the answer with it.
        """
        self._refused = True
        self.content: io.IOBase
        self.content.close()
        self.content = io.BytesIO()
        self.transport.write(self.refusal)
        self.channel.callLater(self.linger_seconds, self.transport.abortConnection)


class _Writable(asyncio.Event):
    """A Twisted producer, set while the connection's buffer has room."""

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set


class Backpressure(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which buffers all of a response that is not yet read.

    Its ASGI `send` never waits, and the application is not told which connection it has.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.writable = _Writable()
        self.writable.set()

    def handle_reply(self, message: dict[str, Any]) -> None:
        if message.get("more_body") and self.channel and not self.producer:
            self.registerProducer(self.writable, streaming=True)
        super().handle_reply(message)

    def finish(self) -> None:
        if self.producer:
            self.unregisterProducer()
        self.writable.set()
        super().finish()

    def connectionLost(self, reason: object) -> None:
        self.writable.set()
        super().connectionLost(reason)


class BreakOff(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which leaves its client waiting if a response is never finished.

    Daphne's own answer to an error is a second response, which raises and ends its housekeeping.
    """

    def break_off(self) -> None:
        """The application has ended. A reset, unlike a close, cannot pass for the body's end."""
        if self._response_started and not self.finished and self.channel:
            self.transport.abortConnection()

    def handle_exception(self, exception: BaseException) -> None:
        if not self._response_started:
            super().handle_exception(exception)


class ConnectionControl(_Server):  # type: ignore[misc]
    """For Daphne's `Server`, which offers no way to choose, list or close its connections."""

    def __init__(self, application: Any, **options: Any) -> None:
        # Daphne insists on an endpoint, but would serve it with its own unbounded requests.
        super().__init__(application, endpoints=["unused"], **options)
        self.endpoints: list[str] = []

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        queue = super().create_application(protocol, scope)
        if queue is not None and isinstance(protocol, BreakOff):
            instance = self.connections[protocol]["application_instance"]
            instance.add_done_callback(lambda _: protocol.break_off())
        return queue

    def open_connections(self) -> list[Any]:
        """Each request and WebSocket whose client is still there."""
        return [each for each, details in self.connections.items() if "disconnected" not in details]

    async def finish_requests(self, path: bytes, seconds: float) -> None:
        """Give the requests under a path so long to be answered."""
        running = [
            instance
            for each, details in self.connections.items()
            if (instance := details.get("application_instance"))  # None until its body has come.
            if isinstance(each, BreakOff) and each.path.startswith(path)
        ]
        if running:
            await asyncio.wait(running, timeout=seconds)

    async def cancel_applications(self) -> None:
        instances = (each.get("application_instance") for each in self.connections.values())
        running = [instance for instance in instances if instance]
        for instance in running:
            instance.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def kill_all_applications(self) -> None:
        """Daphne's way fails on a connection without an application. Use the method above."""

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        from autobahn.exception import Disconnected

        if isinstance(protocol, Backpressure):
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
            protocol.maxMessagePayloadSize = self.websocket_max_message_size
