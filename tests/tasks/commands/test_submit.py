import pytest

from taskbay.agents import registry
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound, RateLimited
from taskbay.protocol.events import State
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import DataPart, RawPart, TextPart
from taskbay.tasks.commands import mailbox
from taskbay.tasks.commands.cancellation import close_task
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Action, Command, Conversation, Delivery, Task
from taskbay.tasks.relay import claims
from tests.tasks.events import report, status


@pytest.fixture
def served(db):
    """An agent with a card. No relay runs in these tests, so it is never called."""
    card = {
        "name": "Ledger",
        "url": "http://127.0.0.1:1/",
        "defaultInputModes": ["text/plain", "application/json"],
        "capabilities": {"extensions": [{"uri": SKILL_ROUTING}]},
        "skills": [{"id": "refunds"}, {"id": "payroll"}],
    }
    agent = Agent(name="Ledger", card_url=card["url"], card_json=card, origin="http://127.0.0.1:1")
    registry.connect(agent)
    return agent


def say(user, agent, text="Hello", **fields):
    return submit(user, Submission(agent=agent, **{"parts": (TextPart(text),)} | fields))


def test_a_command_is_stored_with_its_entry_and_its_audit_record(admin, served):
    command = say(admin, served, "Close the books")
    assert (command.status, command.conversation.title) == ("pending", "Close the books")
    assert command.entry.content == (TextPart("Close the books"),)
    assert Record.objects.get(subject_id=str(command.pk)).actor == "admin"


def test_only_an_operator_with_an_operate_grant_may_send(served, operator, viewer):
    with pytest.raises(NotFound):
        say(operator, served)
    for user, level in (operator, "read"), (viewer, "operate"):
        give_grant(served, user, level)
        with pytest.raises(Forbidden):
            say(user, served)
    give_grant(served, operator, "operate")
    assert say(operator, served).user == operator


def test_a_key_is_one_command_for_one_person(admin, make_user, served):
    first = say(admin, served, key="k")
    assert say(admin, served, key="k") == first
    assert say(make_user("second", "admin"), served, key="k") != first
    with pytest.raises(Conflict):
        say(admin, served, "Other", key="k")
    assert Conversation.objects.count() == 2


def test_a_retry_is_known_even_where_the_skill_is_inherited(admin, served):
    target = {"conversation_id": say(admin, served, skill_id="refunds").conversation_id}
    first = say(admin, served, key="k", **target)
    assert (first.skill_id, say(admin, served, key="k", **target)) == ("refunds", first)


def test_a_replay_does_not_count_against_the_rate(admin, served, settings):
    settings.TASKBAY_SENDS_PER_MINUTE = 1
    assert say(admin, served, key="k") == say(admin, served, key="k")
    with pytest.raises(RateLimited):
        say(admin, served)


def test_a_skill_grant_starts_each_task_in_a_new_context(served, operator, admin):
    give_grant(served, operator, "operate", "refunds")
    for skill in "", "payroll":
        with pytest.raises(Forbidden):
            say(operator, served, skill_id=skill)
    first = say(operator, served, skill_id="refunds")
    second = say(operator, served, conversation_id=first.conversation_id)
    assert (second.skill_id, second.conversation != first.conversation) == ("refunds", True)

    say(admin, served, skill_id="payroll", conversation_id=first.conversation_id)
    assert list(Conversation.objects.readable_by(operator)) == [second.conversation]


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (TextPart(" \n"), "empty"),
        (RawPart(b"x", media_type="image/png"), "It accepts text/plain, application/json"),
        (DataPart({"name": "adk_request_confirmation"}), "decision"),
        (DataPart({"value": {"name": "adk_request_confirmation"}}), "decision"),
        (TextPart("yes", metadata={"approval": {}}), "decision"),
    ],
)
def test_what_an_agent_must_not_get_is_refused(admin, served, part, reason):
    with pytest.raises(Invalid, match=reason):
        say(admin, served, parts=(part,))
    assert not Conversation.objects.exists()


def test_of_two_answers_to_one_question_the_second_is_told(admin, served):
    task = report(served, status("input-required", "Ship?"))
    say(admin, served, "Yes", task_id=task.pk, answers_turn=0)
    with pytest.raises(Conflict, match="already been answered"):
        say(admin, served, "No", task_id=task.pk, answers_turn=0)
    assert not Task.objects.waiting().exists()


def test_a_hold_stops_messages_at_submission_and_at_dispatch_but_not_cancelling(admin, served):
    task = report(served, status("input-required", "Ship?"))
    early = say(admin, served, "Yes", task_id=task.pk)
    Conversation.objects.update(hold="an approval")
    with pytest.raises(Conflict, match="approval"):
        say(admin, served, conversation_id=task.conversation_id)

    assert claims.claim_due(10).commands == []
    assert Command.objects.get(pk=early.pk).status == Delivery.FAILED
    assert Task.objects.waiting().get() == task
    cancel = submit(admin, Submission(agent=served, action=Action.CANCEL, task_id=task.pk))
    assert claims.claim_due(10).commands == [cancel]


def test_a_hold_keeps_a_reply_from_being_collected(admin, agent):
    task = report(agent, status("input-required", "Ship?"))
    say(admin, agent, "Yes", task_id=task.pk)
    Conversation.objects.update(hold="an approval")
    assert mailbox.collect(agent, 0) == ([], 1)


def test_a_conversations_commands_leave_in_order(admin, served):
    first = say(admin, served)
    say(admin, served, conversation_id=first.conversation_id)
    other = say(admin, served)
    assert claims.claim_due(10).commands == [first, other]
    assert claims.claim_due(10).commands == []


def test_a_send_whose_lease_ran_out_is_uncertain_and_only_a_person_repeats_it(admin, served):
    command = say(admin, served)
    with pytest.raises(Conflict):
        send_again(admin, command)
    claims.claim_due(10)
    claims.abandon()
    assert claims.claim_due(10).commands == []
    command.refresh_from_db()
    assert command.status == Delivery.UNCERTAIN

    again = send_again(admin, command)
    assert (again.pk != command.pk, again.parts) == (True, command.parts)
    assert send_again(admin, command) == again


def test_closing_ends_a_task_here_and_stops_following_it(admin, viewer, served):
    task = report(served, status("working"))
    give_grant(served, viewer, "read")
    with pytest.raises(Forbidden):
        close_task(viewer, task)
    close_task(admin, task)
    task.refresh_from_db()
    assert (task.state, task.closed_by, task.due_at) == (State.CANCELED, admin, None)
    with pytest.raises(Conflict):
        close_task(admin, task)
