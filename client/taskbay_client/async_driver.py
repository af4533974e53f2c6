"""The driver for asyncio."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Generator
from functools import partial
from typing import Any

import httpx

from taskbay_client import transport
from taskbay_client.flows import Call, Emit, Pause, Read, Response, Send, Step
from taskbay_client.server import Server

# The event loop holds its tasks only weakly.
_finishing: set[asyncio.Task[None]] = set()


class Driver:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._client = httpx.AsyncClient(**transport.client_options(server))
        self._response: httpx.Response | None = None
        self._chunks: AsyncIterator[bytes]

    async def advance(
        self, flow: Generator[Any, Any, Any], resume: Callable[[], Any] | None = None
    ) -> Any:
        """Run a flow to its next `Emit` or to its end, and return that or its result."""
        resume = resume or partial(flow.send, None)
        while True:
            try:
                step = resume()
            except StopIteration as stop:
                return stop.value
            if isinstance(step, Emit):
                return step
            try:
                resume = partial(flow.send, await self._do(step))
            except GeneratorExit:
                raise
            except asyncio.CancelledError as error:
                # In a task of its own, since a cancel scope would cancel each further step too.
                _finishing.add(task := asyncio.create_task(self._finish(flow, error)))
                task.add_done_callback(_finishing.discard)
                await asyncio.wait([task])
                raise
            except BaseException as error:
                resume = partial(flow.throw, error)

    async def close(self) -> None:
        await self._hang_up()
        if self._server.transport is None:
            await self._client.aclose()

    async def _finish(self, flow: Generator[Any, Any, Any], error: BaseException) -> None:
        """Let a canceled flow withdraw its request."""
        driver = Driver(self._server)
        try:
            await driver.advance(flow, partial(flow.throw, error))
        finally:
            await driver.close()

    async def _do(self, step: Step) -> Any:
        match step:
            case Pause(seconds):
                return await asyncio.sleep(seconds)
            case Call(function):
                result = function()
                return await result if inspect.isawaitable(result) else result
            case Read():
                with transport.dropping():
                    return await anext(self._chunks, b"")
            case Send():
                with transport.dropping():
                    return await self._send(step)

    async def _send(self, step: Send) -> Response:
        await self._hang_up()
        request = transport.request_for(self._client, step)
        self._response = response = await self._client.send(request, stream=True)
        self._chunks = response.aiter_bytes()
        body = b"" if step.stream and response.is_success else await response.aread()
        return Response(response.status_code, response.headers, body)

    async def _hang_up(self) -> None:
        if self._response:
            await self._response.aclose()
