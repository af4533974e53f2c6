import pytest

from taskbay.accounts.models import Team
from tests.api.wire import refusal
from tests.support.api import body_of
from tests.support.scripted import status_update, task


def interface(url, binding="JSONRPC", version="1.0"):
    return {"url": url, "protocolBinding": binding, "protocolVersion": version}


def test_the_webhook_token_is_shown_once(api):
    made = api.connect(name="Build", extensions=["urn:example"], a2uiFunctions=True)
    read = api.read(f"/api/agents/{made['id']}")
    assert made == read | {"webhookToken": made["webhookToken"]}
    assert "webhookToken" not in read
    assert (read["extensions"], read["a2uiFunctions"]) == (["urn:example"], True)


def test_nul_and_surrogates_are_taken_in_a_name_and_an_extension(api):
    content = rb'{"name": "x\u0000\ud83d", "extensions": ["\u0000\ud83d"]}'
    made = body_of(api.post("/api/agents", content=content), 201)
    assert (made["name"], made["extensions"]) == ("x\ufffd\ufffd", ["\x00\ud83d"])


def test_the_origin_that_served_the_card_is_called_unless_its_endpoint_is_trusted(
    api, scripted_agent
):
    named = scripted_agent().url
    served = scripted_agent(supportedInterfaces=[interface(f"{named}/rpc")]).url
    wary, trusting = api.connect(served), api.connect(served, trustEndpoint=True)
    assert wary["connection"]["endpoint"] == f"{served}/rpc"
    assert named in wary["problems"][0]
    assert (trusting["connection"]["endpoint"], trusting["problems"]) == (f"{named}/rpc", [])


def test_an_interface_is_chosen_among_those_offered(api, scripted_agent):
    remote = scripted_agent()
    remote.card["supportedInterfaces"].append(interface(f"{remote.url}/rest", "HTTP+JSON"))
    chosen = api.connect(remote.url, binding="HTTP+JSON")["connection"]
    assert (chosen["endpoint"], chosen["protocolVersion"]) == (f"{remote.url}/rest", "1.0")
    response = api.post("/api/agents", json={"cardUrl": remote.url, "protocolVersion": "0.3"})
    assert "HTTP+JSON 1.0" in refusal(response, 400)


@pytest.mark.parametrize(
    "body",
    [
        b"{}",
        b'{"name": " "}',
        b'{"name": "x", "binding": "JSONRPC"}',
        b'{"cardUrl": "ftp://127.0.0.1"}',
        rb'{"cardUrl": "http://\u0000"}',
        rb'{"cardUrl": "http://\ud83d"}',
    ],
)
def test_an_agent_that_cannot_be_connected_is_refused(api, body):
    refusal(api.post("/api/agents", content=body), 400)


def test_a_refresh_reads_the_new_card_or_keeps_the_last_good_one(api, scripted_agent):
    remote = scripted_agent()
    path = f"/api/agents/{api.connect(remote.url)['id']}/refresh"
    remote.card["description"] = "New"
    assert body_of(api.post(path))["description"] == "New"
    remote.card = {}
    kept = body_of(api.post(path))
    assert kept["description"] == "New"
    assert "could not be read" in kept["connection"]["lastError"]


def test_credentials_reach_the_agent_and_are_never_returned(api, scripted_agent):
    remote = scripted_agent(lambda call: call.result({"task": task("completed")}), streaming=False)
    agent = api.connect(remote.url, credentials={"scheme": "bearer", "secret": "first-secret"})
    path = f"/api/agents/{agent['id']}"
    api.settled(api.command(agent, text="One"))
    assert remote.calls[-1].headers["Authorization"] == "Bearer first-secret"

    changed = {"scheme": "apiKey", "secret": "second-secret", "header": "X-Key"}
    assert api.put(f"{path}/credentials", json=changed).status_code == 204
    api.settled(api.command(agent, text="Two"))
    assert remote.calls[-1].headers["X-Key"] == "second-secret"
    assert "-secret" not in f"{agent}{api.read(path)}"

    assert api.delete(f"{path}/credentials").status_code == 204
    assert api.read(path)["connection"]["authScheme"] is None


def test_rotation_ends_the_old_webhook_token(api, program, hook):
    new = body_of(api.post(f"/api/agents/{program['id']}/webhook-token"))
    refusal(hook(status_update("working")), 401)
    assert api.webhook(program | new, status_update("working"))["tasks"]


def test_a_grant_opens_an_agent_until_it_is_revoked(api, member, scripted_agent):
    agent = api.connect(scripted_agent().url)
    path = f"/api/agents/{agent['id']}"
    refusal(member.get(path), 404)
    refusal(member.get(f"{path}/grants"), 404)

    grant = api.grant(agent, member.username.upper(), "read")
    assert api.read(f"{path}/grants") == {"items": [grant], "next": None}
    assert member.read(path)["connection"] is None
    assert member.read("/api/agents")["items"][0]["id"] == agent["id"]
    refusal(member.get(f"{path}/grants"), 403)
    refusal(member.post(f"{path}/webhook-token"), 403)
    refusal(member.post("/api/agents", json={"name": "Mine"}), 403)

    refusal(api.delete(f"{path}/grants/{2**70}"), 404)
    assert api.delete(f"{path}/grants/{grant['id']}").status_code == 204
    refusal(member.get(path), 404)


def test_a_grant_goes_to_a_team(admin_client, client, agent, operator):
    Team.objects.create(name="Release").members.add(operator)
    body = {"team": "Release", "level": "read"}
    admin_client.post(f"/api/agents/{agent.pk}/grants", body, "application/json")
    client.force_login(operator)
    assert client.get(f"/api/agents/{agent.pk}").status_code == 200
    assert client.get("/api/me").json()["teams"] == ["Release"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "username or team"),
        ({"username": "admin", "team": "x"}, "username or team"),
        ({"username": "no\x00body"}, "username"),
        ({"team": "\x00"}, "team"),
        ({"username": "admin", "level": "own"}, "level"),
        ({"username": "admin", "skillId": "\x00"}, "skill"),
    ],
)
def test_a_bad_grant_is_refused(api, program, body, said):
    response = api.post(f"/api/agents/{program['id']}/grants", json={"level": "read"} | body)
    assert said in refusal(response, 400)
