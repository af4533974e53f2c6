"""One HTTP/1.1 exchange on a connection of its own: httpcore's protocol, over asyncio's streams.

A kept-alive connection that the agent has closed would make a send uncertain, so there is no pool.
httpx's own transport doubles the cost of a call, and of each small chunk that it reads.
"""

import asyncio
import functools
import ssl
from collections.abc import AsyncIterator

import anyio
import httpcore
import httpx
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from taskbay.protocol.tls import Tls, context_for

BROKEN = (httpcore.NetworkError, httpcore.ProtocolError)
_LOST = (OSError, anyio.BrokenResourceError)


@functools.cache
def _trust_store() -> ssl.SSLContext:
    return ssl.create_default_context()


async def connect(url: httpx.URL, address: str, tls: Tls | None = None) -> ByteStream:
    """Connect to `address`, which TLS must show to be the URL's host. Raises `OSError`."""
    is_secure = url.scheme == "https"
    loop, reader = asyncio.get_running_loop(), _Reader()
    transport, protocol = await loop.create_connection(
        lambda: asyncio.StreamReaderProtocol(reader), address, url.port or (80, 443)[is_secure]
    )
    socket = _Socket(reader, asyncio.StreamWriter(transport, protocol, None, loop))
    if not is_secure:
        return socket
    try:
        # asyncio's TLS holds 256 KB for each connection, which thousands of streams cannot afford.
        return await TLSStream.wrap(
            socket,
            hostname=url.raw_host.decode(),
            ssl_context=context_for(tls) if tls else _trust_store(),
            standard_compatible=False,
        )
    except BaseException as error:
        await socket.aclose()
        if isinstance(error, anyio.EndOfStream | anyio.BrokenResourceError):
            raise ConnectionResetError("The server hung up during the TLS handshake") from error
        raise


async def exchange(stream: ByteStream, request: httpx.Request, timeout: float) -> httpx.Response:
    """The response, its body unread. Raises one of `BROKEN`, or `httpx.TimeoutException`."""
    url = request.url
    target = httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )
    http = httpcore.AsyncHTTP11Connection(target.origin, _Wire(stream, timeout))
    answer = await http.handle_async_request(
        httpcore.Request(
            request.method, target, headers=request.headers.raw, content=request.stream
        )
    )
    return httpx.Response(answer.status, headers=answer.headers, stream=_Body(answer, stream))


class _Reader(asyncio.StreamReader):
    """At a reset, asyncio's own would drop what has arrived, which may be a whole answer."""

    error: BaseException | None = None

    def set_exception(self, exc: BaseException) -> None:
        self.error = exc
        self.feed_eof()


class _Socket(ByteStream):
    def __init__(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def receive(self, max_bytes: int = 65536) -> bytes:
        if data := await self._reader.read(max_bytes):
            return data
        raise self._reader.error or anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        self._writer.write(item)
        await self._writer.drain()

    async def send_eof(self) -> None:
        self._writer.write_eof()

    async def aclose(self) -> None:
        self._writer.transport.abort()  # Closing would wait to write the rest of a request.


class _Wire(httpcore.AsyncNetworkStream):
    def __init__(self, stream: ByteStream, timeout: float) -> None:
        self._stream, self._timeout = stream, timeout

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        try:
            async with asyncio.timeout(self._timeout):
                return await self._stream.receive(max_bytes)
        except anyio.EndOfStream:
            return b""
        except TimeoutError:
            raise httpx.ReadTimeout("timed out") from None
        except _LOST as error:
            raise httpcore.ReadError from error

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await self._stream.send(buffer)
        except TimeoutError:
            raise httpx.WriteTimeout("timed out") from None
        except _LOST as error:
            raise httpcore.WriteError from error

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Body(httpx.AsyncByteStream):
    def __init__(self, answer: httpcore.Response, stream: ByteStream) -> None:
        self._answer, self._stream = answer, stream

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._answer.aiter_stream()

    async def aclose(self) -> None:
        await self._stream.aclose()
