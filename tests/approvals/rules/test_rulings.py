from datetime import timedelta

import pytest
from django.db.models import ProtectedError
from django.utils import timezone

from taskbay.accounts.models import Team
from taskbay.agents.access import give_grant
from taskbay.approvals.models import Approval, Policy, deciders
from taskbay.approvals.rules import conditions, rulings
from taskbay.approvals.rules.editing import add_rule, change_rule, remove_rule
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Forbidden
from taskbay.inbox import queries
from taskbay.inbox.models import Item
from taskbay.notifications.models import Notice, Topic
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command, Conversation, Delivery
from tests.approvals.requests import (
    REFUND,
    ask,
    asking,
    calls,
    confirmation,
    program,
    request,
    rule,
    say,
    served,
    with_args,
)
from tests.tasks.events import report, status

SMALL = 'tool == "refund" && args.amount <= 50'
LARGE = 'tool == "refund" && args.amount > 1000'


@pytest.fixture
def agent(db):
    return program()


@pytest.fixture
def add(agent, admin):
    def add(then, when, to=agent, **fields):
        return add_rule(to, by=admin, **{"name": then, "when": when, "then": then} | fields)

    return add


@pytest.fixture
def finance(agent, make_user):
    team = Team.objects.create(name="Finance")
    team.members.add(make_user("fay"), make_user("fred"))
    give_grant(agent, team, "operate")
    return team


def refund(amount):
    return "refund", {"amount": amount}


def strands(reason):
    return {"data": {"interrupts": [{"interruptId": "1", "reason": reason}]}}


@pytest.mark.parametrize("make", [program, served])
@pytest.mark.parametrize(("then", "outcome"), [("approve", "approved"), ("reject", "rejected")])
def test_a_rule_decides_once_and_troubles_nobody(add, admin, make, then, outcome):
    agent = make()
    Policy.objects.create(agent=agent, two_people=True)
    made = add(then, SMALL, to=agent, name="Small")
    approval = ask(agent, calls(refund(40)))
    change_rule(made, by=admin, name="Other", when="true")

    assert (approval.status, approval.by_rule) == (outcome, True)
    assert Command.objects.get().metadata["approval"]["decidedBy"] == "Rule “Small”"
    assert not Item.objects.exists()
    assert not Notice.objects.filter(topic__in=[Topic.APPROVAL, Topic.EXPIRY]).exists()
    (then_was,) = Record.objects.get(action=f"approval.{outcome}").detail["rules"]
    assert (then_was["id"], then_was["name"], then_was["when"]) == (made.pk, "Small", SMALL)


def test_a_task_that_outlives_a_rules_cancellation_comes_to_the_inbox(add):
    add("reject", "true", to=(agent := served()))
    approval = ask(agent)
    with changing(approval.conversation_id) as change:
        outbox.set_status(change, approval.command, Delivery.REJECTED)
    assert Item.objects.get().pk == approval.task_id


@pytest.mark.parametrize(
    ("made", "outcome"),
    [
        ([refund(40), refund(50)], "approved"),
        ([refund(40), refund(51)], "pending"),
        ([refund(40), ("email", {})], "pending"),
        ([refund(40), refund(5000)], "rejected"),
        ([refund("40"), refund(5000)], "rejected"),
        ([refund(1)] * 100 + [refund(5000)], "pending"),
    ],
)
def test_a_request_is_approved_only_if_every_call_is(agent, add, made, outcome):
    add("approve", SMALL)
    add("reject", LARGE)
    assert ask(agent, calls(*made)).status == outcome


@pytest.mark.parametrize("args", [{}, {"amount": "5000"}, {"amount": 10**30}, {"amount": "\ud800"}])
def test_no_later_rule_approves_what_one_could_not_evaluate(agent, add, finance, args):
    add("ask", LARGE, team=finance, name="Large")
    add("approve", "true")
    approval = ask(agent, calls(("refund", args)))
    assert approval.referral.startswith("The rule “Large” could not be applied")
    assert set(deciders(approval)) == set(finance.members.all())


def test_the_first_rule_in_force_decides(agent, add):
    add("reject", "true")
    add("approve", SMALL, position=0)
    add("ask", "true", position=0, expires_at=timezone.now() - timedelta(seconds=1))
    assert ask(agent, calls(refund(40))).status == "approved"


def test_other_kinds_of_request_are_judged_by_title_and_values(agent, add):
    add("approve", 'title == "Release" && has(args.amount) && args.amount == 40 && starter == ""')
    add("reject", 'tool == "" && args.text.contains("42")')
    assert ask(agent, request(REFUND), task="form").status == "approved"
    assert ask(agent, task="text").status == "rejected"


def test_what_is_not_fully_known_is_not_approved(agent, add):
    add("approve", 'title.startsWith("R")')
    question = confirmation("2")
    question["data"] |= {"name": "ask_colour", "args": {}}
    unapproved = [
        ask(agent, strands('Approve "refund"?\n  Input: {"amount": 1}'), task="text"),
        ask(agent, confirmation("1"), question, task="question"),
        ask(agent, request(title="R" * 300), task="cut"),
    ]
    assert [each.status for each in unapproved] == ["pending"] * 3
    assert ask(agent, confirmation("1"), task="plain").status == "approved"


def test_free_text_can_still_be_rejected(agent, add):
    add("reject", LARGE)
    assert ask(agent, strands('Approve "refund"?\n  Input: {"amount": 5000}')).status == "rejected"


def test_rules_leave_a_persons_reply_alone(agent, add, admin):
    Policy.objects.create(agent=agent, every_reply=True)
    add("reject", "true")
    say(admin, agent, task_id=report(agent, status("input-required", "Sure?")).pk)
    rule(admin, approval := Approval.objects.pending().get())
    assert approval.status == "approved"


