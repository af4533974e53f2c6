"""Where Taskbay is, and calling it until it answers."""

import os
import random
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeAlias
from urllib.parse import urlencode

from taskbay_client import exactjson
from taskbay_client.errors import ApiError, Unreachable
from taskbay_client.exactjson import Json
from taskbay_client.flows import Deadline, Dropped, Flow, Pause, Response, Send

if TYPE_CHECKING:
    import httpx

Transport: TypeAlias = "httpx.BaseTransport | httpx.AsyncBaseTransport | None"

PATIENCE = 60.0

_LEAST_SILENCE, _MOST_SILENCE = 5.0, 60.0
_LAST_PORT = 65535
_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:(?P<port>\d+))?(/[\w./~%-]*)?")


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    token: str = field(repr=False)
    patience: float
    transport: Transport
    # Once Taskbay has answered here, an answer that is not its own is a proxy's during an outage.
    has_answered: bool = False

    @classmethod
    def find(
        cls, prefix: str, url: str | None, token: str | None, patience: float, transport: Transport
    ) -> Self:
        """No complaint quotes a value, since the two may have been swapped."""
        url = (url or os.environ.get(f"{prefix}_URL", "")).strip().rstrip("/")
        token = (token or os.environ.get(f"{prefix}_TOKEN", "")).strip()
        if not (found := _URL.fullmatch(url)) or int(found["port"] or 0) > _LAST_PORT:
            raise ValueError(
                f"Set {prefix}_URL to an http or https URL, with no password or query."
            )
        if not re.fullmatch("[!-~]+", token):
            raise ValueError(f"Set {prefix}_TOKEN to the token that Taskbay showed.")
        return cls(url, token, patience, transport)

    def call(self, method: str, path: str, body: Json = None, **options: Any) -> Flow[Json]:
        """The JSON that `send` is answered with."""
        response = yield from self.send(method, path, body, **options)
        try:
            return exactjson.loads(response.body) if response.body else None
        except ValueError:
            message = f"{self.url} did not answer with JSON. Is that Taskbay?"
            raise ApiError(message, status=response.status) from None

    def send(
        self,
        method: str,
        path: str,
        body: Json = None,
        *,
        params: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        key: str = "",
        until: Deadline | None = None,
        held: float = 0,
        stream: bool = False,
    ) -> Flow[Response]:
        """Try until the deadline, or else for `patience`. Raises `ApiError` or `Unreachable`.

        A write without an idempotency `key` is repeated only if it cannot have taken effect.
        `held` is how long the server may keep a long poll.
        """
        until = until or Deadline(self.patience)
        content = None if body is None else exactjson.dumps(body).encode()
        query = urlencode(exactjson.given(params or {}))
        url, delays = self.url + path + (f"?{query}" if query else ""), back_off()
        is_repeatable = method in ("GET", "HEAD") or bool(key)
        while True:
            silence = held + min(max(until.left - held, _LEAST_SILENCE), _MOST_SILENCE)
            try:
                response: Response = yield Send(
                    method, url, self._headers(headers, key), content, silence, stream
                )
            except Dropped as dropped:
                reason, asked, had_no_effect = str(dropped), 0.0, dropped.unsent
            else:
                is_foreign = self.has_answered and not response.body.startswith(b"{")
                if response.status < 300 and not is_foreign:
                    return response
                error = _error_of(response, self.url)
                is_proxys = self.has_answered and not error.code
                if not (is_proxys or response.status in (408, 429) or response.status >= 500):
                    raise error
                reason, had_no_effect = str(error), response.status == 429
                asked = _retry_after(response)
            if not (is_repeatable or had_no_effect):
                raise Unreachable(f"The request may or may not have taken effect: {reason}")
            if asked >= (left := until.left):
                yield Pause(left)
                raise Unreachable(f"Taskbay at {self.url} is out of reach: {reason}")
            yield Pause(min(max(asked, next(delays)), left))

    def _headers(self, more: Mapping[str, str] | None, key: str) -> dict[str, str]:
        own = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return {**(more or {}), **own, **({"Idempotency-Key": key} if key else {})}


def back_off(first: float = 0.25, longest: float = 5.0) -> Iterator[float]:
    """Uneven, so that the programs which a restart cut off do not all come back at once."""
    while True:
        yield first * random.uniform(0.5, 1)
        first = min(first * 2, longest)


def _error_of(response: Response, url: str) -> ApiError:
    with suppress(ValueError, LookupError, TypeError):
        error = exactjson.loads(response.body)["error"]
        return ApiError(error["message"], error["code"], response.status)
    message = f"The answer was HTTP {response.status}."
    if 300 <= response.status < 400:
        target = response.headers.get("location", "another address")
        message += f" The token follows no redirect, so use {target} if that is Taskbay."
    elif response.status in (403, 404, 405):
        message += f" It is not from Taskbay's API, so check the URL {url}."
    return ApiError(message, status=response.status)


def _retry_after(response: Response) -> float:
    from email.utils import mktime_tz, parsedate_tz  # Slow to import, and seldom needed.

    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
