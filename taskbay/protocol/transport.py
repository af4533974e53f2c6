"""HTTP to one origin and nowhere else, with bounded answers and failures told apart."""

import asyncio
import ipaddress
import re
import socket
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Protocol

import httpx
from anyio.abc import ByteStream

from taskbay.protocol import connection, slices
from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.protocol.frames import EventStream, Frame, JsonLines
from taskbay.protocol.origins import is_forbidden_address, origin_of
from taskbay.protocol.tls import Tls, certificate_problem

CONNECT_SECONDS = 10
LONGEST_RETRY_AFTER = 300
EVENT_STREAM = "text/event-stream"
IDENTITY_HEADER = "X-Taskbay-Identity"

_JSON_LINES = ("ndjson", "jsonl")  # No name is registered, and each in use has one of these.

_BROKE_OFF = "The connection to the agent broke off."

_resolvers = ThreadPoolExecutor(32, thread_name_prefix="resolver")
_lookups: dict[str, Future[list[Any]]] = {}


class AgentError(Exception):
    """A call to an agent went wrong. The message is fit to show."""

    retry_after: float = 0  # For how many seconds the server asked to be left alone.


class Unreachable(AgentError):
    """The request never left, or a busy server did not take it, so it is safe to repeat."""


class BadCertificate(Unreachable):
    """One side refused the other's certificate, so the server has read no request."""


class Unanswered(AgentError):
    """The request may have arrived, but no usable answer did."""


class Crashed(Unanswered):
    """The agent answered with a fault of its own, which may have come after work began."""


class Refused(AgentError):
    """The agent answered that it will not do this."""


class TurnedAway(Refused):
    """The credentials or the address are wrong, so any other request would fare the same."""


class UnknownTask(Refused):
    """The agent does not know the task."""


class TokenSource(Protocol):
    async def token(self, *, rejected: str = "") -> str:
        """A bearer token that is good now, and is not the one that was `rejected`."""


@dataclass(frozen=True, slots=True)
class Credentials:
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    tokens: TokenSource | None = None
    tls: Tls | None = None
    identity: Callable[[], str] | None = None  # Signs who is calling, anew for each request.


def is_identity_header(name: str) -> bool:
    """Some servers read an underscore or a dot in a header's name as a hyphen."""
    return re.sub(r"[_.]", "-", name).lower() == IDENTITY_HEADER.lower()


class _OneOrigin(httpx.AsyncBaseTransport):
    """Sees every request, redirects included, so it is where credentials are added too."""

    def __init__(self, origin: str, credentials: Credentials, timeout: float) -> None:
        self._origin = origin
        self._timeout = timeout
        self._credentials = credentials

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if origin_of(str(request.url)) != self._origin:
            raise TurnedAway(
                f"The agent redirected away from {self._origin}, which is not followed."
            )
        if not (tokens := self._credentials.tokens):
            return await self._send(request, self._credentials.headers)
        token = await tokens.token()
        response = await self._send(request, {"Authorization": f"Bearer {token}"})
        if response.status_code != 401:
            return response
        # The agent has done nothing with a request that it answers so.
        await response.aclose()
        token = await tokens.token(rejected=token)
        return await self._send(request, {"Authorization": f"Bearer {token}"})

    async def _send(self, request: httpx.Request, secrets: Mapping[str, str]) -> httpx.Response:
        url = request.url
        if self._credentials.query:
            url = url.copy_merge_params(self._credentials.query)
        signed = httpx.Request(request.method, url, headers=request.headers, stream=request.stream)
        signed.headers.update(secrets)
        for name in list(filter(is_identity_header, signed.headers)):
            del signed.headers[name]
        if sign := self._credentials.identity:
            signed.headers[IDENTITY_HEADER] = sign()
        failure = ""
        # Connecting to the address that was checked leaves DNS no second say.
        for address in await _resolve(url.raw_host.decode()):
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    stream = await connection.connect(url, address, self._credentials.tls)
            except OSError as error:
                self._check_certificates(error)
                failure = str(error) or "timed out"
            else:
                return await self._exchange(stream, signed)
        raise Unreachable(f"Could not connect to {self._origin}: {failure}.")

    async def _exchange(self, stream: ByteStream, request: httpx.Request) -> httpx.Response:
        """In TLS 1.3 a client hears that its certificate is refused only when it reads."""
        try:
            return await connection.exchange(stream, request, self._timeout)
        except connection.BROKEN as error:
            self._check_certificates(error.__cause__)
            # Some servers just hang up. Of a message, that alone does not prove it unread.
            if request.url.scheme == "https" and (self._credentials.tls or request.method == "GET"):
                hint = "It may require a client certificate, from a CA that it trusts."
                raise Unanswered(f"{_BROKE_OFF} {hint}") from None
            raise

    def _check_certificates(self, error: BaseException | None) -> None:
        if problem := certificate_problem(error, self._origin, self._credentials.tls):
            raise BadCertificate(problem) from None


