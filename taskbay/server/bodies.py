"""Bounds on bodies. Daphne would hold a whole request, and all of a response not yet read."""

import json
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest

from taskbay.internals import Backpressure, BodyLimit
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


class BoundedRequest(BodyLimit, Backpressure, WebRequest):  # type: ignore[misc]
    max_bytes = MAX_BYTES
    refusal = _REFUSAL
    linger_seconds = LINGER_SECONDS

    def __init__(self, *args: Any) -> None:
        # Twisted would parse each form in memory, for nobody: Django reads the body itself.
        super().__init__(*args, parsePOSTFormSubmission=False)

    @property
    def is_event_stream(self) -> bool:
        types = self.responseHeaders.getRawHeaders(b"Content-Type", [])
        return any(each.startswith(b"text/event-stream") for each in types)


class BoundedFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, addr: object) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = BoundedRequest
        return protocol
