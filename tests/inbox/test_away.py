from datetime import timedelta

import pytest
from django.utils import timezone

from console.inbox.rows import View, listing
from taskbay.accounts.models import User
from taskbay.approvals.decisions import Verdict, decide
from taskbay.approvals.models import Outcome, Policy
from taskbay.errors import Conflict
from taskbay.inbox import absences, assignments, jobs, queries
from taskbay.inbox.models import Absence
from tests.inbox.work import ask, propose
from tests.notifications.worker import told
from tests.tasks.events import report, status

NEXT_WEEK = timezone.now() + timedelta(days=7)


def away(user, delegate=""):
    absences.go_away(user, NEXT_WEEK, delegate)


def needed(people):
    return [person.username for person in people if queries.count(person)]


@pytest.mark.parametrize("ending", ["comes back", "time passes"])
def test_a_delegate_has_the_work_until_the_absence_ends(agent, people, sweep, ending):
    ada, bo, _ = people
    assignments.claim(ada, ask(agent))
    away(ada, "bo")
    assert (needed(people), told("cover")) == (["ada", "bo"], ["bo"])
    (row,) = listing(bo, View.MINE).items
    assert (row.holder, row.stand_in, row.is_taken, row.may_claim) == ("ada", "you", False, True)
    ask(agent, text="And now?")
    assert told("question") == ["ada", "bo"]
    if ending == "comes back":
        absences.come_back(ada)
    else:
        Absence.objects.update(until=timezone.now())
        sweep()
    assert (needed(people), told("cover"), listing(bo, View.MINE).items) == (["ada"], [], [])


@pytest.mark.parametrize(
    ("delegates", "expected"),
    [
        ({"ada": "bo", "bo": "cy"}, ["ada", "cy"]),
        ({"ada": "bo", "bo": "ada"}, ["ada", "bo", "cy"]),
        ({"ada": "bo", "bo": "cy", "cy": "bo"}, ["ada", "bo", "cy"]),
        ({"ada": "bo", "bo": ""}, ["ada", "bo", "cy"]),
        ({"ada": "outsider"}, ["ada", "bo", "cy"]),
    ],
)
def test_a_chain_ends_at_someone_who_can_act_or_at_everyone(
    agent, people, make_user, delegates, expected
):
    outsider = make_user("outsider")
    assignments.claim(people[0], report(agent, status("working")))
    for name, delegate in delegates.items():
        away(User.objects.get(username=name), delegate)
    ask(agent)
    assert needed([*people, outsider]) == told("question") == expected
    assert listing(outsider, View.MINE).items == []


def test_work_goes_back_to_everyone_if_the_delegate_is_deactivated(agent, people):
    away(people[0], "bo")
    assignments.assign(people[2], ask(agent), "ada")
    assert (told("cover"), told("question")) == (["bo"], ["ada", "bo"])
    User.objects.filter(username="bo").update(is_active=False)
    assert queries.count(people[2]) == 1
    jobs.free_stranded()
    assert told("question") == ["cy"]


def test_a_delegate_signs_once_and_as_themselves(agent, people):
    ada, bo, cy = people
    Policy.objects.create(agent=agent, two_people=True)
    assignments.claim(ada, task := propose(agent))
    away(ada, "bo")
    approval, approve = task.approvals.get(), Verdict(outcome=Outcome.APPROVE, revision=1)
    assert decide(bo, approval, approve).user == bo
    with pytest.raises(Conflict):
        decide(bo, approval, approve)
    assert (needed(people), told("approval")) == (["ada", "cy"], ["ada", "cy"])
    assignments.claim(cy, task)
    assert needed(people) == ["cy"]


@pytest.mark.parametrize(
    ("delegate", "expected"), [("bo", ["ada", "bo"]), ("", ["ada", "bo", "cy"])]
)
def test_a_failure_does_not_go_to_an_absent_person_alone(agent, people, delegate, expected):
    assignments.claim(people[0], report(agent, status("working")))
    away(people[0], delegate)
    report(agent, status("failed"))
    assert told("failure") == expected


def test_whoever_assigns_sees_who_is_away(client, agent, people):
    client.force_login(people[0])
    form = {"until": "2000-01-01T09:00", "delegate": "bo", "zone": "Asia/Tokyo"}
    assert 'value="2000-01-01T09:00"' in client.post("/settings/away", form).text
    client.post("/settings/away", form | {"until": "2100-01-01T09:00"})
    assert Absence.objects.get().until.isoformat() == "2100-01-01T00:00:00+00:00"
    assert "ada, away for" in client.get(f"/inbox/{ask(agent).pk}/people").text
    client.post("/settings/away/end")
    assert not Absence.objects.exists()


def test_the_api_sets_and_ends_an_absence(call, people):
    given = {"until": "2100-01-01T00:00:00+00:00", "delegate": "bo"}
    for bad in {"delegate": "ada"}, {"delegate": "\0"}, {"until": "2000-01-01T00:00:00Z"}:
        assert call(people[0], "put", "me/away", given | bad).status_code == 400
    assert call(people[0], "put", "me/away", given).json() == given
    assert call(people[0], "put", "me/away", {"until": None}).json() == dict.fromkeys(given)
