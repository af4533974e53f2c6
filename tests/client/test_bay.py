"""Acting as a person, against a real server."""

import asyncio
import base64
from uuid import uuid4

import pytest

from taskbay.protocol.extensions import APPROVAL
from taskbay_client import ApiError, AsyncTaskbay, File, Taskbay, TimedOut
from tests.approvals.requests import asking
from tests.support.scripted import chunk, status_update, task

pytestmark = pytest.mark.one_profile


@pytest.fixture
def bay(server):
    return Taskbay(server.url, server.api.token)


def test_a_task_asks_is_answered_and_gives_a_file(server, bay, scripted_agent, tmp_path):
    ticket = {"raw": base64.b64encode(b"Seat 7").decode(), "filename": "ticket.txt"}
    file = {"artifactUpdate": {"taskId": "t1", "artifact": {"artifactId": "f", "parts": [ticket]}}}
    turns = [
        [{"task": task()}, status_update("input_required", "Where to?")],
        [{"task": task()}, chunk("Boo"), chunk("ked"), file, status_update("completed")],
    ]
    remote = scripted_agent(lambda call: call.stream(*turns.pop(0)))
    agent = server.api.connect(remote.url, name=(name := uuid4().hex[:12]))

    sent = bay.send(name, "A trip", files=[File("wishes.txt", b"Window")], key=name)
    assert bay.send(agent, "A trip", files=[File("wishes.txt", b"Window")], key=name).id == sent.id
    asked = sent.wait()
    assert (asked.state, asked.text) == ("input_required", "Where to?")
    assert [each["taskId"] for each in bay.inbox(agent_id=agent["id"])] == [asked.task["id"]]

    done = bay.answer(asked, "Oslo").wait()
    assert (done.completed, done.text, done.question) == (True, "Booked", None)
    assert bay.download(*done.files, tmp_path / "ticket").read_bytes() == b"Seat 7"
    assert list(sent.stream())[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_COMPLETED"
    with pytest.raises(ApiError) as caught:
        bay.answer(asked, "Bergen")
    assert caught.value.code == "answered"


def test_direct_messages_are_waited_for_and_streamed(server, scripted_agent):
    words = ["One", "Two"]

    def reply(call):
        message = {
            "messageId": uuid4().hex,
            "role": "ROLE_AGENT",
            "parts": [{"text": words.pop(0)}],
        }
        call.stream({"message": message})

    agent = server.api.connect(scripted_agent(reply).url)

    async def talk():
        bay = AsyncTaskbay(server.url, server.api.token)
        first = await bay.send(agent["id"], "Count")
        await first.wait()
        second = await bay.send(agent["id"], "Go on", conversation=first.conversation_id)
        events = [each async for each in second.stream()]
        assert events == [{"message": {"role": "ROLE_AGENT", "parts": [{"text": "Two"}]}}]
        assert (await first.wait()).text == "One"
        assert len([each async for each in bay.conversations(agent_id=agent["id"])]) == 1

    asyncio.run(talk())


def test_a_name_must_be_that_of_one_agent(server, bay):
    name = uuid4().hex[:12]
    with pytest.raises(ApiError, match="No agent"):
        bay.send(name, "Hello")
    ids = [server.api.connect(name=name)["id"] for _ in range(2)]
    with pytest.raises(ApiError, match=f"several agents: .*{ids[0]}"):
        bay.send(name, "Hello")


def test_a_decision_is_for_the_revision_that_was_read(server, bay):
    agent = server.api.connect(name="Deploys", extensions=[APPROVAL])
    server.api.webhook(agent, asking())
    (approval,) = bay.approvals(agent_id=agent["id"], status="pending")
    with pytest.raises(ApiError) as caught:
        bay.decide(approval | {"revision": 2}, "approve")
    assert caught.value.code == "stale"
    bay.decide(approval, "edit", action={"text": "Ship build 41"})
    assert bay.approval(approval["id"])["action"]["text"] == "Ship build 41"
    with pytest.raises(TimedOut):
        bay.wait(approval["taskId"], timeout=0)
    assert bay.request("GET", "/me")["username"] == "admin"
