"""A press is a decision or an answer like any other."""

import json

import pytest
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.access import give_grant
from taskbay.approvals.models import Approval, Policy
from taskbay.audit.models import Record
from taskbay.protocol.parts import DataPart, TextPart
from taskbay.slack.installation import set_route
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command
from tests.approvals.requests import ask, rule
from tests.slack.presses import (
    CHANNEL,
    buttons,
    connect,
    message_for,
    press,
    pressing,
    reject,
    respond,
    submitting,
    words,
)
from tests.slack.questions import choice_form
from tests.tasks.events import report, status


@pytest.fixture
def approval(app, agent):
    return ask(agent)


@pytest.fixture
def shown(approval):
    return message_for(approval)


def sent():
    return [outbox.message_of(command).parts for command in Command.objects.all()]


def test_approving_sends_the_action_and_is_audited_as_from_slack(operator, shown):
    assert press(operator, shown, "Approve") == ""
    assert sent() == [(TextPart("Ship build 42"),)]
    record = Record.objects.get(action="approval.approved")
    assert (record.actor, record.detail["via"]) == ("operator", "slack")


def test_a_repeated_delivery_and_a_second_press_send_nothing_more(operator, approval, shown):
    payload = pressing(operator, shown, "Approve")
    assert [respond(payload).method, respond(payload).method] == ["", ""]
    assert "already approved" in press(operator, shown, "Approve")
    assert (approval.decisions.count(), len(sent())) == (1, 1)


def test_one_person_never_counts_twice(agent, admin, operator, approval, shown):
    Policy.objects.create(agent=agent, two_people=True)
    rule(operator, approval)
    assert "approved this already" in press(operator, shown, "Approve")
    assert sent() == []
    assert press(admin, shown, "Approve") == ""
    assert len(sent()) == 1


def test_a_press_is_for_the_revision_that_its_message_showed(
    agent, admin, operator, approval, shown
):
    Policy.objects.create(agent=agent, two_people=True)
    form = respond(pressing(operator, shown, "Reject…")).arguments["view"]
    rule(admin, approval, "edit", action={"text": "Ship build 43"})
    assert "you read revision 1" in press(operator, shown, "Approve")
    assert "has been edited" in reject(operator, shown, "No")
    late = respond(submitting(operator, form, "No")).acknowledgement
    assert "you read revision 1" in late["errors"]["reason"]
    assert press(operator, message_for(approval), "Approve") == ""
    assert sent() == [(TextPart("Ship build 43"),)]


def test_a_rejection_needs_a_reason_and_keeps_it(operator, approval, shown):
    assert reject(operator, shown, " \n") == "Give a reason for rejecting this."
    form = respond(pressing(operator, shown, "Reject…")).arguments["view"]
    payload = submitting(operator, form, "Frozen")
    assert [respond(payload).acknowledgement, respond(payload).acknowledgement] == [None, None]
    assert approval.decisions.get().rationale == "Frozen"
    assert "Frozen" in words(message_for(approval))


def test_those_without_a_say_are_told_so_alone(agent, make_user, operator, approval, shown):
    reader, outsider = make_user("reader"), make_user("outsider")
    give_grant(agent, reader, "read")
    connect(agent, reader, outsider)
    User.objects.filter(pk=operator.pk).update(is_active=False)
    for who, why in [
        (reader, "not decide on it"),
        (outsider, "no access"),
        (operator, "not linked"),
        ("U0STRANGER", "not linked"),
    ]:
        assert why in press(who, shown, "Approve")
        assert why in reject(who, shown, "No")
    assert respond(pressing("U0STRANGER", shown, "Approve")).arguments["user"] == "U0STRANGER"
    assert not approval.decisions.exists()


@pytest.mark.parametrize("team", ["T0PARTNER", ""])
def test_a_linked_id_from_another_organisation_does_not_act(admin, approval, shown, team):
    response = respond(pressing(admin, shown, "Approve", team=team))
    assert "Only members of the workspace" in words(response.arguments)
    assert not approval.decisions.exists()


def test_a_button_stops_working_as_soon_as_content_is_turned_off(agent, admin, shown):
    set_route(agent, CHANNEL, shows_content=False, by=admin)
    assert "Open it in Taskbay" in press(admin, shown, "Approve")
    assert sent() == []


def test_a_restored_request_is_not_decided_without_its_warning(admin, approval, shown):
    Approval.objects.update(restored_from=timezone.now())
    assert "restored from a backup" in press(admin, shown, "Approve")
    assert not buttons(message_for(approval))


@pytest.mark.parametrize("value", ["", "x:1", "{}", "{}:-1", "{}:" + "9" * 5000])
def test_a_value_that_taskbay_did_not_write_is_refused(admin, shown, value):
    button = buttons(shown)["Approve"]
    button["value"] = value.format(button["value"].partition(":")[0])
    assert "Open it in Taskbay" in press(admin, shown, "Approve")


def test_a_choice_answers_its_question_once(agent, admin, operator, slack, send):
    report(agent, status("input-required", "Where?", choice_form(["EU", "US"])))
    send()
    payload = pressing(operator, slack.last, "US")
    assert [respond(payload).method, respond(payload).method] == ["", ""]
    assert "already been answered by operator" in press(admin, slack.last, "EU")
    assert sent() == [(DataPart({"region": "US"}, media_type="application/json"),)]
    assert Record.objects.get(action="command.send").detail["via"] == "slack"


def test_an_old_button_does_not_answer_the_next_question(agent, admin, slack, send):
    report(agent, status("input-required", "Test in?", choice_form(["EU", "US"])))
    send()
    report(agent, status("working"), status("input-required", "Drop?", choice_form(["EU", "US"])))
    assert "asked something else" in press(admin, slack.last, "EU")
    send()
    old, new = slack.messages.values()
    assert "no longer waits" in words(old)
    assert "Test in?" in words(old)
    assert (list(buttons(old)), list(buttons(new)), sent()) == ([], ["EU", "US"], [])


def test_a_reader_cannot_answer(agent, viewer, slack, send):
    give_grant(agent, viewer, "read")
    connect(agent, viewer)
    report(agent, status("input-required", choice_form(["EU", "US"])))
    send()
    assert "not operate it" in press(viewer, slack.last, "EU")
    assert sent() == []


@pytest.mark.parametrize(
    ("interrupt", "label", "answer"),
    [
        ({"value": {"question": "Where?", "choices": ["EU", "US"]}}, "US", "US"),
        ({"value": "Go on?", "response_schema": {"type": "boolean"}}, "No", False),
        ({"value": "How many?", "response_schema": {"enum": [1, 20]}}, "20", 20),
    ],
)
def test_a_frameworks_choice_is_sent_in_its_format(
    agent, admin, slack, send, interrupt, label, answer
):
    report(agent, status("input-required", {"data": {"id": "a" * 32} | interrupt}))
    send()
    assert press(admin, slack.last, label) == ""
    ((part,),) = sent()
    assert json.dumps({"a" * 32: answer}) in json.dumps(part.data)
