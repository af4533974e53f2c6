"""A small A2A client that hands over each event together with its original JSON."""

import re
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from enum import Enum
from functools import partial
from urllib.parse import urlencode

from taskbay.protocol import exactjson, slices, transport
from taskbay.protocol.cards import Interface, read_card
from taskbay.protocol.connectors.base import Events, Outgoing
from taskbay.protocol.connectors.http import MOST_PAGES, error_of, segment, stated_error
from taskbay.protocol.dialects import Dialect, FileEncoding
from taskbay.protocol.events import Received, State, map_parts
from taskbay.protocol.exactjson import MAX_BYTES, Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parser import decoded_once, read_event
from taskbay.protocol.serializer import present, write_message
from taskbay.protocol.transport import (
    EVENT_STREAM,
    Credentials,
    Refused,
    TurnedAway,
    Unanswered,
    UnknownTask,
)

_PAGE_SIZE = 100
# All of it: A2A has no word for that, and some servers send none unless they are asked.
_HISTORY_LENGTH = 100_000
# JSON lines may be labelled as JSON. One value never has this in it.
_BETWEEN_LINES = re.compile(r"(?<=\})[\r\n]+(?=\{)")
# Over HTTP+JSON, 0.3 gives this error no code.
_NO_SUCH_TASK = re.compile(r"(the )?task\b.*(not found|does not exist)|no such task", re.IGNORECASE)


class Operation(Enum):
    """The method in 1.0, the method in 0.3, and the path over HTTP+JSON."""

    SEND = "SendMessage", "message/send", "/message:send"
    STREAM = "SendStreamingMessage", "message/stream", "/message:stream"
    GET = "GetTask", "tasks/get", "/tasks/{id}"
    LIST = "ListTasks", "tasks/list", "/tasks"
    CANCEL = "CancelTask", "tasks/cancel", "/tasks/{id}:cancel"
    SUBSCRIBE = "SubscribeToTask", "tasks/resubscribe", "/tasks/{id}:subscribe"
    CARD = "GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard", "/extendedAgentCard"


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
    file_encoding: FileEncoding = FileEncoding.TWICE

    def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        call = send_call(self.interface, outgoing, stream=stream, files=self.file_encoding)
        return self._perform(call)

    async def get(self, task_id: str) -> Events:
        call = partial(task_call, self.interface, Operation.GET, task_id)
        try:
            received = await self._first(call(historyLength=_HISTORY_LENGTH))
        except (TurnedAway, UnknownTask):
            raise
        except Refused:  # Others refuse a length above a limit of their own.
            received = await self._first(call())
        yield received

    def cancel(self, task_id: str) -> Events:
        return self._perform(task_call(self.interface, Operation.CANCEL, task_id))

    def subscribe(self, task_id: str) -> Events:
        return self._perform(task_call(self.interface, Operation.SUBSCRIBE, task_id))

    async def list_tasks(self, state: State) -> Events:
        token = ""
        for _ in range(MOST_PAGES):
            params = present(status=state.value, pageSize=_PAGE_SIZE, pageToken=token)
            call = _call(self.interface, Operation.LIST, params)
            (original,) = [text async for text in self._texts(call, may_stream=False)]
            try:
                answer = Fields(_checked(original))
                page = answer.child("result") if "result" in answer else answer
                tasks, token = list(page.children("tasks")), page.text("nextPageToken")
            except Malformed as problem:
                raise Unanswered(f"The agent's list of tasks is not A2A. {problem}") from None
            for task in tasks:
                yield self._read(exactjson.dumps(task.value))
            if not token:
                return

    async def extended_card(self, limit: int) -> JsonObject:
        call = _call(self.interface, Operation.CARD, {})
        (original,) = [text async for text in self._texts(call, may_stream=False, limit=limit)]
        try:
            answer = Fields(_checked(original))
            card = (answer.child("result") if "result" in answer else answer).value
            read_card(card, over_a2a=False)
        except Malformed as problem:
            raise Unanswered(f"The agent's answer is not a card. {problem}") from None
        return card

    async def _first(self, call: Call) -> Received:
        """Of a call that has one answer, even if that comes in a stream that goes on."""
        async with aclosing(self._perform(call)) as events:
            async for received in events:
                return received
        raise Unanswered("The agent's answer is empty.")

    async def _perform(self, call: Call) -> Events:
        async with aclosing(self._texts(call)) as texts:
            async for text in texts:
                yield await slices.run(len(text), self._read, text)

    async def _texts(
        self, call: Call, *, may_stream: bool = True, limit: int = MAX_BYTES
    ) -> AsyncGenerator[str, None]:
        async with transport.request(
            call.method,
            call.url,
            credentials=self.credentials,
            timeout=self.timeout,
            headers=self._headers(call),
            body=None if call.body is None else exactjson.dumps(call.body).encode(),
        ) as response:
            if response.is_success and may_stream and transport.is_stream(response):
                async for frame in transport.read_frames(response):
                    yield frame
                return
            body = await transport.read_body(response, limit)
            if not response.is_success:
                is_uncoded = self.interface.dialect is Dialect.REST_0_3
                raise error_of(response, body, missing=_NO_SUCH_TASK if is_uncoded else None)
            text = await slices.run(len(body), slices.decode, body, "utf-8-sig", "replace")
            del body
            for each in _BETWEEN_LINES.split(text) if call.streams else [text]:
                yield each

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
            event = read_event(_checked(original), self.interface.dialect)
        except Malformed as problem:
            raise Unanswered(f"The agent's answer is not A2A. {problem}") from None
        if self.file_encoding is FileEncoding.ONCE:
            event = map_parts(event, decoded_once)
        return Received(event, original, self.interface.dialect)


def _checked(original: str) -> Json:
    value = exactjson.loads(original, from_agent=True)
    if isinstance(value, dict) and value.get("error"):
        raise stated_error(value) or Refused("The agent reported an error.")
    return value


def send_call(
    interface: Interface,
    outgoing: Outgoing,
    *,
    stream: bool,
    files: FileEncoding = FileEncoding.TWICE,
) -> Call:
    params = present(
        message=write_message(outgoing.message, interface.dialect, files),
        configuration=_configuration(outgoing, interface.dialect),
        metadata=outgoing.metadata,
    )
    return _call(interface, Operation.STREAM if stream else Operation.SEND, params)


def task_call(interface: Interface, operation: Operation, task_id: str, **params: Json) -> Call:
    if interface.dialect.is_jsonrpc:
        return _call(interface, operation, {"id": task_id} | params)
    return _call(interface, operation, params, task_id)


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
    if operation is Operation.CARD and dialect.is_legacy:
        path = "/card"
    base, mark, query = interface.url.partition("?")
    prefix = "/v1" if dialect.is_legacy else interface.tenant and f"/{segment(interface.tenant)}"
    url = base.rstrip("/") + prefix + path.format(id=segment(task)) + mark + query
    if operation in (Operation.GET, Operation.LIST, Operation.CARD):
        more = f"{'&' if mark else '?'}{urlencode(params)}" if params else ""
        return Call("GET", url + more, None, streams)
    return Call("POST", url, params, streams)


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
