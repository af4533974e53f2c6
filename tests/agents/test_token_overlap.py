import pytest
from django.test import Client
from django.utils import timezone

from taskbay.accounts.tokens import issue_token
from taskbay.agents.models import Agent
from taskbay.agents.webhook_tokens import rotate_webhook_token
from taskbay.web.lookout import token_marks
from tests.api.wire import audited
from tests.approvals.requests import served
from tests.tasks.events import status

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}

pytestmark = pytest.mark.django_db(transaction=True)


def statuses(agent, token):
    """Of each way in that takes the token."""
    client = Client(headers={"Authorization": f"Bearer {token}"})
    hook, accepts = f"/api/webhooks/a2a/{agent.pk}", "application/json, text/event-stream"
    pushed = {"X-A2A-Notification-Token": token}
    answers = (
        client.post(hook, status("working", "Busy"), "application/json"),
        Client().post(hook, status("input-required", "Well?"), "application/json", headers=pushed),
        client.get(f"{hook}/commands"),
        client.get(f"{hook}/task", {"remoteId": "t"}),
        client.post("/mcp", PING, "application/json", headers={"Accept": accepts}),
    )
    return {answer.status_code for answer in answers}


def replace(as_admin, agent, body=None):
    return as_admin(f"POST /agents/{agent.pk}/webhook-token", body)["webhookToken"]


def test_both_tokens_work_until_the_time_is_up(as_admin, agent):
    new = replace(as_admin, agent, {"overlapSeconds": 60})
    assert statuses(agent, agent.webhook_token) == statuses(agent, new) == {200}
    assert as_admin(f"GET /agents/{agent.pk}")["previousTokenUntil"]
    marks = token_marks([agent.pk])

    Agent.objects.update(previous_token_until=timezone.now())
    assert (statuses(agent, agent.webhook_token), statuses(agent, new)) == ({401}, {200})
    assert as_admin(f"GET /agents/{agent.pk}")["previousTokenUntil"] is None
    assert token_marks([agent.pk]) != marks  # Which wakes a poll that waits.


@pytest.mark.parametrize("body", [None, {}, {"overlapSeconds": 0}])
def test_without_an_overlap_every_old_token_ends_at_once(as_admin, agent, body):
    second = replace(as_admin, agent, {"overlapSeconds": 60})
    replace(as_admin, agent, body)
    assert statuses(agent, agent.webhook_token) == statuses(agent, second) == {401}


@pytest.mark.parametrize("seconds", [-1, 31 * 24 * 3600, "60"])
def test_a_wrong_overlap_replaces_nothing(as_admin, agent, seconds):
    as_admin.refused(f"POST /agents/{agent.pk}/webhook-token", {"overlapSeconds": seconds})
    assert Agent.objects.get().webhook_token_digest == agent.webhook_token_digest


def test_the_page_says_until_when_and_ends_it(admin_client, agent):
    page = f"/agents/{agent.pk}"
    admin_client.post(f"{page}/token", {"overlap": 3600})
    assert "The previous token stops working" in admin_client.get(f"{page}/settings").text
    for _ in range(2):
        ended = admin_client.post(f"{page}/token/end", follow=True)
    assert "previous token stops working" not in ended.text
    assert statuses(agent, agent.webhook_token) == {401}
    assert len(audited("agent.token_overlap_ended")) == 1


def test_a_token_without_the_admin_scope_sees_nothing_that_is_for_admins(admin):
    agent = served({"uri": "urn:unknown", "required": True})
    rotate_webhook_token(agent, overlap_seconds=60)
    for scopes in ["read"], ["read", "admin"]:
        bearer = {"Authorization": f"Bearer {issue_token(admin, scopes=scopes)}"}
        shown = Client(headers=bearer).get(f"/api/agents/{agent.pk}").json()
        names = "connection", "trust", "previousTokenUntil", "problems"
        assert {bool(shown[name]) for name in names} == {"admin" in scopes}
