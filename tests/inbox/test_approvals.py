"""Approvals in the inbox, in notifications and in a task's trail."""

from datetime import timedelta

import pytest

from console import inbox
from console.trail import trail_of
from taskbay.agents.access import give_grant
from taskbay.approvals.decisions import Verdict, decide
from taskbay.approvals.models import Outcome, Policy
from taskbay.errors import Forbidden, Invalid
from taskbay.inbox import assignments
from taskbay.notifications.models import Notice
from tests.inbox.work import propose
from tests.notifications.running import spread, told

APPROVE = Verdict(outcome=Outcome.APPROVE, revision=1)


@pytest.fixture(autouse=True)
def _granted(agent, admin, operator):
    give_grant(agent, operator, "operate")


def rows(user):
    return inbox.listing(user, inbox.View.NEEDS_YOU).items


def test_an_approval_is_one_row_and_one_notification_until_it_is_decided(agent, operator):
    task = propose(agent, risk="high")
    approval = task.approvals.get()
    (row,) = rows(operator)
    assert (row.url, row.summary, row.risk) == (approval.get_absolute_url(), "Deploy 42", "high")
    assert (told("approval"), told("question")) == (["admin", "operator"], [])
    decide(operator, approval, APPROVE)
    assert (rows(operator), told("approval")) == ([], [])
    phrases = {line.phrase for line in trail_of(task)}
    assert {"approved “Deploy 42”", "sent a message"} < phrases


def test_the_first_of_two_approvals_hands_it_on(agent, admin, operator):
    Policy.objects.create(agent=agent, two_people=True)
    task = propose(agent)
    assignments.claim(admin, task)
    spread()
    decide(admin, task.approvals.get(), APPROVE)
    assert assignments.holder_of(task) is None
    assert (inbox.count(admin), inbox.count(operator)) == (0, 1)
    assert [rows(user)[0].may_claim for user in (admin, operator)] == [False, True]
    assert told("approval") == ["operator"]
    with pytest.raises(Forbidden):
        assignments.claim(admin, task)
    with pytest.raises(Invalid):
        assignments.assign(operator, task, "admin")


def test_only_an_undecided_approval_warns_of_its_expiry(agent, admin):
    decide(admin, propose(agent, "decided").approvals.get(), APPROVE)
    approval = propose(agent, "open").approvals.get()
    assert told("expiry") == []
    warning = Notice.objects.get(topic="expiry", approval=approval)
    assert approval.expires_at - warning.due_at == timedelta(hours=1)
    spread(within=timedelta(days=1))
    assert told("expiry") == ["admin", "operator"]
