import pytest

from taskbay.agents import registry
from taskbay.agents.credentials import credentials_of
from taskbay.agents.models import Agent
from taskbay.protocol.oauth2 import OAuthClient
from tests.approvals.requests import served
from tests.console.pages import fields_of


@pytest.mark.parametrize("path", ["/agents/{}/settings", "/admin/agents/agent/{}/change/"])
def test_a_secret_is_not_saved_for_credentials_that_were_not_seen(admin_client, path):
    registry.change_credentials(agent := served(), "bearer", "old")
    fields = fields_of(admin_client.get(path := path.format(agent.pk)))
    client = OAuthClient("https://issuer.test/token", "taskbay")
    registry.change_credentials(agent, "oauth2", "theirs", "", client)

    refused = admin_client.post(path, fields | {"secret": "mine"})
    assert "changed after you opened the page" in refused.text
    assert credentials_of(Agent.objects.get()).tokens.secret == "theirs"
    admin_client.post(path, fields_of(refused) | {"secret": "mine"})
    assert credentials_of(Agent.objects.get()).tokens.secret == "mine"
