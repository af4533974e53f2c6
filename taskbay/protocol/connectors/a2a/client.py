"""A small A2A client that hands over each event together with its original JSON."""

import uuid
from dataclasses import dataclass
from enum import Enum
from urllib.parse import quote

import httpx

from taskbay.protocol import exactjson, transport
from taskbay.protocol.cards import Interface
from taskbay.protocol.connectors.base import Events, Outgoing
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Received
from taskbay.protocol.exactjson import MAX_BYTES, Json, JsonObject, Malformed
from taskbay.protocol.parser import read_event
from taskbay.protocol.serializer import present, write_message
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import (
    EVENT_STREAM,
    AgentError,
    Credentials,
    Refused,
    Unanswered,
    UnknownTask,
)

_TASK_NOT_FOUND = -32001
_ERROR_LENGTH = 2000


class Operation(Enum):
    """The method in 1.0, the method in 0.3, and the path over HTTP+JSON."""

    SEND = "SendMessage", "message/send", "/message:send"
    STREAM = "SendStreamingMessage", "message/stream", "/message:stream"
    GET = "GetTask", "tasks/get", "/tasks/{id}"
    CANCEL = "CancelTask", "tasks/cancel", "/tasks/{id}:cancel"
    SUBSCRIBE = "SubscribeToTask", "tasks/resubscribe", "/tasks/{id}:subscribe"


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    url: str
    body: JsonObject | None
    streams: bool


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
            if response.is_success and EVENT_STREAM in response.headers.get("Content-Type", ""):
                async for frame in transport.read_frames(response):
                    yield self._read(frame)
                return
            body = await transport.read_body(response, MAX_BYTES)
            if not response.is_success:
                raise _http_error(response, body)
            yield self._read(body.decode("utf-8-sig", "replace"))

    def _headers(self, call: Call) -> dict[str, str]:
        dialect = self.interface.dialect
        headers = {
            "Accept": EVENT_STREAM if call.streams else "application/json",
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


def send_call(interface: Interface, outgoing: Outgoing, *, stream: bool) -> Call:
    params = present(
        message=write_message(outgoing.message, interface.dialect),
        configuration=_configuration(outgoing, interface.dialect),
        metadata=outgoing.metadata,
    )
    return _call(interface, Operation.STREAM if stream else Operation.SEND, params)


def task_call(interface: Interface, operation: Operation, task_id: str) -> Call:
    if interface.dialect.is_jsonrpc:
        return _call(interface, operation, {"id": task_id})
    return _call(interface, operation, {}, task_id)


def _call(interface: Interface, operation: Operation, params: JsonObject, task: str = "") -> Call:
    dialect = interface.dialect
    method, legacy_method, path = operation.value
    streams = operation in (Operation.STREAM, Operation.SUBSCRIBE)
    if dialect.is_jsonrpc:
        envelope = {
            "jsonrpc": "2.0",
            "id": str(uuid.uuid4()),
            "method": legacy_method if dialect.is_legacy else method,
            "params": params | present(tenant=interface.tenant),
        }
        return Call("POST", interface.url, envelope, streams)
    base, mark, query = interface.url.partition("?")
    prefix = "/v1" if dialect.is_legacy else interface.tenant and f"/{_segment(interface.tenant)}"
    url = base.rstrip("/") + prefix + path.format(id=_segment(task)) + mark + query
    if operation is Operation.GET:
        return Call("GET", url, None, streams)
    return Call("POST", url, params, streams)


def _segment(value: str) -> str:
    """One path segment, even if the agent's id has slashes or is ".."."""
    quoted = quote(value, safe="", errors="surrogatepass")
    return quoted if quoted.strip(".") else quoted.replace(".", "%2E")


def _configuration(outgoing: Outgoing, dialect: Dialect) -> JsonObject:
    configuration: JsonObject = {"acceptedOutputModes": list(outgoing.output_modes)}
    configuration |= {"blocking": False} if dialect.is_legacy else {"returnImmediately": True}
    if push := outgoing.push:
        scheme = {"schemes": ["Bearer"]} if dialect.is_legacy else {"scheme": "Bearer"}
        name = {
            Dialect.JSONRPC_0_3: "pushNotificationConfig",
            Dialect.REST_0_3: "pushNotification",
        }.get(dialect, "taskPushNotificationConfig")
        configuration[name] = {
            "url": push.url,
            "token": push.token,
            "authentication": {**scheme, "credentials": push.token},
        }
    return configuration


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
