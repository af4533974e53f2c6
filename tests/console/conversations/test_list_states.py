"""The one state that a list gives a conversation, whatever is in it."""

import pytest

from taskbay.protocol.events import State
from taskbay.protocol.transport import Refused, Unanswered, Unreachable
from taskbay.tasks.commands import cancellation
from taskbay.tasks.models import Command
from taskbay.timeline import states
from tests.approvals.requests import say, served
from tests.console.pages import add_task, main_of, titles
from tests.tasks.events import message, snapshot
from tests.tasks.relay.steps import answer, lose_answer


@pytest.fixture
def listed(admin_client):
    """The one conversation's badge. It must be under that filter, and under no other."""

    def badge(agent):
        page = main_of(admin_client.get("/conversations"))
        label = page.select_one("[data-state]").text
        assert (
            main_of(admin_client.get(agent.get_absolute_url())).select_one(".row [data-state]").text
            == label
        )
        options = page.select("[name=state] option")[1:]
        finding = [
            option.text
            for option in options
            if titles(admin_client.get("/conversations", {"state": option["value"]}))
        ]
        assert finding == [label]
        return label

    return badge


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([State.INPUT_REQUIRED, State.COMPLETED], "Needs input"),
        ([State.AUTH_REQUIRED, State.WORKING, State.FAILED], "Needs sign-in"),
        ([State.WORKING, State.COMPLETED], "Working"),
        ([State.FAILED, State.COMPLETED], "Completed"),
    ],
)
def test_what_is_still_open_comes_before_what_ended_later(agent, listed, tasks, expected):
    conversation = None
    for state in tasks:
        conversation = add_task(agent, "Work", state, conversation=conversation).conversation
    assert listed(agent) == expected


@pytest.mark.parametrize(
    ("fields", "later", "expected"),
    [
        ({"forgotten": True}, State.COMPLETED, "Completed"),
        ({"replied": True}, State.WORKING, "Working"),
    ],
)
def test_a_question_that_nobody_can_answer_does_not_count(agent, listed, fields, later, expected):
    asked = add_task(agent, "Work", State.INPUT_REQUIRED, **fields)
    add_task(agent, "Later", later, conversation=asked.conversation)
    assert listed(agent) == expected


@pytest.mark.parametrize("follows_a_task", [False, True])
@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (Refused("No."), "Refused"),
        (Unreachable("Down."), "Not sent"),
        (Unanswered("Lost."), "Delivery uncertain"),
    ],
)
def test_a_last_message_that_started_no_task_gives_the_state(
    admin, listed, follows_a_task, error, expected
):
    first = say(admin, agent := served())
    if follows_a_task:
        answer(snapshot("completed"))
        say(admin, agent, conversation_id=first.conversation_id)
    Command.objects.update(attempts=100)
    lose_answer(error)
    assert listed(agent) == expected


def test_the_state_follows_a_conversation_through_its_messages(admin, listed):
    here = {"conversation_id": say(admin, agent := served()).conversation_id}
    assert listed(agent) == "Sending"
    answer({"message": message("Hello")})
    assert listed(agent) == "Answered"
    say(admin, agent, **here)
    lose_answer(Refused("No."))
    say(admin, agent, **here)
    answer(snapshot("completed"))
    assert listed(agent) == "Completed"
    cancellation.withdraw(admin, say(admin, agent, **here))
    assert listed(agent) == "Completed"


def test_a_common_state_is_found_as_a_rare_one_is(agent, admin_client, monkeypatch):
    monkeypatch.setattr(states, "_RARE", 2)
    for title in "abc":
        add_task(agent, title, State.FAILED)
    add_task(agent, "Other")
    assert titles(admin_client.get("/conversations", {"state": State.FAILED})) == ["c", "b", "a"]


def test_a_conversation_whose_only_message_was_withdrawn_was_not_sent(admin, listed):
    cancellation.withdraw(admin, say(admin, agent := served()))
    assert listed(agent) == "Not sent"
