"""One HTTP/1.1 exchange on a connection of its own.

A kept-alive connection that the agent has closed would make a send uncertain, so there is no pool.
httpx's own transport, which is one, spends more on a small chunk than Taskbay does to store it.
"""

import asyncio
import functools
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Self, TypeVar, cast

import h11
import httpx

_PIECE = 64 * 1024
_LONGEST_HEAD = 100 * 1024
_BROKEN = (OSError, h11.ProtocolError)

T = TypeVar("T")


@functools.cache
def _trust_store() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


class _Socket(asyncio.Protocol):
    """Bytes both ways, with little held in between. No wait outlasts the timeout."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None
        self._arrived = b""
        self._is_full = self._has_ended = False
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._arrived += data
        if len(self._arrived) >= _PIECE:
            self.transport.pause_reading()
        self._wake()

    def eof_received(self) -> None:
        self.transport.abort()  # Closing would wait to write the rest of a request.

    def connection_lost(self, exc: Exception | None) -> None:
        self._has_ended, self._error = True, exc
        self._wake()

    def pause_writing(self) -> None:
        self._is_full = True

    def resume_writing(self) -> None:
        self._is_full = False
        self._wake()

    async def read(self) -> bytes:
        while not (self._arrived or self._has_ended):
            await self._wait()
        data, self._arrived = self._arrived, b""
        if len(data) >= _PIECE:
            self.transport.resume_reading()
        if self._error and not data:
            raise self._error
        return data

    async def write(self, data: bytes) -> None:
        """A server may close before it has read everything, and still have answered."""
        if not self.transport.is_closing():
            self.transport.write(data)
        while self._is_full and not self._has_ended:
            await self._wait()

    async def _wait(self) -> None:
        self._waiter = self._loop.create_future()
        timer = self._loop.call_later(self._timeout, self._wake, True)
        try:
            await self._waiter
        finally:
            timer.cancel()

    def _wake(self, is_late: bool = False) -> None:
        if not self._waiter or self._waiter.done():
            return
        if is_late:
            self._waiter.set_exception(httpx.ReadTimeout("timed out"))
        else:
            self._waiter.set_result(None)


class _Tls:
    """asyncio's own holds 256 KB for each connection, which thousands of streams cannot afford."""

    def __init__(self, socket: _Socket, host: str) -> None:
        self._socket, self._in, self._out = socket, ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = _trust_store().wrap_bio(self._in, self._out, server_hostname=host)

    async def shake_hands(self) -> Self:
        await self._complete(self._tls.do_handshake)
        return self

    async def read(self) -> bytes:
        with suppress(ssl.SSLEOFError):  # Few servers say goodbye, and HTTP tells what is cut off.
            return await self._complete(lambda: self._tls.read(_PIECE))
        return b""

    async def write(self, data: bytes) -> None:
        await self._complete(lambda: self._tls.write(data))

    async def _complete(self, step: Callable[[], T]) -> T:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                await self._flush()
            else:
                await self._flush()
                return result
            if data := await self._socket.read():
                self._in.write(data)
            else:
                self._in.write_eof()

    async def _flush(self) -> None:
        if self._out.pending:
            await self._socket.write(self._out.read())


class Connection(httpx.AsyncByteStream):
    """Once it is open, it fails as httpx's own would."""

    def __init__(self, socket: _Socket, wire: _Socket | _Tls) -> None:
        self._socket, self._wire = socket, wire
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=_LONGEST_HEAD)

    @classmethod
    async def open(cls, url: httpx.URL, address: str, timeout: float) -> Self:
        """Connect to `address`, which TLS must show to be the URL's host."""
        is_secure = url.scheme == "https"
        _, socket = await asyncio.get_running_loop().create_connection(
            lambda: _Socket(timeout), address, url.port or (443 if is_secure else 80)
        )
        if not is_secure:
            return cls(socket, socket)
        try:
            return cls(socket, await _Tls(socket, url.raw_host.decode()).shake_hands())
        except BaseException:
            socket.transport.abort()
            raise

    async def exchange(
        self, method: str, url: httpx.URL, headers: httpx.Headers, body: bytes
    ) -> httpx.Response:
        """Send a request, and return its response, whose body is yet to be read from here."""
        try:
            head = h11.Request(method=method, target=url.raw_path, headers=headers.raw)
            await self._wire.write(self._http.send(head) + body[:_PIECE])
            for start in range(_PIECE, len(body), _PIECE):
                await self._wire.write(body[start : start + _PIECE])
            while not isinstance(answer := await self._next(), h11.Response):
                if not isinstance(answer, h11.InformationalResponse):
                    raise ConnectionResetError
        except BaseException as error:
            await self.aclose()
            if isinstance(error, _BROKEN):
                raise httpx.WriteError(str(error)) from error
            raise
        return httpx.Response(answer.status_code, headers=answer.headers.raw_items(), stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        self._socket.transport.abort()

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._wire.read())
        except _BROKEN as error:
            raise httpx.ReadError(str(error)) from error
        return event
