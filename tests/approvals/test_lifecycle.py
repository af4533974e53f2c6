import pytest
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.approvals import jobs, signals
from taskbay.approvals.decisions import redeliver
from taskbay.approvals.models import Approval
from taskbay.audit.models import Record
from taskbay.errors import Conflict
from taskbay.protocol.extensions import FORM
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import mailbox, outbox
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Action, Command, Conversation, Delivery
from taskbay.tasks.relay import claims
from tests.approvals.requests import (
    REFUND,
    SHIP,
    ask,
    asking,
    confirmation,
    program,
    request,
    rule,
    say,
    served,
)
from tests.tasks.events import artifact, report, status

OTHER = request(SHIP | {"text": "Drop the database"})


@pytest.fixture
def agent(db):
    return program()


def hold():
    return Conversation.objects.get().hold


def collected(agent):
    return [(each.action, each.outcome) for each in mailbox.collect(agent, 0)[0]]


def status_of(approval):
    approval.refresh_from_db()
    return approval.status


def deliver_as(approval, delivery, command=None):
    with changing(approval.conversation_id) as change:
        outbox.set_status(change, Command.objects.get(pk=command or approval.command_id), delivery)
    approval.refresh_from_db()


def run_out(approval):
    Approval.objects.filter(pk=approval.pk).update(expires_at=timezone.now())


def test_a_request_opens_an_approval_that_holds_its_conversation(agent, admin):
    approval = ask(agent, "May I?", request(risk="high"))
    assert (approval.status, approval.risk, hold()) == ("pending", "high", str(approval.pk))
    for target in {"task_id": approval.task_id}, {"conversation_id": approval.conversation_id}:
        with pytest.raises(Conflict, match="blocks this conversation"):
            say(admin, agent, **target)
    submit(admin, Submission(agent=agent, action=Action.CANCEL, task_id=approval.task_id))
    assert (status_of(approval), hold(), collected(agent)) == ("superseded", "", [("cancel", "")])


@pytest.mark.parametrize(
    ("asked", "seconds"), [(None, 86_400), (1, 300), (-5, 300), (900.5, 900), (1e300, 604_800)]
)
def test_expiry_is_clamped(agent, asked, seconds):
    approval = ask(agent, request(expiresInSeconds=asked))
    assert round((approval.expires_at - approval.created_at).total_seconds()) == seconds


@pytest.mark.parametrize(
    "part",
    [
        request(title=" "),
        request(risk="extreme"),
        request(expiresInSeconds=True),
        request({"kind": "confirm_tools", "calls": []}),
        request({"kind": ["send_message"]}),
        request(SHIP | {"unseen": 1}),
        request(SHIP | {"text": "x" * 1_000_000}),
        request(REFUND | {"values": {"invoice": 1}}),
        request(REFUND | {"values": {"invoice": "1", "amount": 1}}),
        request(REFUND | {"values": {"invoice": 1, "amount": 1, "payee": "me"}}),
        request(REFUND | {"form": {"schema": {"$ref": "#"}}}),
        confirmation(""),
    ],
    ids=lambda part: str(part["data"])[-50:],
)
def test_an_invalid_request_stays_ordinary_data(agent, part):
    assert (ask(agent, part), hold()) == (None, "")


def test_a_request_needs_the_extension_and_an_input_required_state(agent):
    assert ask(program(FORM)) is None
    for state in "working", "auth-required":
        assert not report(agent, status(state, request(), task=state)).approvals.exists()


def test_a_newer_request_supersedes_the_older(agent, admin):
    older, newer = ask(agent), ask(agent, OTHER)
    assert (status_of(older), newer.status, hold()) == ("superseded", "pending", str(newer.pk))
    with pytest.raises(Conflict, match="superseded"):
        rule(admin, older)


