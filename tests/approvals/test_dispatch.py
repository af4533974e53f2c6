"""What happens between a decision, or any reply, and its leaving."""

from datetime import timedelta

import pytest
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.approvals.decisions import redeliver
from taskbay.approvals.models import Approval
from taskbay.errors import Conflict
from taskbay.inbox.models import Item
from taskbay.operations.retention import prune
from taskbay.protocol.extensions import A2UI
from taskbay.tasks.changes import changed
from taskbay.tasks.commands import mailbox, outbox
from taskbay.tasks.models import Command, Task
from taskbay.tasks.relay import claims
from tests.a2ui.messages import components, create, part, text
from tests.approvals.requests import ask, asking, program, request, rule, say, served
from tests.tasks.events import message, report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer, poll, receive

ASKS = snapshot("input-required", said=message(request(), id="asks"))
WAITS = snapshot("working", said=message("Still waiting", id="waits"))


def leaving():
    return claims.claim_due(0).commands


@pytest.mark.parametrize("outcome", ["approve", "reject"])
def test_nothing_goes_to_the_task_that_took_over_an_id(admin, outcome):
    say(admin, agent := served())
    old = answer(ASKS)
    say(admin, agent)
    (taking_over,) = leaving()
    rule(admin, approval := Approval.objects.get(), outcome)
    assert receive(taking_over, snapshot("working")) != old
    assert leaving() == []
    old.refresh_from_db()
    assert old.problem == Command.objects.get(approval=approval).error == outbox.ID_REUSED
    assert not old.conversation.hold


def test_a_request_ends_when_its_task_loses_its_id(admin):
    say(admin, agent := served())
    seen = answer(ASKS).conversation.version
    say(admin, agent)
    answer(snapshot("working"))
    approval = Approval.objects.get()
    assert (approval.status, approval.conversation.hold) == ("superseded", "")
    assert not Item.objects.exists()
    assert approval.conversation.version > seen


@pytest.mark.parametrize("again", [status("input-required"), asking("Reminder", request())])
@pytest.mark.parametrize("then", [[], [status("working")]])
def test_a_program_that_asks_again_gets_the_decision_that_it_missed(admin, again, then):
    rule(admin, approval := ask(agent := program()), "edit", action={"text": "Ship build 41"})
    before = mailbox.cursor_of(agent)
    task = report(agent, again, *then)
    assert (task.is_active, Item.objects.exists()) == (True, False)
    with pytest.raises(Conflict, match="blocks this conversation"):
        say(admin, agent, task_id=task.pk)
    assert mailbox.collect(agent, before)[0] == [approval.command]
    assert Approval.objects.get().holds is False


def test_a_reminder_does_not_reopen_a_rejection_that_has_not_left(admin):
    proposal = request(replyOnReject=True)
    rule(admin, approval := ask(agent := served(), proposal), "reject")
    assert not report(agent, asking("Reminder", proposal)).is_waiting
    assert (leaving(), Approval.objects.count()) == ([approval.command], 1)


def test_a_reminder_and_then_another_question_withdraw_the_decision(admin):
    rule(admin, ask(agent := program()))
    task = report(agent, asking("Reminder", request()), asking("Which region?"))
    assert (task.is_waiting, mailbox.collect(agent, 0)[0]) == (True, [])


@pytest.mark.parametrize("meanwhile", [[], [WAITS]])
def test_the_old_request_right_after_a_decision_opens_nothing(admin, meanwhile):
    say(admin, served())
    task = answer(ASKS)
    for event in meanwhile:
        poll(task, event)
    rule(admin, Approval.objects.get())
    answer(ASKS)
    assert [each.status for each in Approval.objects.all()] == ["approved"]


def test_a_redelivery_is_withdrawn_once_the_first_proves_to_have_arrived(admin):
    say(admin, served())
    task = answer(ASKS)
    rule(admin, approval := Approval.objects.get())
    first = lose_answer()
    redeliver(admin, approval)
    poll(task, snapshot("working", history=[message("Ship", id=str(first.pk), role="ROLE_USER")]))
    assert (leaving(), Approval.objects.get().command.status) == ([], "succeeded")


def test_a_decision_that_may_have_arrived_does_not_cover_the_same_request_again(admin):
    say(admin, served())
    task = answer(ASKS)
    rule(admin, approval := Approval.objects.get())
    lose_answer()
    redeliver(admin, approval)
    poll(task, snapshot("input-required", said=message(request(), id="again")))
    assert (leaving(), Approval.objects.pending().count()) == ([], 1)


@pytest.mark.parametrize(("meanwhile", "leaves"), [([], True), (["Delete it?"], False)])
def test_a_reply_outlasts_progress_but_not_another_question(admin, meanwhile, leaves):
    say(admin, agent := served())
    task = answer(snapshot("input-required", said=message("Keep it?")))
    reply = say(admin, agent, task_id=task.pk)
    for question in meanwhile:
        poll(task, snapshot("input-required", said=message(question)))
    poll(task, WAITS)
    assert leaving() == ([reply] if leaves else [])


def test_a_disabled_program_does_not_collect_an_approval(admin):
    rule(admin, ask(program()))
    Agent.objects.update(enabled=False)
    assert mailbox.collect(Agent.objects.get(), 0)[0] == []


def test_a_question_reopens_even_if_retention_took_its_surface(admin):
    agent = served({"uri": A2UI[1]})
    first = report(agent, asking(part([create(), components(text("root", "Go?"))]), task="a"))
    report(agent, asking(part(components(text("root", "Gone"))), task="b"))
    report(agent, status("completed", task="b"))
    long_ago = timezone.now() - timedelta(days=31)
    Task.objects.filter(remote_id="b").update(finished_at=long_ago, updated_at=long_ago)
    assert prune(30).tasks == 1
    say(admin, agent, task_id=first.pk)
    lose_answer()
    assert Item.objects.filter(task=first).exists()


def test_a_fault_with_one_command_holds_up_no_other(admin, cleanup, caplog):
    unlucky, other = (say(admin, served()) for _ in range(2))

    def fail(change, **_):
        if change.conversation == unlucky.conversation:
            raise LookupError

    changed.connect(fail)
    cleanup.callback(changed.disconnect, fail)
    assert (leaving(), leaving()) == ([other], [])
    assert [each.levelname for each in caplog.records] == ["ERROR"]
    assert Command.objects.get(pk=unlucky.pk).status == "pending"
