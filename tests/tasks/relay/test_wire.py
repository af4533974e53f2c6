"""What goes to an agent and what is read from it, where its documents and its habits differ."""

import base64
import json
import math

import httpx
import pytest
from a2a.server.agent_execution import AgentExecutor
from a2a.types import Artifact, Task, TaskState, TaskStatus

from artifacts import store
from taskbay.errors import Invalid
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import DataPart, RawPart, TextPart
from taskbay.protocol.transport import Unanswered, read_frames
from taskbay.tasks.models import Kind
from tests.protocol.connectors.a2a.test_client import collect
from tests.support.scripted import chunk, status_update, task
from tests.tasks.events import shown

pytestmark = pytest.mark.one_profile

REST_0_3 = "HTTP+JSON 0.3"
NOT_FINITE = {"mean": math.nan, "max": math.inf, "min": -math.inf}
SPELLED_OUT = {"mean": "NaN", "max": "Infinity", "min": "-Infinity"}


def lines(*values):
    return "".join(f"{json.dumps(value)}\n" for value in values).encode()


def finishes(call):
    call.reply({"task": task("completed")})


def answer_of(command):
    return command.task.entries.get(kind=Kind.ARTIFACT).content


# Streams of JSON lines


@pytest.mark.parametrize("kind", ["x-ndjson", "jsonl; charset=utf-8", "json"])
def test_a_stream_of_json_lines_is_read(relay, scripted_agent, kind):
    events = {"task": task()}, chunk("Pack"), chunk("ed"), status_update("completed")
    body = lines(*({"jsonrpc": "2.0", "id": 1, "result": each} for each in events))
    remote = scripted_agent(lambda call: call.write(body, f"application/{kind}"))
    done = relay.send(relay.connect(remote)).task
    assert (done.is_finished, shown(done)[:2]) == (True, ["Hi", "Packed"])


def test_a_json_line_is_read_as_it_comes(relay, scripted_agent):
    def script(call):
        call.write(lines({"task": task("input_required")}), "application/x-ndjson")
        call.hang()

    assert relay.send(relay.connect(scripted_agent(script))).task.is_paused


