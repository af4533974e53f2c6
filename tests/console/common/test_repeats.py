"""Sending a form again, as a reload does, repeats nothing."""

import re

import pytest
from bs4 import BeautifulSoup

from taskbay.accounts.models import ApiToken
from taskbay.agents.models import Agent
from taskbay.audit.models import Record

SECRET = re.compile(r"tbw?_[\w-]{20,}")


def hidden_in(response):
    fields = BeautifulSoup(response.content, "html.parser").select("input[type=hidden]")
    return {field["name"]: field["value"] for field in fields}


@pytest.mark.parametrize(
    ("page", "action", "record"),
    [
        ("/settings/tokens", "/settings/tokens", "token.issued"),
        ("/admin/accounts/apitoken/add/", "/admin/accounts/apitoken/add/", "token.issued"),
        ("/agents/register", "/agents/register", "agent.connected"),
        ("/agents/{}/settings", "/agents/{}/token", "agent.token_rotated"),
    ],
)
def test_a_form_issues_one_token(admin_client, admin, agent, page, action, record):
    def filled():
        typed = {"label": "Reports", "name": "Reports", "user": admin.pk}
        return hidden_in(admin_client.get(page.format(agent.pk))) | typed

    def send(values):
        return admin_client.post(action.format(agent.pk), values, follow=True).text

    issued = Record.objects.filter(action=record, actor="admin")
    values = filled()
    assert SECRET.search(send(values))
    again = send(values)
    assert (issued.count(), SECRET.search(again)) == (1, None)
    assert "already sent" in again

    assert SECRET.search(send(filled()))
    assert issued.count() == 2


def test_a_reload_does_not_bring_back_a_revoked_token(admin_client):
    values = hidden_in(admin_client.get("/settings/tokens")) | {"label": "Reports"}
    admin_client.post("/settings/tokens", values)
    ApiToken.objects.get().delete()
    admin_client.post("/settings/tokens", values)
    assert not ApiToken.objects.exists()


def test_a_card_is_connected_once(admin_client, scripted_agent):
    read = {"url": scripted_agent().url}
    values = hidden_in(admin_client.post("/agents/connect", read)) | read | {"connect": ""}
    for _ in range(2):
        response = admin_client.post("/agents/connect", values, headers={"HX-Request": "true"})
    assert Agent.objects.count() == 1
    assert response["HX-Redirect"] == "/agents"
