"""Bounds on bodies. Daphne would hold a whole request, and all of a response not yet read."""

import asyncio
import io
import json
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest

from taskbay.protocol.exactjson import MAX_BYTES

LINGER_SECONDS = 30

_MESSAGE = f"A request may be at most {MAX_BYTES // 2**20} MiB."
_BODY = json.dumps({"error": {"code": "too_large", "message": _MESSAGE}})
_REFUSAL = (
    "HTTP/1.1 413 Content Too Large\r\n"
    "Content-Type: application/json\r\n"
    f"Content-Length: {len(_BODY)}\r\n"
    "Connection: close\r\n"
    f"\r\n{_BODY}"
).encode()


class _Writable(asyncio.Event):
    """A Twisted producer, set while the connection's buffer has room."""

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set


class BoundedRequest(WebRequest):  # type: ignore[misc]
    _received = 0
    _refused = False

    def __init__(self, *args: Any) -> None:
        # Twisted would parse each form in memory, for nobody: Django reads the body itself.
        super().__init__(*args, parsePOSTFormSubmission=False)
        self.writable = _Writable()
        self.writable.set()

    @property
    def is_event_stream(self) -> bool:
        types = self.responseHeaders.getRawHeaders(b"Content-Type", [])
        return any(each.startswith(b"text/event-stream") for each in types)

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > MAX_BYTES:
            self.requestHeaders.removeHeader(b"Expect")
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        if self._received > MAX_BYTES:
            self._refuse()
        else:
            super().handleContentChunk(data)

    def process(self) -> None:
        if self._refused:
            self.channel.loseConnection()
        else:
            super().process()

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

    def _refuse(self) -> None:
        """Answer now, but discard the rest for a while.

        Many clients read only once they have sent everything, and closing on unread bytes would
        reset the connection and take the answer with it.
        """
        self._refused = True
        self.content: io.IOBase
        self.content.close()
        self.content = io.BytesIO()
        self.transport.write(_REFUSAL)
        self.channel.callLater(LINGER_SECONDS, self.transport.abortConnection)


class BoundedFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, addr: object) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = BoundedRequest
        return protocol
