"""A reply reaches the question that its sender saw, or nothing."""

import json

import pytest

from taskbay.agents.access import give_grant
from taskbay.errors import Conflict
from taskbay.inbox.models import Item
from taskbay.notifications.models import Notice
from taskbay.protocol.parser import read_batch
from taskbay.protocol.parts import DataPart
from taskbay.protocol.transport import Refused, UnknownTask
from taskbay.tasks.commands import mailbox
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Action, Command, Delivery, Place, Source, Task
from taskbay.tasks.relay import claims, follower
from tests.approvals.requests import request, say, served
from tests.console.pages import main_of
from tests.tasks.events import artifact, message, report, shown, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer, poll, receive


def asks(words, id=None, **fields):
    return snapshot("input-required", said=message(words, id=id or words), **fields)


def leaving():
    return claims.claim_due(0).commands


@pytest.fixture
def task(admin):
    """Of an agent with a card. It is asking "Delete staging?"."""
    say(admin, served())
    return answer(asks("Delete staging?"))


@pytest.fixture
def page(admin_client):
    return lambda task: main_of(admin_client.get(task.conversation.get_absolute_url()))


def reply(user, task, **fields):
    return say(user, task.agent, task_id=task.pk, **fields)


def cancel(user, task):
    return submit(user, Submission(agent=task.agent, action=Action.CANCEL, task_id=task.pk))


def failed(command, error=None):
    lose_answer(error or Refused("Busy"))
    return Command.objects.get(pk=command.pk)


def buttons(page):
    return {each.text.strip() for each in page.select("button")}


@pytest.mark.parametrize("named", [{}, {"answers_turn": 0}])
def test_an_answer_is_not_sent_again_to_a_later_question(admin, task, page, named):
    yes = failed(reply(admin, task, **named))
    assert "Send again" in buttons(page(task))
    drawn = yes.entry.version
    poll(task, asks("Delete PRODUCTION?"))
    with pytest.raises(Conflict, match="asked something else") as refusal:
        send_again(admin, yes)
    assert (refusal.value.code, leaving()) == ("answered", [])
    assert "Send again" not in buttons(page(task))
    assert Command.objects.get(pk=yes.pk).entry.version > drawn


def test_an_answer_that_is_sent_again_is_checked_once_more_as_it_leaves(admin, task):
    again = send_again(admin, failed(reply(admin, task)))
    poll(task, asks("Delete PRODUCTION?"))
    assert leaving() == []
    assert Command.objects.get(pk=again.pk).status == Delivery.FAILED


def test_an_answer_is_not_sent_again_after_another(admin, operator, task):
    give_grant(task.agent, operator, "operate")
    yes = failed(reply(admin, task))
    reply(operator, task)
    with pytest.raises(Conflict, match="answered by operator"):
        send_again(admin, yes)


def test_a_form_that_is_sent_again_does_not_start_a_task(admin, task):
    filled = Submission(agent=task.agent, parts=(DataPart({}),), task_id=task.pk, structured=True)
    command = failed(submit(admin, filled))
    poll(task, snapshot("completed"))
    with pytest.raises(Conflict, match="already ended"):
        send_again(admin, command)


def test_a_message_to_a_working_task_is_not_taken_for_an_answer(admin):
    say(admin, agent := served())
    task = answer(snapshot("working"))
    aside = reply(admin, task)
    poll(task, asks("Delete PRODUCTION?"))
    assert leaving() == []
    assert "asked something else" in Command.objects.get(pk=aside.pk).error
    assert agent.tasks.waiting().get() == task


def test_a_program_does_not_collect_the_answer_to_an_earlier_question(admin, agent):
    reply(admin, report(agent, status("input-required", "Delete staging?")))
    report(agent, status("input-required", "Delete PRODUCTION?"))
    assert mailbox.collect(agent, 0)[0] == []


def test_the_same_words_under_a_new_id_are_the_same_question(admin, task):
    poll(task, asks("Delete staging?", id="again"))
    assert shown(task, Place.QUESTION) == ["Delete staging?"]
    assert Notice.objects.count() == 1
    command = reply(admin, task, answers_turn=0)
    assert leaving() == [command]


def test_the_same_words_are_a_new_question_once_an_answer_may_have_arrived(admin, task):
    yes = reply(admin, task)
    lose_answer()
    poll(task, asks("Delete staging?"))
    assert Task.objects.get().turn == 0
    poll(task, asks("Delete staging?", id="next"))
    with pytest.raises(Conflict, match="asked something else"):
        send_again(admin, Command.objects.get(pk=yes.pk))


@pytest.mark.parametrize("state", ["working", "input-required"])
def test_an_uncertain_answer_that_proves_to_have_arrived_is_not_repeated(admin, task, state):
    yes = reply(admin, task)
    lose_answer()
    send_again(admin, Command.objects.get(pk=yes.pk))
    poll(task, snapshot(state, history=[message("yes", id=str(yes.pk), role="ROLE_USER")]))
    assert leaving() == []