def test_an_ag_ui_run_may_come_as_json_lines(relay, scripted_agent):
    said = {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Packed"}
    body = lines({"type": "RUN_STARTED"}, said, {"type": "RUN_FINISHED"})
    remote = scripted_agent(lambda call: call.write(body, "application/x-ndjson"))
    assert shown(relay.send(relay.connect(remote, protocol="ag-ui")).task)[:2] == ["Hi", "Packed"]


def frames_of(pieces):
    async def content():
        for piece in pieces:
            yield piece

    headers = {"Content-Type": "application/x-ndjson"}
    return collect(read_frames(httpx.Response(200, headers=headers, content=content())))


@pytest.mark.parametrize("size", [1, 1000])
def test_json_lines_are_intact_however_they_are_cut(size):
    stream = '\ufeff"a\u2028b\x85报"\r\n\n \n[1]\n2'.encode()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    assert frames_of(pieces) == ['"a\u2028b\x85报"', "[1]", "2"]


def test_the_limit_is_on_each_line():
    assert len(frames_of(b"1" * 2**20 + b"\n" for _ in range(70))) == 70
    with pytest.raises(Unanswered, match="more than 64 MiB"):
        frames_of(b"1" * 2**20 for _ in range(70))


# Numbers that JSON lacks


def test_nan_and_infinity_are_read_as_their_names(relay, scripted_agent):
    artifacts = [{"artifactId": "a", "parts": [{"data": NOT_FINITE}]}]
    remote = scripted_agent(lambda call: call.stream({"task": task(artifacts=artifacts)}))
    command = relay.send(relay.connect(remote))
    assert answer_of(command) == (DataPart(SPELLED_OUT),)
    assert command.task.events.get().read().artifacts[0].parts == answer_of(command)


def test_an_ag_ui_event_may_hold_nan(relay, scripted_agent):
    events = [
        {"type": "RUN_STARTED"},
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Packed", "rawEvent": NOT_FINITE},
        {"type": "RUN_FINISHED"},
    ]
    body = "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()
    agent = relay.connect(scripted_agent(lambda call: call.write(body)), protocol="ag-ui")
    assert shown(relay.send(agent).task)[:2] == ["Hi", "Packed"]


def test_a_card_may_hold_infinity(relay, scripted_agent):
    assert relay.connect(scripted_agent(limit=math.inf)).card_json["limit"] == "Infinity"


# Files over 0.3 HTTP+JSON


def returns_file(encoded):
    part = {"file": {"fileWithBytes": base64.b64encode(encoded).decode(), "name": "result.txt"}}
    done = task("completed", artifacts=[{"artifactId": "a", "parts": [part]}])
    return lambda call: call.reply({"task": done})


@pytest.mark.parametrize(
    ("setting", "sent"), [({}, "YUdWc2JHOD0="), ({"file_encoding": "once"}, "aGVsbG8=")]
)
def test_a_file_is_sent_as_its_connection_says(relay, scripted_agent, setting, sent):
    remote = scripted_agent(finishes)
    relay.send(relay.connect(remote, REST_0_3, **setting), RawPart(b"hello"))
    assert remote.calls[0].json["message"]["content"] == [{"file": {"fileWithBytes": sent}}]


@pytest.mark.parametrize("content", [b"PASS", b"d41d8cd98f00b204e9800998ecf8427e"])
def test_a_file_that_looks_like_base64_can_be_had_under_either_setting(
    relay, scripted_agent, admin_client, content
):
    remote = scripted_agent(returns_file(content))
    (file,) = answer_of(relay.send(relay.connect(remote, REST_0_3, file_encoding="once")))
    assert (store.read_all(file.digest), file.once_url) == (content, "")

    command = relay.send(relay.connect(remote, REST_0_3))
    (file,) = answer_of(command)
    assert store.read_all(file.digest) == base64.b64decode(content)
    assert store.read_all(file.once_digest) == content
    assert command.task.attachments.filter(blob=file.once_digest).exists()
    page = admin_client.get(command.conversation.get_absolute_url())
    assert f'href="{file.once_url}?filename=result.txt"' in page.text


class Echo(AgentExecutor):
    async def execute(self, context, event_queue):
        done = TaskStatus(state=TaskState.TASK_STATE_COMPLETED)
        echo = Artifact(artifact_id="echo", parts=context.message.parts)
        ids = {"id": context.task_id, "context_id": context.context_id}
        await event_queue.enqueue_event(Task(**ids, status=done, artifacts=[echo]))

    async def cancel(self, context, event_queue):
        raise NotImplementedError


def test_the_official_sdk_gets_and_returns_a_file_by_default(relay, sdk_agent):
    remote = sdk_agent(Echo(), binding="HTTP+JSON", version="0.3")
    (file,) = answer_of(relay.send(relay.connect(remote), RawPart(b"PASS")))
    assert base64.b64decode(remote.messages[0]["parts"][0]["raw"]) == b"PASS"
    assert store.read_all(file.digest) == b"PASS"


def test_a_refusal_names_the_attachment(relay, scripted_agent):
    agent = relay.connect(scripted_agent(defaultInputModes=["image/png"]))
    files = [
        RawPart(b"1", media_type=f"image/{kind}", filename=f"a.{kind}") for kind in ("png", "gif")
    ]
    with pytest.raises(Invalid, match=r"does not accept a\.gif \(image/gif\)"):
        relay.send(agent, *files)


# What a request says


@pytest.mark.parametrize(
    ("skill", "modes"),
    [("", ["text/csv", "image/png"]), ("draw", ["image/png"]), ("count", ["text/csv"])],
)
def test_a_skills_own_output_modes_are_accepted(relay, scripted_agent, skill, modes):
    remote = scripted_agent(
        finishes,
        defaultOutputModes=["text/csv"],
        skills=[{"id": "draw", "outputModes": ["image/png"]}, {"id": "count"}],
        capabilities={"extensions": [{"uri": SKILL_ROUTING}]},
    )
    relay.send(relay.connect(remote), skill_id=skill)
    accepted = remote.calls[0].json["params"]["configuration"]["acceptedOutputModes"]
    assert accepted == [*modes, "text/plain", "text/markdown", "application/json"]


def with_history(state="completed"):
    said = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Looked it up"}]}
    return task(state, history=[said])


@pytest.mark.parametrize("dialect", ["JSONRPC 1.0", "HTTP+JSON 1.0", "JSONRPC 0.3", REST_0_3])
def test_a_poll_asks_for_the_history(relay, scripted_agent, dialect):
    def script(call):
        is_asked = "?historyLength=1" in call.path or call.json.get("params", {}).get(
            "historyLength"
        )
        call.reply(with_history() if is_asked else task())

    started = relay.send(relay.connect(scripted_agent(script, streaming=False), dialect)).task
    assert "Looked it up" in shown(relay.poll(started))


def test_a_server_that_limits_the_history_is_asked_for_what_it_gives(relay, scripted_agent):
    def script(call):
        if "historyLength" in call.json["params"]:
            return call.error(-32602, "historyLength cannot exceed 10")
        return call.result(with_history() if call.method == "GetTask" else task())

    started = relay.send(relay.connect(scripted_agent(script, streaming=False))).task
    assert "Looked it up" in shown(relay.poll(started))


def in_turn(*states):
    def script(call):
        message = call.json.get("params", call.json)["message"]
        sent.append(message)
        name = message.get("taskId") or f"t{len(sent)}"
        call.reply({"task": task(states[len(sent) - 1], name) | {"contextId": "c"}})

    sent = script.sent = []
    return script


@pytest.mark.parametrize("dialect", ["JSONRPC 1.0", "HTTP+JSON 1.0", "JSONRPC 0.3"])
def test_a_follow_up_refers_to_the_task_that_it_follows(relay, scripted_agent, dialect):
    script = in_turn("completed", "input_required", "completed", "completed", "completed")
    agent = relay.connect(scripted_agent(script), dialect)
    first = relay.send(agent)
    second = relay.send(agent, conversation_id=first.conversation_id)
    relay.send(agent, TextPart("Yes"), task_id=second.task_id)
    relay.send(agent, task_id=first.task_id)
    relay.send(agent, conversation_id=first.conversation_id)
    references = [each.get("referenceTaskIds") for each in script.sent]
    assert references == [None, ["t1"], None, ["t1"], ["t4"]]
    assert not any("metadata" in each for each in script.sent)


def test_no_reference_goes_where_the_schema_has_no_such_field(relay, sdk_agent):
    remote = sdk_agent(Echo(), binding="HTTP+JSON", version="0.3")
    first = relay.send(agent := relay.connect(remote))
    assert relay.send(agent, task_id=first.task_id).status == "succeeded"