def _look_up(host: str) -> Future[list[Any]]:
    """Callers share a lookup, so that a host whose name server is silent takes only one thread."""
    if not (lookup := _lookups.get(host)):
        lookup = _resolvers.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
        _lookups[host] = lookup
        lookup.add_done_callback(lambda _: _lookups.pop(host, None))
    return lookup


async def _addresses_of(host: str) -> list[str]:
    with suppress(ValueError):
        return [str(ipaddress.ip_address(host))]
    try:
        found = await asyncio.shield(asyncio.wrap_future(_look_up(host)))
    except (OSError, UnicodeError):
        raise Unreachable(f"The host {host} was not found.") from None
    return list(dict.fromkeys(str(each[4][0]) for each in found))


async def _resolve(host: str) -> list[str]:
    addresses = await _addresses_of(host)
    if any(map(is_forbidden_address, addresses)):
        raise Unreachable(f"{host} is a link-local address, which Taskbay never calls.")
    return addresses


@asynccontextmanager
async def deadline(
    seconds: float, who: str = "The agent", *, since: float | None = None
) -> AsyncIterator[None]:
    """Give up on a block, however the bytes trickle in. `since` is by the event loop's clock.

    A generator must not yield within it.
    """
    try:
        async with asyncio.timeout_at((since or asyncio.get_running_loop().time()) + seconds):
            yield
    except TimeoutError:
        raise Unanswered(f"{who} did not answer within {seconds:g} seconds.") from None


@asynccontextmanager
async def request(
    method: str,
    url: str,
    *,
    credentials: Credentials,
    timeout: float,
    headers: Mapping[str, str],
    body: bytes | None = None,
    follow_redirects: bool = True,
) -> AsyncIterator[httpx.Response]:
    """Open a response, its body unread. `timeout` bounds each wait, and a `deadline` them all."""
    origin = origin_of(url)
    try:
        async with (
            httpx.AsyncClient(
                transport=_OneOrigin(origin, credentials, timeout),
                headers={"User-Agent": "Taskbay", "Accept-Encoding": "identity"},
                follow_redirects=follow_redirects,
                max_redirects=3,
                trust_env=False,
            ) as client,
            client.stream(method, url, headers=headers, content=body) as response,
        ):
            yield response
    except httpx.TimeoutException:
        raise Unanswered(f"The agent said nothing for {timeout:g} seconds.") from None
    except httpx.TooManyRedirects:
        raise TurnedAway("The agent keeps redirecting.") from None
    except (httpx.HTTPError, httpx.InvalidURL, *connection.BROKEN):
        raise Unanswered(_BROKE_OFF) from None


class Meter:
    """Counts a response's bytes, and gives up on it past a limit."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._count = 0

    def reset(self, count: int = 0) -> None:
        self._count = count

    async def watch(self, response: httpx.Response) -> AsyncIterator[bytes]:
        # A chunk is unpacked before it is counted, and only one layer of gzip bounds its growth.
        if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
            raise Unanswered("The agent's answer is compressed, which was not asked for.")
        async for chunk in response.aiter_bytes():
            self._count += len(chunk)
            if self._count > self._limit:
                raise Unanswered(f"The agent sent more than {self._limit >> 20} MiB at once.")
            yield chunk


async def read_body(response: httpx.Response, limit: int) -> bytes:
    return b"".join([chunk async for chunk in Meter(limit).watch(response)])


def asked_wait(response: httpx.Response) -> float | None:
    """`Retry-After` in seconds from now, whether it has those or a date."""
    value = response.headers.get("Retry-After", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(mktime_tz(date) - time.time(), 0)
    return None


def is_stream(response: httpx.Response) -> bool:
    return _is_labelled(response, EVENT_STREAM, *_JSON_LINES)


async def read_frames(response: httpx.Response) -> AsyncGenerator[str, None]:
    """Each line of a stream of JSON lines, or else the data of each Server-Sent Event."""
    if _is_labelled(response, *_JSON_LINES):
        async for frame in _read(response, JsonLines()):
            yield frame.data.strip()
    else:
        async for frame in read_events(response):
            yield frame.data


def read_events(response: httpx.Response) -> AsyncGenerator[Frame, None]:
    """Each Server-Sent Event that has data, refusing any that outgrows the limit."""
    return _read(response, EventStream())


async def _read(
    response: httpx.Response, frames: JsonLines | EventStream
) -> AsyncGenerator[Frame, None]:
    meter = Meter(MAX_BYTES)
    chunks, is_open = meter.watch(response), True
    while is_open:
        if (chunk := await anext(chunks, None)) is None:
            chunk, is_open = frames.ending, False
        waiting = frames.feed(chunk)[::-1]
        meter.reset(frames.held)
        while waiting:
            event, content = waiting.pop()
            if len(content) < slices.LARGE:
                data = content.decode(frames.encoding, "replace")
            else:
                data = await asyncio.to_thread(slices.decode, content, frames.encoding, "replace")
            del content  # It may be a whole file.
            if data and not data.isspace():
                yield Frame(event, data)


def _is_labelled(response: httpx.Response, *names: str) -> bool:
    return any(name in response.headers.get("Content-Type", "").lower() for name in names)
