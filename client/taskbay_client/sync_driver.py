"""The driver for plain code."""

import time
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

import httpx

from taskbay_client import transport
from taskbay_client.flows import Call, Emit, Pause, Read, Response, Send, Step
from taskbay_client.server import Server


class Driver:
    def __init__(self, server: Server) -> None:
        self._client = httpx.Client(**transport.client_options(server))
        self._owns_transport = server.transport is None
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes]

    def advance(self, flow: Generator[Any, Any, Any]) -> Any:
        """Run a flow to its next `Emit` or to its end, and return that or its result."""
        resume = partial(flow.send, None)
        while True:
            try:
                step = resume()
            except StopIteration as stop:
                return stop.value
            if isinstance(step, Emit):
                return step
            try:
                resume = partial(flow.send, self._do(step))
            except BaseException as error:
                resume = partial(flow.throw, error)

    def close(self) -> None:
        self._hang_up()
        if self._owns_transport:
            self._client.close()

    def _do(self, step: Step) -> Any:
        match step:
            case Pause(seconds):
                return time.sleep(seconds)
            case Call(function):
                return function()
            case Read():
                with transport.dropping():
                    return next(self._chunks, b"")
            case Send():
                with transport.dropping():
                    return self._send(step)

    def _send(self, step: Send) -> Response:
        self._hang_up()
        request = transport.request_for(self._client, step)
        self._response = response = self._client.send(request, stream=True)
        self._chunks = response.iter_bytes()
        body = b"" if step.stream and response.is_success else response.read()
        return Response(response.status_code, response.headers, body)

    def _hang_up(self) -> None:
        if self._response:
            self._response.close()
