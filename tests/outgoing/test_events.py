"""Which events are stored for an endpoint, and what they say."""

import json

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from taskbay.agents.access import give_grant
from taskbay.approvals import decisions, policies
from taskbay.approvals.models import Approval
from taskbay.approvals.rules.editing import add_rule
from taskbay.outgoing import endpoints, events
from taskbay.outgoing.models import Delivery
from taskbay.tasks import privacy
from taskbay.tasks.changes import changing
from taskbay.tasks.commands.cancellation import close_task, withdraw
from taskbay.tasks.models import Conversation
from tests.approvals.requests import ask, calls, program, request, rule, say
from tests.tasks.events import artifact, report, status

pytestmark = pytest.mark.usefixtures("endpoint")


def stored(kind=""):
    bodies = [json.loads(each.body) for each in Delivery.objects.all()]
    bodies.sort(key=lambda body: body["timestamp"])
    return [body for body in bodies if body["type"].startswith(kind)]


def told(kind, *names):
    return [tuple(body["data"][name] for name in names) for body in stored(kind)]


def test_a_pause_names_its_task_and_its_question(agent):
    task = report(agent, status("working", "Deploy"), status("input-required", "Which region?"))
    ((kind, data),) = [(body["type"], body["data"]) for body in stored()]
    assert kind == "task.paused"
    assert data == {
        "agentId": str(agent.pk),
        "conversationId": str(task.conversation_id),
        "taskId": str(task.pk),
        "title": task.title,
        "state": "TASK_STATE_INPUT_REQUIRED",
        "questionId": f"{task.pk}:0",
        "approvalId": None,
        "waiting": True,
        "url": f"http://bay.test/tasks/{task.pk}",
    }


@pytest.mark.parametrize("together", [False, True])
def test_each_real_transition_gives_one_event_however_it_is_batched(agent, together):
    first, second = status("input-required", "Where?"), status("auth-required", "Sign in")
    reports = [status("working"), first, first, second, second, status("failed"), status("failed")]
    for batch in [reports] if together else [[each] for each in reports]:
        report(agent, *batch)
    assert [(body["type"], body["data"]["state"]) for body in stored()] == [
        ("task.paused", "TASK_STATE_INPUT_REQUIRED"),
        ("task.paused", "TASK_STATE_AUTH_REQUIRED"),
        ("task.ended", "TASK_STATE_FAILED"),
    ]


def test_a_question_that_is_heard_again_is_not_sent_again(agent):
    task = report(agent, status("input-required", "Where?"))
    with changing(task.conversation_id) as change:  # As when an agent recalls a forgotten task.
        change.moved(task, task.state)
        change.questions.append(task.question)
    assert len(stored()) == 1


def test_a_question_that_opens_again_is_sent_under_its_new_id(agent, admin):
    task = report(agent, status("input-required", "Where?"))
    answer = say(admin, agent, task_id=task.pk)
    assert len(stored()) == 1
    withdraw(admin, answer)
    assert told("task.paused", "questionId") == [(f"{task.pk}:0",), (f"{task.pk}:1",)]


def test_closing_a_task_ends_it_once(agent, admin):
    close_task(admin, report(agent, status("working")))
    report(agent, status("canceled"))
    assert told("task", "state", "closedBy") == [("TASK_STATE_CANCELED", "admin")]


@pytest.mark.parametrize(("verdict", "outcome"), [("approve", "approved"), ("reject", "rejected")])
def test_a_decision_says_who_made_it_and_not_why(agent, admin, verdict, outcome):
    approval = ask(agent)
    rule(admin, approval, verdict, rationale="Between us")
    assert told("task.paused", "approvalId") == [(str(approval.pk),)]
    assert told("approval", "approvalId", "title", "outcome", "by", "byRule", "revisionDigest") == [
        (str(approval.pk), "Release", outcome, "admin", False, approval.latest.digest)
    ]
    assert "Between us" not in str(stored())


def test_a_request_that_a_rule_decides_pauses_first_and_waits_for_nobody(agent, admin):
    add_rule(agent, by=admin, name="Always", when="true", then="approve")
    ask(agent, calls(("refund", {})))
    paused, decided = stored()
    assert (paused["type"], paused["data"]["waiting"]) == ("task.paused", False)
    assert (decided["data"]["by"], decided["data"]["byRule"]) == ("Rule “Always”", True)


@pytest.fixture
def signed_once(agent, admin, operator):
    give_grant(agent, operator, "operate")
    policies.set_policy(agent, team=None, people=2, bar_starter=False, every_reply=False, by=admin)
    rule(admin, approval := ask(agent))
    return approval


def test_only_the_last_of_two_approvals_decides(signed_once, operator):
    assert stored("approval") == []
    rule(operator, signed_once)
    assert told("approval", "outcome", "by") == [("approved", "operator")]


def test_an_expiry_is_nobodys_decision(signed_once):
    Approval.objects.update(expires_at=timezone.now())
    decisions.expire(signed_once)
    assert told("approval", "outcome", "by") == [("expired", None)]


def test_a_superseded_request_was_not_decided(agent):
    ask(agent), ask(agent, request(title="Another"))
    assert [body["type"] for body in stored()] == ["task.paused", "task.paused"]


def test_an_endpoint_gets_only_its_own_agents_chosen_events_while_it_is_on(agent, admin, endpoint):
    endpoints.change_endpoint(endpoint, events=["task.ended"], by=admin)
    report(program(), status("completed"))
    task = report(agent, status("input-required", "Where?"), status("completed"))
    endpoints.change_endpoint(endpoint, enabled=False, by=admin)
    report(agent, status("completed", task="later"))
    assert told("", "taskId", "state") == [(str(task.pk), "TASK_STATE_COMPLETED")]


def test_a_conversation_that_becomes_private_leaves_the_log_and_sends_nothing_more(agent, admin):
    other = report(agent, status("completed", task="other"))
    approval = ask(agent)
    Conversation.objects.update(started_by=admin)
    privacy.set_private(admin, Conversation.objects.get(approvals=approval), private=True)
    rule(admin, approval)
    report(agent, status("input-required", "And?"), status("completed"))
    assert told("", "taskId") == [(str(other.pk),)]


def test_an_event_is_undone_with_its_cause(agent):
    with transaction.atomic():
        report(agent, status("completed"))
        assert len(stored()) == 1
        transaction.set_rollback(True)
    assert stored() == []


def test_a_failure_to_store_an_event_does_not_undo_its_cause(agent, monkeypatch, caplog):
    monkeypatch.setattr(events, "task_ended", lambda task: 1 / 0)
    assert report(agent, status("completed")).is_finished
    assert [each.levelname for each in caplog.records] == ["ERROR"]


def test_an_agent_without_endpoints_pays_one_query_and_only_when_there_is_an_event():
    def queries(*reported):
        with CaptureQueriesContext(connection) as statements:
            report(agent, *reported)
        return sum("outgoing_" in each["sql"] for each in statements)

    agent = program()
    assert queries(status("working", "Busy"), artifact("One", append=True)) == 0
    assert queries(status("input-required", "Where?"), status("completed")) == 1
