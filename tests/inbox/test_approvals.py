"""Approvals in the inbox, in notifications and in a task's trail."""

from datetime import timedelta

import pytest

from console.inbox import rows as inbox
from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from taskbay.approvals.decisions import Verdict, decide, redeliver
from taskbay.approvals.models import Approval, Outcome, Policy
from taskbay.errors import Forbidden, Invalid
from taskbay.inbox import assignments, jobs, queries
from taskbay.notifications.models import Notice
from taskbay.tasks.models import Delivery
from taskbay.tasks.task_audit import trail_of
from tests.approvals import requests
from tests.inbox.work import propose, settle
from tests.notifications.worker import spread, told
from tests.tasks.events import report, status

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


@pytest.mark.parametrize("ending", ["approve", "reject", "completed"])
def test_an_approval_waits_in_the_inbox_while_its_agent_reports_progress(agent, operator, ending):
    approval = propose(agent).approvals.get()
    (asked,) = rows(operator)
    report(agent, status("working", "Still waiting"))
    assert (rows(operator), queries.count(operator)) == ([asked], 1)
    if ending == "completed":
        report(agent, status(ending))
    else:
        decide(operator, approval, Verdict(outcome=Outcome(ending), revision=1))
    assert rows(operator) == []


@pytest.mark.parametrize("loss", ["policy", "grant", "role", "nothing"])
def test_a_holder_who_can_no_longer_decide_is_relieved(agent, admin, operator, loss, monkeypatch):
    monkeypatch.setattr(jobs.free_stranded, "delay", jobs.free_stranded)
    assignments.claim(operator, propose(agent))
    if loss == "policy":
        team = Team.objects.create(name="Finance")
        team.members.add(admin)
        Policy.objects.create(agent=agent, team=team)
    elif loss == "grant":
        agent.grants.all().delete()
    elif loss == "role":
        User.objects.filter(pk=operator.pk).update(role="viewer")
    jobs.sweep()
    relieved = loss != "nothing"
    assert (queries.count(admin), rows(admin)[0].may_claim) == (int(relieved), relieved)


def test_the_first_of_two_approvals_hands_it_on(agent, admin, operator):
    Policy.objects.create(agent=agent, two_people=True)
    task = propose(agent)
    assignments.claim(admin, task)
    spread()
    decide(admin, task.approvals.get(), APPROVE)
    assert assignments.holder_of(task) is None
    assert (queries.count(admin), queries.count(operator)) == (0, 1)
    assert [rows(user)[0].may_claim for user in (admin, operator)] == [False, True]
    assert told("approval") == ["operator"]
    with pytest.raises(Forbidden):
        assignments.claim(admin, task)
    with pytest.raises(Invalid):
        assignments.assign(operator, task, "admin")


def test_a_relaxed_policy_brings_a_request_back_to_whoever_approved_it(agent, admin):
    Policy.objects.create(agent=agent, two_people=True)
    decide(admin, (task := propose(agent)).approvals.get(), APPROVE)
    Policy.objects.update(two_people=False)
    assert (queries.count(admin), rows(admin)[0].may_claim) == (1, True)
    decide(admin, task.approvals.get(), APPROVE)
    assert (task.approvals.get().status, rows(admin)) == ("approved", [])


def test_only_an_undecided_approval_warns_of_its_expiry(agent, admin):
    decide(admin, propose(agent, "decided").approvals.get(), APPROVE)
    approval = propose(agent, "open").approvals.get()
    assert told("expiry") == []
    warning = Notice.objects.get(topic="expiry", approval=approval)
    assert approval.expires_at - warning.due_at == timedelta(hours=1)
    spread(within=timedelta(days=1))
    assert told("expiry") == ["admin", "operator"]


@pytest.mark.parametrize("outcome", [Outcome.APPROVE, Outcome.REJECT])
def test_an_uncertain_decision_is_one_row_which_leads_to_its_approval(operator, outcome):
    give_grant(served := requests.served(), operator, "operate")
    approval = requests.ask(served)
    decide(operator, approval, Verdict(outcome=outcome, revision=1))
    settle(Approval.objects.get().command)
    (row,) = rows(operator)
    assert (row.url, row.is_send, queries.count(operator)) == (approval.get_absolute_url(), True, 1)
    redeliver(operator, approval)
    settle(Approval.objects.get().command, Delivery.FAILED)
    assert [row.id for row in rows(operator)] == [approval.task_id]
