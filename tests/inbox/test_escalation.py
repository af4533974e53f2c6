from datetime import timedelta

import pytest
from django.utils import timezone

from console.inbox.rows import View, listing
from taskbay.accounts.models import Team
from taskbay.agents.access import give_grant
from taskbay.approvals.decisions import Verdict, decide
from taskbay.approvals.models import Outcome, Policy
from taskbay.approvals.rules.editing import add_rule
from taskbay.audit.models import Record
from taskbay.errors import Forbidden
from taskbay.inbox import assignments, queries
from taskbay.tasks.models import Delivery
from tests.inbox.work import ask, propose, say, settle
from tests.notifications.worker import told
from tests.tasks.events import report, status


@pytest.fixture
def leads(agent, people, viewer, make_user):
    team = Team.objects.create(name="Leads")
    team.members.add(people[1], viewer, make_user("outsider"))
    give_grant(agent, viewer, "read")
    Policy.objects.create(agent=agent, escalate_to=team, escalate_after_seconds=600)
    return team


@pytest.fixture
def escalations_after(sweep, monkeypatch):
    def wait(minutes):
        later = timezone.now() + timedelta(minutes=minutes)
        with monkeypatch.context() as patch:
            patch.setattr(timezone, "now", lambda: later)
            sweep()
        return Record.objects.filter(action__endswith=".escalated").count()

    return wait


@pytest.mark.parametrize("wait", [ask, propose])
def test_a_long_wait_comes_back_to_everyone_once(agent, people, leads, escalations_after, wait):
    assignments.claim(people[0], wait(agent))
    assert (escalations_after(9), queries.count(people[2])) == (0, 0)
    assert (escalations_after(11), escalations_after(12), queries.count(people[2])) == (1, 1, 1)
    assert told("escalation", minutes=20) == ["bo", "viewer"]
    (row,) = listing(people[2], View.NEEDS_YOU).items
    assert (row.escalated_to, row.is_taken, row.holder) == ("Leads", False, "ada")
    report(agent, status("completed"))
    assert told("escalation") == []


def test_a_failed_reply_is_the_same_wait_and_a_new_question_is_not(
    agent, people, leads, escalations_after
):
    task = ask(agent)
    escalations_after(11)
    settle(say(people[0], agent, task_id=task.pk), Delivery.FAILED)
    assert escalations_after(12) == 1
    ask(agent, text="And now?")
    assert listing(people[0], View.NEEDS_YOU).items[0].escalated_to == ""
    assert escalations_after(11) == 2


def test_a_repeated_request_is_the_same_wait(agent, leads, escalations_after):
    propose(agent)
    escalations_after(11)
    report(agent, status("working", "Still waiting"))
    propose(agent)
    assert escalations_after(12) == 1


def test_it_gives_no_say_and_the_policy_tab_warns(
    admin_client, agent, people, leads, escalations_after
):
    path = f"/agents/{agent.pk}/policy"
    assert "Nobody in Leads" not in admin_client.get(path).text
    Policy.objects.update(team=Team.objects.create(name="Finance"))
    assert "Nobody in Leads could decide" in admin_client.get(path).text
    approval = propose(agent).approvals.get()
    assert (escalations_after(11), queries.count(people[1])) == (1, 0)
    with pytest.raises(Forbidden):
        decide(people[1], approval, Verdict(outcome=Outcome.APPROVE, revision=1))
    leads.members.remove(people[1])
    assert "Nobody in Leads may operate" in admin_client.get(path).text


def test_the_policy_tab_warns_of_a_team_that_a_rule_asks(admin_client, admin, agent, people, leads):
    path, finance = f"/agents/{agent.pk}/policy", Team.objects.create(name="Finance")
    add_rule(agent, by=admin, name="Large", when="true", then="ask", team=finance)
    assert "Nobody in Leads could decide for Finance" in admin_client.get(path).text
    finance.members.add(people[1])
    assert "Nobody in Leads" not in admin_client.get(path).text


def test_it_is_set_in_seconds_by_the_api_and_in_minutes_by_the_form(call, client, admin, agent):
    team, path = Team.objects.create(name="Leads"), f"agents/{agent.pk}/policy"
    for half in {"escalateTo": "Leads"}, {"escalateAfterSeconds": 90}:
        assert call(admin, "put", path, half).status_code == 400
    whole = {"escalateTo": "Leads", "escalateAfterSeconds": 90}
    assert call(admin, "put", path, whole).json().items() >= whole.items()
    assert 'value="1.5"' in client.get(f"/{path}").text
    form = {"people": 1, "escalate_to": team.pk}
    for minutes in "", "0", "nan":
        assert (
            client.post(f"/{path}", form | {"escalate_after_seconds": minutes}).status_code == 200
        )
    client.post(f"/{path}", form | {"escalate_after_seconds": "30"})
    assert Policy.objects.get().escalate_after_seconds == 1800