def test_another_question_supersedes_a_request_and_can_be_answered(agent, admin):
    approval = ask(agent)
    ask(agent, "Which region?")
    assert status_of(approval) == "superseded"
    say(admin, agent, task_id=approval.task_id)


def test_a_repeat_or_progress_leaves_the_request_as_it_is(agent, admin):
    approval = ask(agent)
    report(agent, asking(id="again"))
    report(agent, status("working", "Still waiting"))
    report(agent, status("input-required"))
    report(agent, status("working"), asking("Reminder", request()))
    assert list(Approval.objects.values_list("status", "expires_at")) == [
        ("pending", approval.expires_at)
    ]
    rule(admin, approval)
    assert collected(agent) == [("send", "approved")]


@pytest.mark.parametrize(
    ("events", "statuses"),
    [
        ([status("working", "Still waiting")], ["pending"]),
        ([asking(OTHER), status("working")], ["superseded", "pending"]),
        ([asking("Which region?"), status("working")], ["superseded"]),
        ([status("working"), status("input-required"), status("working")], ["pending"]),
        ([asking(OTHER), asking()], ["superseded", "superseded", "pending"]),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_every_question_counts_however_events_are_batched(agent, events, statuses, batched):
    events = [asking(), *events]
    for batch in [events] if batched else [[each] for each in events]:
        report(agent, *batch)
    assert [each.status for each in Approval.objects.order_by("created_at")] == statuses
    assert bool(hold()) == ("pending" in statuses)


def test_the_same_request_after_a_decision_needs_a_new_one(agent, admin):
    first = ask(agent)
    rule(admin, first)
    assert collected(agent) == [("send", "approved")]
    second = ask(agent)
    assert (second != first, second.status, status_of(first)) == (True, "pending", "approved")


def test_the_hold_lasts_until_an_approval_is_collected(agent, admin):
    rule(admin, approval := ask(agent))
    assert hold() == str(approval.pk)
    assert (collected(agent), hold()) == ([("send", "approved")], "")


@pytest.mark.parametrize("then", [asking(OTHER), asking("Sure?"), status("failed")])
def test_an_uncollected_approval_answers_nothing_else(agent, admin, then):
    rule(admin, approval := ask(agent))
    report(agent, then)
    approval.refresh_from_db()
    assert (collected(agent), approval.command.status) == ([], "failed")
    with pytest.raises(Conflict):
        redeliver(admin, approval)


def test_an_unsent_approval_is_not_dispatched_to_a_newer_request(admin):
    agent = served()
    rule(admin, ask(agent))
    rule(admin, newer := ask(agent, OTHER))
    assert claims.claim_due(0).commands == [newer.command]


def test_a_reply_from_before_the_request_never_arrives(agent, admin):
    say(admin, agent, task_id=report(agent, status("working")).pk)
    rule(admin, ask(agent), "reject")
    assert collected(agent) == [("cancel", "rejected")]


def test_each_approval_in_a_conversation_holds_it(agent, admin):
    first, second = ask(agent, task="a"), ask(agent, task="b")
    rule(admin, first)
    assert (collected(agent), hold()) == ([("send", "approved")], str(second.pk))
    rule(admin, second, "reject")
    assert hold() == ""


def test_after_a_rejection_the_hold_lasts_until_the_task_ends(admin):
    agent = served()
    rule(admin, approval := ask(agent), "reject")
    deliver_as(approval, Delivery.SUCCEEDED)
    ask(agent, "Are you sure?")
    assert (approval.command.action, hold()) == ("cancel", str(approval.pk))
    report(agent, status("canceled"))
    assert hold() == ""


def test_a_rejection_by_reply_holds_until_it_arrives(admin):
    agent = served()
    rule(admin, approval := ask(agent, request(replyOnReject=True)), "reject")
    deliver_as(approval, Delivery.FAILED)
    assert hold()
    redeliver(admin, approval)
    approval.refresh_from_db()
    deliver_as(approval, Delivery.SUCCEEDED)
    assert (approval.command.outcome, hold()) == ("rejected", "")


@pytest.mark.parametrize("make_agent", [program, served])
def test_progress_does_not_keep_a_decision_from_being_delivered_again(admin, make_agent):
    approval = ask(agent := make_agent())
    report(agent, status("working", "Still waiting"))
    rule(admin, approval)
    deliver_as(approval, Delivery.UNCERTAIN)
    redeliver(admin, approval)
    approval.refresh_from_db()
    deliver_as(approval, Delivery.SUCCEEDED)
    assert (approval.command.outcome, hold()) == ("approved", "")


def test_a_rejection_is_not_delivered_again_to_a_later_question(admin):
    rule(admin, approval := ask(agent := served(), request(replyOnReject=True)), "reject")
    report(agent, asking("Are you sure?"), status("working"))
    with pytest.raises(Conflict, match="no longer awaited"):
        redeliver(admin, approval)


@pytest.mark.parametrize(("outcome", "leaves"), [("approve", False), ("reject", True)])
def test_only_a_refusal_goes_to_an_agent_that_was_disabled_meanwhile(admin, outcome, leaves):
    rule(admin, approval := ask(served(), request(replyOnReject=True)), outcome)
    Agent.objects.update(enabled=False)
    assert claims.claim_due(0).commands == ([approval.command] if leaves else [])


def test_an_uncertain_decision_is_redelivered_as_it_was(admin):
    decision = rule(admin, approval := ask(served(), request(REFUND)))
    with pytest.raises(Conflict):
        redeliver(admin, approval)
    deliver_as(approval, Delivery.UNCERTAIN)
    redeliver(admin, approval)
    with pytest.raises(Conflict):
        redeliver(admin, approval)

    first, second = Command.objects.order_by("position")
    assert (second.parts, second.metadata) == (first.parts, first.metadata)
    record = Record.objects.get(action="approval.redelivered")
    assert (record.actor, record.detail["decision"]) == ("admin", str(decision.pk))
    deliver_as(approval, Delivery.SUCCEEDED, first.pk)
    assert hold() == ""


@pytest.mark.parametrize(("replies", "action"), [(False, "cancel"), (True, "send")])
def test_a_request_expires_by_itself(agent, admin, replies, action):
    approval = ask(agent, request(replyOnReject=replies))
    jobs.sweep()
    assert status_of(approval) == "pending"
    run_out(approval)
    with pytest.raises(Conflict, match="expired"):
        rule(admin, approval)
    jobs.sweep()
    jobs.sweep()
    assert (status_of(approval), collected(agent), hold()) == ("expired", [(action, "expired")], "")
    assert Record.objects.filter(action="approval.expired").count() == 1


def test_expired_confirmations_are_answered_no_and_never_cancelled(agent):
    run_out(approval := ask(agent, confirmation("a"), confirmation("b")))
    jobs.sweep()
    approval.refresh_from_db()
    answers = [(part["data"]["id"], part["data"]["response"]) for part in approval.command.parts]
    assert answers == [("a", {"confirmed": False}), ("b", {"confirmed": False})]


def test_upper_layers_hear_of_opening_and_settling(agent, admin, cleanup):
    heard = []

    def hear(approval, **_):
        heard.append(approval.status)

    for signal in signals.opened, signals.settled:
        signal.connect(hear)
        cleanup.callback(signal.disconnect, hear)
    ask(agent)
    rule(admin, ask(agent, OTHER))
    assert heard == ["pending", "superseded", "pending", "approved"]


def test_work_without_approvals_costs_no_query_of_theirs(agent, django_assert_max_num_queries):
    ask(agent, task="held")
    with django_assert_max_num_queries(1000) as queries:
        report(agent, status("working"), artifact("text"))
        report(agent, artifact("more", append=True))
    assert not [each for each in queries.captured_queries if "approvals_" in each["sql"]]
