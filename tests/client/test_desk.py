"""Questions, sign-offs and reports, against a real server."""

import asyncio
import base64
from dataclasses import dataclass, field
from typing import Literal

import anyio
import httpx
import pytest

from taskbay_client import ApiError, AsyncDesk, Canceled, Desk, File, TimedOut
from tests.client.people import Crash, Meddler, dying_at
from tests.support.api import text_of
from tests.support.scripted import status_update

pytestmark = pytest.mark.one_profile


@dataclass
class Scale:
    region: Literal["eu", "us"]
    replicas: int = field(default=3, metadata={"maximum": 20})


@pytest.mark.quick
def test_a_question_is_answered_with_files_in_both_directions(program):
    photo = {"raw": base64.b64encode(b"\0\1").decode(), "filename": "a.bin"}
    desk = program.desk(lambda: program.say(None, {"text": "Oslo"}, photo))
    answer = desk.ask("Where?", files=[File("map.txt", b"North")])
    assert (answer.text, answer.value, answer.by) == ("Oslo", "Oslo", "admin")
    assert [(each.name, each.content) for each in answer.files] == [("a.bin", b"\0\1")]
    (task,) = program.tasks("TASK_STATE_COMPLETED")
    assert task["title"] == "Where?"
    assert answer.url.startswith(str(program.api.base_url))
    assert task["conversationId"] in answer.url
    question = program.api.read(f"/api/tasks/{task['id']}")["messages"][0]
    assert program.api.get(question["parts"][1]["url"]).content == b"North"


@pytest.mark.parametrize(
    ("asked", "part", "value", "text"),
    [
        ({"choices": ["eu", "us"]}, {"data": {"answer": "us"}}, "us", "us"),
        ({"choices": ["eu", "us"]}, {"text": " EU"}, "eu", "eu"),
        ({"choices": ["eu", "us"]}, {"text": "Neither"}, None, "Neither"),
        ({"form": Scale}, {"data": {"region": "eu"}}, Scale("eu", 3), '{"region":"eu"}'),
        ({"form": Scale}, {"text": "Not today"}, None, "Not today"),
    ],
)
def test_only_an_answer_that_fits_has_a_value(program, asked, part, value, text):
    answer = program.desk(lambda: program.say(None, part)).ask("Which?", **asked)
    assert (answer.value, answer.text) == (value, text)


def test_what_taskbay_does_not_take_fails_at_once_and_is_withdrawn(program):
    nested = {"type": "object", "properties": {"tags": {"type": "array", "items": {}}}}
    with pytest.raises(ApiError, match=r"tags\.items is not supported"):
        program.desk().ask("Which?", form=nested)
    with pytest.raises(ApiError, match="at most 1,000,000 characters"):
        program.desk().approve("x" * 1_000_001)
    assert [each["state"] for each in program.tasks()] == ["TASK_STATE_CANCELED"] * 2


@pytest.mark.parametrize(
    ("act", "status", "text", "state"),
    [
        (lambda it: it.decide(), "approved", "Ship 42", "completed"),
        (lambda it: it.decide("edit", action={"text": "41"}), "edited", "41", "completed"),
        (lambda it: it.decide("reject", rationale="Frozen"), "rejected", "Ship 42", "canceled"),
        (lambda it: it.close(), "canceled", "Ship 42", "canceled"),
        (lambda it: (it.decide(), it.close()), "canceled", "Ship 42", "canceled"),
    ],
    ids=["approve", "edit", "reject", "close", "approve and close"],
)
def test_only_that_very_text_is_approved(program, act, status, text, state):
    decision = program.desk(lambda: act(program)).approve("Ship 42", risk="high")
    assert (decision.status, decision.text, decision.by) == (status, text, "admin")
    assert bool(decision) is decision.approved is (status == "approved")
    assert decision.rationale == ("Frozen" if status == "rejected" else None)
    assert "/approvals/" in decision.url
    assert program.ending()[0] == state


def test_a_cancellation_overrules_an_answer_that_was_not_collected(program):
    with pytest.raises(Canceled, match="admin ended") as caught:
        program.desk(lambda: (program.say("Yes"), program.close())).ask("Ship?")
    assert caught.value.by == "admin"


def test_the_answer_to_a_question_that_replaced_ours_is_not_taken(program):
    def replace_and_answer():
        other = status_update("input_required", "Lunch?", program.waiting()["remoteId"])
        program.api.webhook(program.agent, other)
        program.say("Yes")

    with pytest.raises(Canceled, match="replaced"):
        program.desk(replace_and_answer).ask("Ship?")