def test_nothing_is_approved_for_a_disabled_agent(agent, add):
    add("approve", "true")
    type(agent).objects.update(enabled=False)  # While its report is on the way.
    approval = ask(agent)
    assert (approval.status, "disabled" in approval.referral) == ("pending", True)


def test_a_repeated_request_is_answered_once_and_a_replaced_one_never(agent, add):
    add("approve", SMALL)
    first, second = (asking(calls(refund(amount))) for amount in (1, 2))
    report(agent, first, second, second)
    report(agent, asking(calls(refund(2))))
    approvals = Approval.objects.order_by("created_at")
    assert [each.status for each in approvals] == ["superseded", "approved"]
    assert Command.objects.get().status == Delivery.PENDING


def test_a_person_must_look_at_a_task_that_keeps_asking(agent, add, admin, monkeypatch):
    monkeypatch.setattr(rulings, "MOST_IN_A_ROW", 2)
    add("approve", SMALL)
    *quiet, third = (ask(agent, calls(refund(amount))) for amount in (1, 2, 3))
    assert [each.by_rule for each in quiet] == [True, True]
    assert "looping" in third.referral
    rule(admin, third)
    assert ask(agent, calls(refund(4))).by_rule


@pytest.mark.parametrize(("module", "name"), [(conditions, "_compiled"), (rulings, "judge")])
def test_a_broken_engine_leaves_the_request_to_people(agent, add, monkeypatch, module, name):
    add("approve", "true")
    monkeypatch.setattr(module, name, None)
    assert ask(agent).is_pending
    assert Item.objects.exists()


@pytest.mark.parametrize("amount", [5000, "5000", 10**30])
def test_an_edit_cannot_reach_or_dodge_a_rejecting_rule(agent, add, admin, amount):
    add("reject", LARGE)
    approval = ask(agent, calls(refund(100)))
    with pytest.raises(Conflict, match="rule “reject”"):
        rule(admin, approval, "edit", action=with_args(approval, {"amount": amount}))
    assert approval.revisions.count() == 1


def test_a_call_that_a_new_rule_rejects_can_only_be_unticked(agent, add, admin):
    approval = ask(agent, calls(refund(5000), refund(100)))
    add("reject", LARGE)
    with pytest.raises(Conflict):
        rule(admin, approval)
    rule(admin, approval, "edit", action=with_args(approval, None))
    assert approval.status == "approved"


def test_an_edit_takes_on_requirements_and_sheds_none(agent, add, admin, finance):
    fay, fred = finance.members.order_by("username")
    add("approve", SMALL)
    large = add("ask", LARGE, team=finance, people=2)
    approval = ask(agent, calls(refund(100)))
    rule(admin, approval, "edit", action=with_args(approval, {"amount": 5000}))
    with pytest.raises(Forbidden, match="team Finance"):
        rule(admin, approval, revision=2)
    remove_rule(large, by=admin)
    rule(fay, approval, "edit", revision=2, action=with_args(approval, {"amount": 1}))
    with pytest.raises(Conflict, match="needs a second person from Finance"):
        rule(fay, approval, revision=3)
    rule(fred, approval, revision=3)
    assert (approval.status, approval.by_rule) == ("approved", False)


def test_a_request_no_longer_waits_for_a_team_that_has_approved(agent, add, finance, operator):
    fay, fred = finance.members.order_by("username")
    legal = operator.teams.create(name="Legal")
    give_grant(agent, legal, "operate")
    Policy.objects.create(agent=agent, team=finance)
    add("ask", "true", team=legal)
    rule(fay, approval := ask(agent, calls(refund(1))))
    assert list(deciders(approval)) == [operator]
    assert [queries.count(each) for each in (fay, fred, operator)] == [0, 0, 1]
    rule(operator, approval, "edit", action=with_args(approval, {"amount": 2}))
    assert set(deciders(approval)) == {fay, fred}
    assert [queries.count(each) for each in (fay, fred, operator)] == [1, 1, 0]


def test_a_team_can_be_deleted_once_no_request_waits_for_it(agent, add, admin, finance):
    made = add("ask", "true", team=finance)
    approval = ask(agent)
    remove_rule(made, by=admin)
    with pytest.raises(ProtectedError):
        finance.delete()
    rule(finance.members.first(), approval)
    finance.delete()
    assert approval.requirements.get().team is None


def test_a_rule_calls_outsiders_to_a_private_request_only_if_it_needs_them(agent, add, finance):
    fay, fred = finance.members.order_by("username")
    add("ask", LARGE, team=finance, people=2)
    add("ask", "true", team=finance)
    alone, together = (ask(agent, calls(refund(n)), task=str(n)) for n in (1, 5000))
    Conversation.objects.update(private=True, started_by=fay)
    assert (set(deciders(alone)), set(deciders(together))) == ({fay}, {fay, fred})
    assert list(Approval.objects.readable_by(fred)) == [together]


@pytest.mark.parametrize(
    ("make", "part", "gets"),
    [
        (program, request(), True),
        (served, request(), False),
        (served, request(replyOnReject=True), True),
        (served, calls(refund(1), replyOnReject=True), False),
        (served, confirmation("1"), False),
        (served, strands('Approve "refund"?\n  Input: {}'), False),
        (served, {"data": {"id": "1", "value": {"action_requests": [{"name": "refund"}]}}}, True),
    ],
)
def test_the_form_says_when_the_agent_gets_no_reason(client, admin, make, part, gets):
    approval = ask(make(), part)
    client.force_login(admin)
    assert ("will not get your reason" in client.get(approval.get_absolute_url()).text) != gets
    rule(admin, approval, "reject", rationale="Too dear")
    assert (not approval.agent.is_called or "Too dear" in str(approval.command.parts)) == gets
