"""Each place where an admin sets how an agent's files are encoded."""

import base64

import pytest

from taskbay.agents.models import Agent
from taskbay.audit.models import Record
from tests.agents.test_cards import connect
from tests.support.scripted import task


@pytest.fixture
def legacy(scripted_agent):
    """Its file holds `PASS`, encoded as the specification says."""
    file = {"file": {"fileWithBytes": base64.b64encode(b"PASS").decode()}}
    done = task("completed", artifacts=[{"artifactId": "a", "parts": [file]}])
    remote = scripted_agent(lambda call: call.reply({"task": done}))
    remote.card["supportedInterfaces"][0] |= {
        "protocolBinding": "HTTP+JSON",
        "protocolVersion": "0.3",
    }
    return remote


def test_the_api_sets_it_and_offers_both_readings(server, legacy):
    api = server.api

    def file_from(agent):
        return api.start(agent, "Test")["artifacts"][0]["parts"][0]

    agent = api.connect(legacy.url)
    assert agent["connection"]["fileEncoding"] == "twice"
    assert api.get(file_from(agent)["decodedOnceUrl"]).content == b"PASS"

    changed = api.put(f"/api/agents/{agent['id']}/file-encoding", json={"fileEncoding": "once"})
    for each in changed.json(), api.connect(legacy.url, fileEncoding="once"):
        file = file_from(each)
        assert each["connection"]["fileEncoding"] == "once"
        assert (api.get(file["url"]).content, "decodedOnceUrl" in file) == (b"PASS", False)


def test_an_agent_of_another_dialect_has_none(server, scripted_agent):
    agent = server.api.connect(scripted_agent().url)
    path = f"/api/agents/{agent['id']}/file-encoding"
    assert agent["connection"]["fileEncoding"] is None
    assert server.api.put(path, json={"fileEncoding": "once"}).status_code == 409


def test_the_settings_tab_sets_it(admin_client, legacy):
    url = connect(legacy.url).get_absolute_url()
    assert "Encode files once" in admin_client.get(f"{url}/settings").text
    page = admin_client.post(f"{url}/file-encoding", {"encoding": "once"}, follow=True)
    assert "Encode files twice" in page.text
    assert Record.objects.latest("pk").detail == {"file_encoding": "once"}


def test_admin_sets_it_and_keeps_it_if_left_out(admin_client, legacy):
    agent = connect(legacy.url)
    path = f"/admin/agents/agent/{agent.pk}/change/"
    fields = {"name": "A", "card_url": agent.card_url, "origin": agent.origin}
    for given in {"file_encoding": "once"}, {}, {"file_encoding": ""}:
        assert admin_client.post(path, fields | given).status_code == 302
        assert Agent.objects.get().file_encoding == "once"