def test_a_timeout_withdraws_and_frees_the_key(program):
    with pytest.raises(TimedOut):
        program.desk(lambda: None).ask("Ship?", timeout=0, key="k")
    assert program.ending() == (
        "canceled",
        "Withdrawn: the program timed out, and will not act on any answer.",
    )
    assert program.desk(lambda: program.say("Yes")).ask("Ship?", key="k").text == "Yes"
    assert program.desk().ask("Ship?", key="k").text == "Yes"


def test_an_approval_that_comes_with_the_timeout_is_never_used(program):
    def approve_first(request, send):
        if b"Withdrawn" in request.content:
            program.decide()
        return send()

    late = program.desk(lambda: None, transport=Meddler(approve_first))
    assert late.approve("Ship", timeout=0, key="k").status == "timed_out"
    state, said = program.ending()
    assert state == "canceled"
    assert "will not act" in said
    again = program.desk(lambda: program.decide("reject")).approve("Ship", key="k")
    assert again.status == "rejected"


def test_a_key_picks_up_its_request_after_a_crash_and_nothing_else(program):
    with pytest.raises(Crash):
        program.desk(lambda: None, transport=dying_at("/commands")).approve("Ship 42", key="k")
    with pytest.raises(ApiError, match="other content"):
        program.desk().approve("Ship 43", key="k")
    program.decide()
    with program.desk().task("Another conversation") as task:
        assert task.approve("Ship 42", key="k")
    assert program.desk().approve("Ship 42", key="k")
    with pytest.raises(ApiError, match="other content"):
        program.desk().approve("Ship 43", key="k")
    assert len(program.api.read("/api/approvals", agentId=program.agent["id"])["items"]) == 1


def test_nothing_happens_twice_when_every_first_response_is_lost(program, pauses):
    seen = set()

    def lose_first(request, send):
        response, name = send(), (request.url.path, request.headers.get("Idempotency-Key"))
        if name not in seen:
            seen.add(name)
            raise httpx.ReadError("Connection reset")
        return response

    runs = []
    program.desk(program.decide, transport=Meddler(lose_first)).needs_approval(runs.append)(1)
    assert (runs, len(program.tasks()), program.ending()[0]) == ([1], 1, "completed")


def test_cancelling_an_async_wait_withdraws_it(program):
    async def wait_and_cancel():
        with anyio.CancelScope() as scope:
            await program.desk(scope.cancel, AsyncDesk).ask("Ship?")
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(wait_and_cancel())
    assert program.ending()[0] == "canceled"


def test_a_task_gathers_progress_files_and_questions(program, tmp_path):
    (log := tmp_path / "build.log").write_text("All good")

    async def build():
        async with program.desk(program.decide, AsyncDesk).task("Nightly build") as task:
            await task.report("Compiling the sources")
            await task.attach(log)
            assert await task.approve("Publish")

    asyncio.run(build())
    approval, work = program.tasks("TASK_STATE_COMPLETED")
    assert (work["title"], work["conversationId"]) == ("Nightly build", approval["conversationId"])
    work = program.api.read(f"/api/tasks/{work['id']}")
    assert "Compiling the sources" in text_of(*work["messages"])
    assert [each["name"] for each in work["artifacts"]] == ["build.log"]


def test_a_task_fails_with_its_block_and_stops_when_closed(program):
    with pytest.raises(KeyError), program.desk().task("Build"):
        raise KeyError("cache")
    assert program.ending() == ("failed", "KeyError: 'cache'")
    with program.desk().task("Build") as task:
        program.close()
        with pytest.raises(Canceled):
            task.report("Compiling")
    assert program.ending()[0] == "canceled"


def test_a_report_stands_alone(program):
    program.desk().report("Backed up", files=[File("sizes.csv", b"1")])
    assert program.ending() == ("completed", "Backed up")


def test_a_wrong_token_is_refused_with_the_servers_words(program):
    with pytest.raises(ApiError, match="webhook token") as caught:
        Desk(program.url, "mistyped").ask("Ship?")
    assert (caught.value.status, caught.value.code) == (401, "unauthenticated")


def test_a_request_outlives_its_token_and_its_key_finds_it(program):
    def rotate():
        issued = program.api.post(f"/api/agents/{program.agent['id']}/webhook-token")
        program.token = issued.json()["webhookToken"]

    with pytest.raises(ApiError, match="has been replaced"):
        program.desk(rotate).approve("Ship", key="k")
    program.decide()
    assert program.desk().approve("Ship", key="k")
