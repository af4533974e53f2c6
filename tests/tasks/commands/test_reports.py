"""Telling an agent about its invalid A2UI messages."""

import json

import pytest

from taskbay.approvals.models import Policy
from taskbay.errors import Invalid
from taskbay.inbox.models import Item
from taskbay.notifications.models import Notice
from taskbay.protocol.extensions import A2UI, APPROVAL
from taskbay.protocol.transport import Refused, Unanswered
from taskbay.tasks.commands import mailbox, outbox, questions
from taskbay.tasks.commands.reports import MOST_REPORTS
from taskbay.tasks.commands.submit import send_again
from taskbay.tasks.models import Action, Command, Delivery, Task
from taskbay.tasks.relay import claims
from tests.a2ui.messages import c, components, create, data, node, part, patch, text
from tests.approvals.requests import confirmation, program, request, say, served
from tests.console.surfaces.test_pages import page_of
from tests.tasks.events import artifact, message, report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer, poll


def invalid(name="root"):
    return part([create(), components(text("fine", "x"), c(name, "Text", text=7))])


def asking(*parts, id="1", state="input-required", task="t"):
    return snapshot(state, said=message("Which?", *parts, id=id), task=task)


def reports():
    return Command.objects.filter(action=Action.REPORT).order_by("position")


def errors():
    parts = (each for sent in reports() for each in outbox.message_of(sent).parts)
    return [each.data[0]["error"] for each in parts]


@pytest.fixture
def script(db):
    return program(A2UI[0])


@pytest.fixture
def called(admin):
    agent = served({"uri": A2UI[0]}, {"uri": APPROVAL})
    say(admin, agent)
    return agent


@pytest.mark.parametrize(
    ("sent", "path", "cause"),
    [
        (components(*(text(f"t{n}", "x") for n in range(250))), "/components", "200 components"),
        (components(text("a", "x"), c("root", "Text", text=7)), "/components/1/text", "“root”"),
        (components(c("root", "Text")), "/components/0/text", "Field required"),
        (data("x" * 70_000, "/a"), "/value", "64 KB"),
        (data(1, "/__proto__"), "/path", "__proto__"),
        (create() | {"version": "v0.8"}, "/version", "v0.8"),
        ({"beginRendering": {"surfaceId": "s"}}, "", "exactly one of"),
    ],
)
def test_the_agent_and_the_page_are_given_the_cause(script, admin_client, sent, path, cause):
    task = report(script, status("completed", part([create(), sent])))
    (error,) = errors()
    assert cause in error.pop("message")
    assert error == {"code": "VALIDATION_FAILED", "surfaceId": "s", "path": path}
    shown = page_of(admin_client, task).select_one(".surface-body").text
    assert (cause in shown, "no root" in shown) == (True, False)


def test_a_program_collects_one_report_and_its_question_stays_open(admin, admin_client, script):
    for _ in range(3):
        task = report(script, status("working", invalid()), status("input-required", "Which?"))
    question = questions.open_id(task)
    (collected,), _ = mailbox.collect(script, 0)
    assert (collected.action, collected.user, collected.task) == (Action.REPORT, None, task)
    assert Item.objects.get().pk == Task.objects.waiting().get().pk
    page = page_of(admin_client, task)
    assert not page.select(".sent")
    assert "Taskbay told the agent" in page.select_one("[data-report]").text
    listed = admin_client.get(f"/api/tasks/{task.pk}").json()["messages"]
    assert "user" not in [each["kind"] for each in listed]
    assert say(admin, script, question_id=question).answers


def test_a_tree_has_no_errors_to_send(script):
    report(script, status("working", part([node("text", content="a"), patch("children[9]", 1)])))
    assert errors() == []


def test_a_running_task_is_told_once_it_pauses_and_goes_on_asking(admin, called):
    task = answer(snapshot("working"), artifact(invalid()))
    assert errors() == []
    poll(task, asking())
    task.refresh_from_db()
    question = questions.open_id(task)
    (sent,) = reports()
    assert Task.objects.waiting().get() == task

    echo = message(part(outbox.message_of(sent).parts[0].data), role="ROLE_USER")
    again = snapshot("input-required", history=[echo | {"messageId": str(sent.pk)}, echo])
    task = answer(again)
    assert (questions.open_id(task), reports().get().status) == (question, Delivery.SUCCEEDED)
    assert task.entries.messages().filter(role="ROLE_USER").count() == 1
    assert Item.objects.get().pk == task.pk
    assert say(admin, called, question_id=question).answers


def test_an_agent_that_meets_each_report_with_a_fault_is_left_alone(admin, called):
    task = answer(asking(invalid("0"), id="0"))
    for number in map(str, range(1, MOST_REPORTS + 1)):
        task = answer(asking(invalid(number), id=number))
    assert (len(errors()), claims.claim_due(0).commands) == (MOST_REPORTS, [])
    say(admin, called, task_id=task.pk)
    answer(asking(invalid("0"), id="again"))
    assert len(errors()) == MOST_REPORTS + 1


