import pytest

from taskbay.accounts.models import Team
from taskbay.approvals.rules import editing
from taskbay.audit.models import Record
from tests.approvals.requests import ask, calls, program

SMALL = {"name": "Small", "when": "args.amount <= 50", "then": "approve"}


@pytest.fixture
def agent(db):
    return program()


@pytest.fixture
def call(client, admin, agent):
    client.force_login(admin)

    def call(method, path="", **body):
        url = f"/api/agents/{agent.pk}/rules{path}"
        return getattr(client, method)(url, body or None, content_type="application/json")

    return call


def test_rules_are_added_moved_changed_and_removed_and_each_act_is_audited(call):
    Team.objects.create(name="Finance")
    terms = {
        "then": "ask",
        "team": "Finance",
        "people": 2,
        "expiresAt": "2999-01-01T01:00:00+01:00",
    }
    a, b, c = (call("post", **SMALL | terms | {"name": name}).json() for name in "abc")
    assert c == SMALL | terms | {
        "id": c["id"],
        "name": "c",
        "position": 2,
        "expiresAt": "2999-01-01T00:00:00+00:00",
    }
    assert call("patch", f"/{c['id']}", position=0).json() == c | {"position": 0}
    changed = call("patch", f"/{b['id']}", then="reject", expiresAt=None).json()
    assert changed == b | {"position": 2, "then": "reject", "people": 1} | dict.fromkeys(
        ["team", "expiresAt"]
    )
    assert [call("delete", f"/{a['id']}").status_code for _ in "12"] == [204, 404]
    listed = call("get").json()["items"]
    assert [(each["position"], each["name"]) for each in listed] == [(0, "c"), (1, "b")]

    *_, change, removal = Record.objects.filter(action__startswith="rule.").order_by("pk")
    assert (change.detail["was"]["then"], change.detail["rule"]) == ("ask", changed)
    assert (removal.action, removal.detail["rule"]["when"]) == ("rule.removed", SMALL["when"])


@pytest.mark.parametrize(
    "fields",
    [
        {"when": "amount <= 50"},
        {"name": " "},
        {"people": 2},
        {"then": "ask", "team": "Nobody"},
        {"then": "ask", "people": 6},
        {"expiresAt": "2999-01-01T00:00:00"},
        {"expiresAt": "29990101"},
        {"expiresAt": "9999-12-31T23:00:00-10:00"},
    ],
)
def test_a_bad_rule_is_refused(call, agent, fields):
    assert call("post", **SMALL | fields).status_code == 400
    assert not agent.rules.exists()


def test_an_agent_has_only_so_many_rules(call, monkeypatch):
    monkeypatch.setattr(editing, "MOST_RULES", 1)
    assert [call("post", **SMALL).status_code for _ in "12"] == [201, 409]


def test_an_approval_names_the_rules_that_decided_it_or_asked_for_people(call, client, agent):
    small = call("post", **SMALL).json()
    call("post", name="Rest", when="true", then="ask", people=2)
    decided, waiting = (
        client.get(f"/api/approvals/{ask(agent, calls(('refund', args)), task=task).pk}").json()
        for task, args in {"a": {"amount": 1}, "b": {}}.items()
    )
    (decision,) = decided["decisions"]
    assert decision["by"] == "Rule “Small”"
    assert decision["rules"] == [{"id": small["id"], "name": "Small"}]
    assert waiting["requirements"] == [{"team": None, "people": 2, "rule": "Rest"}]
    assert waiting["referral"] == "The rule “Small” could not be applied: an argument is missing."
