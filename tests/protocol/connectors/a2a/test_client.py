import asyncio

import httpx
import pytest

from taskbay.protocol.cards import Interface
from taskbay.protocol.connectors.a2a.client import Client
from taskbay.protocol.connectors.base import Outgoing
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Message, Role
from taskbay.protocol.parts import TextPart
from taskbay.protocol.transport import (
    Credentials,
    Refused,
    TurnedAway,
    Unanswered,
    UnknownTask,
    Unreachable,
    read_frames,
)
from tests.support.scripted import task

HELLO = Outgoing(
    message=Message(parts=(TextPart("hello"),), role=Role.USER, message_id="m"),
    output_modes=("text/plain",),
)


def collect(generator):
    async def drain():
        return [each async for each in generator]

    return asyncio.run(drain())


def client_of(agent, dialect=Dialect.JSONRPC_1_0, timeout=60):
    return Client(
        interface=Interface(f"{agent.url}/a2a", dialect),
        credentials=Credentials(headers={"Authorization": "Bearer secret"}),
        timeout=timeout,
        extensions=("urn:example",),
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 1000])
def test_events_are_intact_however_a_stream_is_framed_and_cut(newline, size):
    lines = ['\ufeffdata: "a\u2028b\x85报"', "", ": ping", "", "data: [1,", "data:2]", "", ""]
    stream = newline.join(lines).encode()

    async def pieces():
        for start in range(0, len(stream), size):
            yield stream[start : start + size]

    frames = collect(read_frames(httpx.Response(200, content=pieces())))
    assert frames == ['"a\u2028b\x85报"', "[1,\n2]"]


@pytest.mark.parametrize(
    ("dialect", "path", "method"),
    [
        (Dialect.JSONRPC_1_0, "/a2a", "SendMessage"),
        (Dialect.REST_1_0, "/a2a/message:send", None),
        (Dialect.JSONRPC_0_3, "/a2a", "message/send"),
        (Dialect.REST_0_3, "/a2a/v1/message:send", None),
    ],
)
def test_a_send_states_its_version_modes_and_extensions(scripted_agent, dialect, path, method):
    agent = scripted_agent(lambda call: call.result({"task": task()}))
    (received,) = collect(client_of(agent, dialect).send(HELLO, stream=False))
    (call,) = agent.calls
    assert (received.event.task_id, call.path, call.method) == ("t1", path, method)
    assert call.headers["A2A-Version"] == dialect.version
    assert call.headers["Authorization"] == "Bearer secret"
    legacy = dialect.is_legacy
    assert call.headers["X-A2A-Extensions" if legacy else "A2A-Extensions"] == "urn:example"
    at_once = {"blocking": False} if legacy else {"returnImmediately": True}
    configuration = call.json.get("params", call.json)["configuration"]
    assert configuration == {"acceptedOutputModes": ["text/plain"], **at_once}


@pytest.mark.parametrize(
    ("script", "kind", "message"),
    [
        (lambda call: call.error(-32602, "No such mode"), Refused, "No such mode"),
        (lambda call: call.error(-32001, "Task not found"), UnknownTask, "Task not found"),
        (lambda call: call.write(b"Who?", "text/plain", 401), TurnedAway, "HTTP 401: Who"),
        (lambda call: call.write(b"", "text/html", 502), Unanswered, "HTTP 502"),
        (lambda call: call.write(b"<html>", "text/html"), Unanswered, "not A2A"),
        (lambda call: call.write(b"data: nonsense\n\n"), Unanswered, "not A2A"),
        (lambda call: None, Unanswered, "broke off"),
    ],
)
def test_failures_are_told_apart(scripted_agent, script, kind, message):
    with pytest.raises(kind, match=message) as raised:
        collect(client_of(scripted_agent(script)).send(HELLO, stream=True))
    assert raised.type is kind


def test_a_dead_agent_is_unreachable(scripted_agent):
    agent = scripted_agent()
    agent.stop()
    with pytest.raises(Unreachable, match="Could not connect"):
        collect(client_of(agent).get("t1"))


def test_a_silent_agent_is_given_up_on(scripted_agent):
    agent = scripted_agent(lambda call: call.hang())
    with pytest.raises(Unanswered, match="said nothing"):
        collect(client_of(agent, timeout=0.1).get("t1"))


def test_an_endless_event_is_cut_off(scripted_agent):
    def endless(call):
        call.write(b"data: ")
        for _ in range(70):
            call.write(b"x" * 2**20)

    with pytest.raises(Unanswered, match="more than 64 MiB"):
        collect(client_of(scripted_agent(endless)).subscribe("t1"))


def test_a_redirect_never_leaves_the_origin(scripted_agent):
    other = scripted_agent()
    agent = scripted_agent(
        lambda call: call.write(b"", status=307, headers={"Location": other.url})
    )
    with pytest.raises(Refused, match="redirected away"):
        collect(client_of(agent).get("t1"))
    assert other.calls == []


@pytest.mark.parametrize(("task_id", "segment"), [("a/b?c", "a%2Fb%3Fc"), ("..", "%2E%2E")])
def test_a_task_id_stays_one_path_segment(scripted_agent, task_id, segment):
    agent = scripted_agent(lambda call: call.reply(task()))
    collect(client_of(agent, Dialect.REST_1_0).get(task_id))
    assert agent.calls[0].path == f"/a2a/tasks/{segment}?historyLength=100000"