def test_after_a_completed_task_it_starts_the_next_under_the_same_title(called):
    first = answer(asking(invalid(), state="completed"))
    sent = outbox.message_of(reports().get())
    assert (sent.task_id, sent.reference_task_ids) == ("", ("t",))
    second = answer(asking(state="completed", task="u"))
    assert (second.conversation, second.title) == (first.conversation, first.title)


DELETE = {"version": "v0.9", "deleteSurface": {"surfaceId": "s"}}
ROOT, BAD = c("root", "Column", children=["a"]), c("a", "Text", text=7)


@pytest.mark.parametrize(
    ("rejected", "later", "is_mended"),
    [
        (components(ROOT, BAD), [components(ROOT, text("a", "x"))], True),
        (components(ROOT, BAD), [components(ROOT), components(text("a", "x"))], True),
        (components(ROOT, BAD), [components(text("root", "x"))], True),
        (components(ROOT, BAD), [DELETE], True),
        (components(ROOT, BAD), [components(ROOT)], False),
        (components(ROOT, BAD), [components(text("a", "x"))], False),
        (components(ROOT, BAD), [create(), data(1, "/a")], False),
        (components(ROOT, BAD), [create("t"), components(text("root", "x"), name="t")], False),
        (data("x" * 70_000, "/a/b"), [data({"b": "x"}, "/a")], True),
        (data("x" * 70_000, "/a"), [data({})], True),
        (data("x" * 70_000, "/ab"), [data("x", "/a")], False),
        (create() | {"version": "v0.8"}, [create()], True),
    ],
)
def test_a_fault_is_reported_unless_it_was_mended(called, rejected, later, is_mended):
    task = answer(snapshot("working"), artifact(part([create(), rejected])))
    poll(task, asking(part(later), state="completed"))
    assert len(errors()) == (0 if is_mended else 1)


def test_a_direct_message_can_mend_its_own_fault(called):
    answer({"message": message(invalid(), part([components(text("root", "x"))]), id="1")})
    assert errors() == []


@pytest.mark.parametrize("then", [[], [create(), components(text("root", "Hello"))]])
def test_deleting_a_surface_that_is_not_there_does_nothing(called, admin_client, then):
    task = answer(asking(part([DELETE, *then]), state="completed"))
    page = page_of(admin_client, task)
    assert [each.text.strip() for each in page.select(".surface-body")] == ["Hello"][: len(then)]
    assert (errors(), "deleteSurface" in page.text) == ([], False)


def test_an_artifact_that_began_with_a_deletion_leads_to_its_surface(script):
    report(script, artifact(part([DELETE])))
    task = report(script, artifact(part([create()]), append=True))
    assert task.entries.get(kind="artifact").draws == task.entries.get(kind="surface").position


def test_a_direct_message_is_reported_too(called):
    answer({"message": message(invalid(), id="1")})
    assert len(errors()) == 1


@pytest.mark.parametrize("state", ["canceled", "failed"])
def test_work_that_was_stopped_is_not_started_again(called, state):
    answer(asking(invalid(), state=state))
    assert errors() == []


@pytest.mark.parametrize(
    "event",
    [
        asking(invalid(), request()),
        asking(invalid(), confirmation("1")),
        asking(invalid(), {"data": {"id": "1"}, "metadata": {"adk_type": "function_call"}}),
        asking(invalid(), state="auth-required"),
    ],
)
def test_none_is_sent_where_any_message_would_be_the_answer(called, event):
    answer(event)
    assert (claims.claim_due(0).commands, reports().get().status) == ([], Delivery.FAILED)


def test_none_gets_round_the_approval_of_replies(called):
    Policy.objects.update_or_create(agent=called, defaults={"every_reply": True})
    answer(asking(invalid()))
    assert (claims.claim_due(0).commands, reports().get().status) == ([], Delivery.FAILED)


def test_one_that_has_not_left_gives_way_to_an_answer(admin, called):
    task = answer(asking(invalid()))
    reply = say(admin, called, question_id=questions.open_id(task))
    assert claims.claim_due(0).commands + claims.claim_due(0).commands == [reply]


@pytest.mark.parametrize("error", [Refused("No"), Unanswered("Lost")])
def test_one_that_does_not_arrive_troubles_nobody(admin, called, error):
    task = answer(asking(invalid()))
    notices = Notice.objects.count()
    lost = lose_answer(error)
    assert (Item.objects.get().pk, Notice.objects.count()) == (task.pk, notices)
    with pytest.raises(Invalid):
        send_again(admin, lost)
    assert say(admin, called, question_id=questions.open_id(task)).answers


def test_the_api_takes_no_report(script, admin_client):
    task = report(script, status("input-required"))
    body = json.dumps({"action": "report", "text": "x", "taskId": str(task.pk)})
    response = admin_client.post(f"/api/agents/{script.pk}/commands", body, "application/json")
    assert (response.status_code, Command.objects.count()) == (400, 0)
