"""Calls to an Agent Server."""

import re
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import httpx

from taskbay.protocol import exactjson, transport
from taskbay.protocol.connectors.http import MOST_PAGES, check_credentials, error_of
from taskbay.protocol.exactjson import MAX_BYTES, Json, JsonObject, Malformed
from taskbay.protocol.frames import Frame
from taskbay.protocol.transport import EVENT_STREAM, Credentials, Unanswered

_PAGE_SIZE = 100
_MISSING = re.compile(r"(thread|run)\b.*not found|no matching runs", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Api:
    """Each call raises `AgentError`, and `UnknownTask` for what the server says it lacks."""

    base: str
    credentials: Credentials
    timeout: float

    async def get(self, path: str) -> Json:
        return await self._call("GET", path, None)

    async def post(self, path: str, body: JsonObject) -> Json:
        return await self._call("POST", path, body)

    async def search(self, path: str, query: JsonObject) -> list[Json]:
        found: list[Json] = []
        for _ in range(MOST_PAGES):
            page = await self.post(path, query | {"limit": _PAGE_SIZE, "offset": len(found)})
            if not isinstance(page, list):
                raise Unanswered(f"The answer to {path} is not a list.")
            found += page
            if len(page) < _PAGE_SIZE:
                break
        return found

    async def replay(self, path: str) -> AsyncGenerator[Frame, None]:
        """A run's stream from its first event."""
        headers = {"Accept": EVENT_STREAM, "Last-Event-ID": "-1"}
        async with self._request("GET", path, headers, None) as response:
            if response.is_success:
                async for frame in transport.read_events(response):
                    yield frame

    async def _call(self, method: str, path: str, body: JsonObject | None) -> Json:
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        async with (
            transport.deadline(self.timeout),
            self._request(method, path, headers, body) as response,
        ):
            check_credentials(self.base, response)
            answer = await transport.read_body(response, MAX_BYTES)
        if not response.is_success:
            raise error_of(response, answer, missing=_MISSING)
        try:
            return exactjson.loads(exactjson.decode(answer) or "null", from_agent=True)
        except Malformed as problem:
            raise Unanswered(f"The answer is not an Agent Server's. {problem}") from None

    def _request(
        self, method: str, path: str, headers: dict[str, str], body: JsonObject | None
    ) -> AbstractAsyncContextManager[httpx.Response]:
        return transport.request(
            method,
            self.base + path,
            credentials=self.credentials,
            timeout=self.timeout,
            headers=headers,
            body=None if body is None else exactjson.dumps(body).encode(),
        )
