"""Slack has nothing of a private conversation."""

import json

import pytest

from taskbay.tasks.models import Conversation, Task
from taskbay.tasks.privacy import set_private
from tests.approvals.requests import ask, rule
from tests.slack.presses import buttons, press
from tests.slack.questions import choice_form
from tests.tasks.events import report, status


@pytest.fixture
def make_private(operator):
    def make(private=True):
        Conversation.objects.update(started_by=operator)
        for conversation in Conversation.objects.all():
            set_private(operator, conversation, private=private)

    return make


def test_its_requests_and_questions_are_not_posted(agent, slack, send, make_private):
    ask(agent)
    report(agent, status("working", task="other"))
    make_private()
    ask(agent, task="later")
    report(agent, status("input-required", choice_form(["EU", "US"]), task="other"))
    send()
    assert slack.calls == []


def test_what_was_posted_is_deleted_however_old(agent, admin, slack, send, make_private):
    pruned, decided = ask(agent, task="pruned"), ask(agent, task="decided")
    report(agent, status("input-required", choice_form(["EU", "US"])))
    send()
    rule(admin, pruned), rule(admin, decided)
    send()
    Task.objects.filter(pk=pruned.task_id).delete()
    assert len(slack.messages) == 3
    make_private()
    send()
    assert slack.messages == {}


def test_a_message_that_cannot_be_deleted_is_emptied(agent, slack, send, make_private):
    ask(agent)
    send()
    slack.faults["chat.delete"].append("cant_delete_message")
    make_private()
    send()
    assert slack.last["blocks"] == []
    assert "Deployer" not in json.dumps(slack.last)


def test_buttons_stop_at_once_and_return_with_the_conversation(
    agent, operator, slack, send, make_private
):
    ask(agent)
    send()
    make_private()
    assert "Open it in Taskbay" in press(operator, slack.last, "Approve")
    send()
    make_private(private=False)
    send()
    assert (len(slack.messages), list(buttons(slack.last))) == (1, ["Approve", "Reject…"])