@pytest.mark.parametrize(
    "response", [{"message": message("Yes or no?")}, snapshot("completed", task="other")]
)
def test_a_question_stays_open_if_its_agent_does_not_take_the_answer(admin, task, response):
    reply(admin, task, answers_turn=0)
    answer(response)
    task = Task.objects.waiting().get()
    assert task.question.is_open_question
    poll(task, asks("Delete staging?"))
    command = reply(admin, task, answers_turn=0)
    assert leaving() == [command]


def test_a_cancellation_passes_a_message_that_gets_no_answer(admin, page):
    say(admin, served())
    task = answer(snapshot("working"))
    reply(admin, task)
    (stuck,) = leaving()
    passed, later = reply(admin, task), say(admin, task.agent, conversation_id=task.conversation_id)
    stop = cancel(admin, task)
    assert leaving() == [stop]
    assert Command.objects.get(pk=passed.pk).status == Delivery.FAILED
    waiting = page(task).select_one("[data-delivery=pending]")
    assert "Waiting behind an earlier message" in waiting.text
    assert waiting.a["href"].endswith(f"#entry-{stuck.position}")

    receive(Command.objects.get(pk=stop.pk), snapshot("canceled"))
    assert leaving() == [later]


def test_a_message_is_withdrawn_only_until_it_leaves(admin, admin_client, task, page):
    first = reply(admin, task)
    withdraw = page(task).select_one("[data-delivery=pending] button")["hx-post"]
    for _ in range(2):
        assert admin_client.post(withdraw, headers={"HX-Request": "true"}).status_code == 204
    assert (leaving(), Task.objects.waiting().get()) == ([], task)
    assert "admin withdrew it" in page(task).text
    assert not Notice.objects.filter(command=first).exists()

    second = reply(admin, task, answers_turn=0)
    leaving()
    assert admin_client.post(withdraw.replace(str(first.pk), str(second.pk))).status_code == 409


def test_withdrawing_an_uncollected_answer_opens_its_question_again(admin, admin_client, agent):
    task = report(agent, status("input-required", "Ship?"))
    yes = reply(admin, task)
    assert admin_client.post(f"/commands/{yes.pk}/withdraw").status_code == 302
    assert mailbox.collect(agent, 0)[0] == []
    assert Item.objects.get().summary == "Ship?"
    again = send_again(admin, Command.objects.get(pk=yes.pk))
    assert mailbox.collect(agent, 0)[0] == [again]


@pytest.mark.parametrize("found_by", ["a poll", "a reply"])
def test_nothing_aims_at_a_task_that_its_agent_has_forgotten(admin, task, page, found_by):
    yes = failed(reply(admin, task), UnknownTask("Gone") if found_by == "a reply" else None)
    if found_by == "a poll":
        follower.release(Task.objects.get(), UnknownTask("Gone"))
    drawn = page(task)
    assert "no longer knows this task" in drawn.text
    assert not drawn.select(f"option[value^='{task.pk}']")
    assert buttons(drawn) & {"Send again", "Cancel task", "Close task"} == {"Close task"}
    assert not Item.objects.exists()
    with pytest.raises(Conflict, match="no longer knows"):
        send_again(admin, yes)


@pytest.mark.parametrize("words", [["Proceed?"], []])
@pytest.mark.parametrize("ids", [("1", "2"), (None, None)])
def test_the_same_words_after_another_plan_are_a_new_question(agent, words, ids):
    for plan, id in zip(("staging", "PRODUCTION"), ids, strict=True):
        task = report(agent, artifact(f"Delete {plan}"), status("input-required", *words, id=id))
    assert task.turn == 1


def test_a_task_that_has_the_answer_and_still_waits_can_be_answered(admin, task):
    yes = reply(admin, task)
    lose_answer()
    poll(task, asks("Delete staging?", history=[message("yes", id=str(yes.pk), role="ROLE_USER")]))
    assert Command.objects.get(pk=yes.pk).status == Delivery.SUCCEEDED
    command = reply(admin, task, answers_turn=Task.objects.waiting().get().turn)
    assert leaving() == [command]


@pytest.mark.parametrize("between", [[], [status("working", "Now for PRODUCTION")]])
def test_a_program_that_only_repeats_itself_collects_its_answer(admin, agent, between):
    yes = reply(admin, report(agent, status("input-required", "Ship?", id="1")))
    report(agent, *between, status("input-required", "Ship?", id="2"))
    assert mailbox.collect(agent, 0)[0] == ([] if between else [yes])
    assert Task.objects.get().is_waiting == bool(between)


def test_a_task_that_its_agent_knows_after_all_comes_back_with_its_request(admin, admin_client):
    say(admin, served())
    task = answer(asking := snapshot("input-required", said=message(request(), id="1")))
    follower.release(task, UnknownTask("Gone"))
    assert not task.approvals.pending().exists()
    admin_client.post(f"/tasks/{task.pk}/check")
    (leased,) = claims.claim_due(1).tasks
    follower.record(leased, read_batch(json.dumps(asking)), Source.POLL)
    task = Task.objects.waiting().get()
    assert (task.problem, task.conversation.hold) == ("", str(task.approvals.pending().get().pk))
