"""The HTTP request for each A2A operation, in each dialect."""

import uuid
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import quote

from taskbay.protocol.cards import Interface
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Message
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.writing import present, write_message


class Operation(Enum):
    """The method in 1.0, the method in 0.3, and the path over HTTP+JSON."""

    SEND = "SendMessage", "message/send", "/message:send"
    STREAM = "SendStreamingMessage", "message/stream", "/message:stream"
    GET = "GetTask", "tasks/get", "/tasks/{id}"
    CANCEL = "CancelTask", "tasks/cancel", "/tasks/{id}:cancel"
    SUBSCRIBE = "SubscribeToTask", "tasks/resubscribe", "/tasks/{id}:subscribe"


@dataclass(frozen=True, slots=True)
class Push:
    url: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Outgoing:
    message: Message
    output_modes: tuple[str, ...]
    metadata: JsonObject = field(default_factory=dict)
    push: Push | None = None


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    url: str
    body: JsonObject | None
    streams: bool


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
