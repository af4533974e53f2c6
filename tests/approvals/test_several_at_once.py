import uuid

import pytest

from taskbay.agents.access import give_grant
from taskbay.approvals.models import Approval, Decision, Policy
from tests.approvals.requests import SHIP, ask, program, rule


@pytest.fixture
def agent(db):
    return program()


def post(client, ids, outcome="approve", **fields):
    items = [{"id": str(pk), "expectedRevision": 1} for pk in ids]
    body = {"items": items, "outcome": outcome, **fields}
    return client.post("/api/approvals/decisions", body, content_type="application/json")


def test_each_keeps_its_own_revision_check_and_policy(client, agent, admin, operator):
    strict, hidden = program(), program()
    Policy.objects.create(agent=strict, two_people=True)
    for each in agent, strict:
        give_grant(each, operator, "operate")
    plain, closed = ask(agent, task="plain"), ask(agent, task="closed")
    half, edited = ask(strict, task="half"), ask(strict, task="edited")
    rule(admin, closed, "reject")
    rule(admin, edited, "edit", action=SHIP | {"text": "Ship build 43"})
    ids = [each.pk for each in (edited, closed, ask(hidden), plain, half)] + [uuid.uuid4()]

    client.force_login(operator)
    items = post(client, ids).json()["items"]

    assert [item["id"] for item in items] == [str(pk) for pk in ids]
    assert [(item["status"], item["error"] and item["error"]["code"]) for item in items] == [
        ("pending", "stale"),
        ("rejected", "closed"),
        (None, "not_found"),
        ("approved", None),
        ("pending", None),
        (None, "not_found"),
    ]
    assert Decision.objects.filter(user=operator).count() == 2


def test_the_rate_limit_refuses_all_or_none(client, settings, agent, admin):
    settings.TASKBAY_SENDS_PER_MINUTE = 1
    ids = [ask(agent, task=name).pk for name in "abcd"]
    client.force_login(admin)
    assert post(client, ids[:3], "reject", rationale="Frozen").status_code == 200
    assert post(client, ids[3:]).status_code == 429
    assert list(Decision.objects.values_list("rationale", flat=True)) == ["Frozen"] * 3
    assert Approval.objects.pending().get().pk == ids[3]


@pytest.mark.parametrize(("copies", "outcome"), [(101, "approve"), (1, "edit")])
def test_too_many_or_an_edit_decides_nothing(client, agent, admin, copies, outcome):
    client.force_login(admin)
    assert post(client, [ask(agent).pk] * copies, outcome).status_code == 400
    assert not Decision.objects.exists()
