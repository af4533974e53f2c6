"""A small A2A client that hands over each event together with its original JSON."""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource

from taskbay.protocol import exactjson, transport
from taskbay.protocol.calls import Call, Operation, Outgoing, send_call, task_call
from taskbay.protocol.cards import Interface
from taskbay.protocol.events import Received
from taskbay.protocol.exactjson import MAX_BYTES, Json, Malformed
from taskbay.protocol.reading import read_event
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import AgentError, Credentials, Refused, Unanswered, UnknownTask

Events = AsyncGenerator[Received, None]

_EVENT_STREAM = "text/event-stream"
_TASK_NOT_FOUND = -32001
_ERROR_LENGTH = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Client:
    """Each operation yields the events of its answer, and raises `AgentError` on failure."""

    interface: Interface
    credentials: Credentials
    timeout: float
    extensions: tuple[str, ...] = ()

    def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        return self._perform(send_call(self.interface, outgoing, stream=stream))

    def get(self, task_id: str) -> Events:
        return self._perform(task_call(self.interface, Operation.GET, task_id))

    def cancel(self, task_id: str) -> Events:
        return self._perform(task_call(self.interface, Operation.CANCEL, task_id))

    def subscribe(self, task_id: str) -> Events:
        return self._perform(task_call(self.interface, Operation.SUBSCRIBE, task_id))

    async def _perform(self, call: Call) -> Events:
        async with transport.request(
            call.method,
            call.url,
            credentials=self.credentials,
            timeout=self.timeout,
            headers=self._headers(call),
            body=None if call.body is None else exactjson.dumps(call.body).encode(),
        ) as response:
            if response.is_success and _EVENT_STREAM in response.headers.get("Content-Type", ""):
                async for frame in read_frames(response):
                    yield self._read(frame)
                return
            body = await transport.read_body(response, MAX_BYTES)
            if not response.is_success:
                raise _http_error(response, body)
            yield self._read(body.decode("utf-8-sig", "replace"))

    def _headers(self, call: Call) -> dict[str, str]:
        dialect = self.interface.dialect
        headers = {
            "Accept": _EVENT_STREAM if call.streams else "application/json",
            "Content-Type": "application/json",
            "A2A-Version": dialect.version,
        }
        if self.extensions:
            name = "X-A2A-Extensions" if dialect.is_legacy else "A2A-Extensions"
            headers[name] = ", ".join(self.extensions)
        return headers

    def _read(self, original: str) -> Received:
        try:
            value = exactjson.loads(original)
            if isinstance(value, dict) and value.get("error"):
                raise _stated_error(value) or Refused("The agent reported an error.")
            event = read_event(value, self.interface.dialect)
        except Malformed as problem:
            raise Unanswered(f"The agent's answer is not A2A. {problem}") from None
        return Received(event, original, self.interface.dialect)


async def read_frames(response: httpx.Response) -> AsyncGenerator[str, None]:
    """The data of each Server-Sent Event, refusing any that outgrows the limit."""
    meter = transport.Meter(MAX_BYTES)
    metered = httpx.Response(
        200,
        headers={"Content-Type": _EVENT_STREAM},
        content=_line_by_line(meter.watch(response)),
        default_encoding="utf-8-sig",
    )
    async for frame in EventSource(metered).aiter_sse():
        meter.reset()
        if frame.data.strip():
            yield frame.data


async def _line_by_line(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Set a long line's end apart, so that the parser has let go of it when its event is read."""
    is_long = False
    async for chunk in chunks:
        end = chunk.find(b"\n") + 1
        if is_long and end:
            yield chunk[:end]
            chunk = chunk[end:]
        is_long = not end
        yield chunk


def _stated_error(value: Json) -> Refused | None:
    """The error in a body shaped as JSON-RPC's, as google.rpc.Status, or as 0.3's."""
    error = (value.get("error") or value) if isinstance(value, dict) else None
    if isinstance(error, str):
        return Refused(one_line(error, _ERROR_LENGTH))
    if not isinstance(error, dict) or not isinstance(error.get("message"), str):
        return None
    kind = UnknownTask if error.get("code") == _TASK_NOT_FOUND else Refused
    return kind(one_line(error["message"], _ERROR_LENGTH))


def _http_error(response: httpx.Response, body: bytes) -> AgentError:
    try:
        stated = _stated_error(exactjson.loads(exactjson.decode(body)))
    except Malformed:
        stated = None
    code = response.status_code
    # A bare 404 may be a proxy's, while the agent behind it restarts.
    if stated and code == 404 and response.request.method == "GET":
        return UnknownTask(str(stated))
    if stated and code not in (502, 504):
        return stated
    excerpt = one_line(body[:1000].decode(errors="replace"), 200)
    message = f"The agent answered HTTP {code}" + (f": {excerpt}" if excerpt else ".")
    # A gateway's error, or a crash, says nothing of whether the agent began the work.
    return Unanswered(message) if response.is_server_error else Refused(message)
