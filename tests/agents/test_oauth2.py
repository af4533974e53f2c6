import asyncio
import base64
import time
from urllib.parse import parse_qsl

import pytest

from taskbay.agents.credentials import set_credentials
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol import oauth2, transport
from taskbay.protocol.oauth2 import ClientCredentials, OAuthClient
from taskbay.protocol.transport import Credentials, Unreachable
from tests.support.scripted import task


@pytest.fixture(autouse=True)
def _no_tokens_yet(monkeypatch):
    monkeypatch.setattr(oauth2, "_tokens", {})


@pytest.fixture
def issuer(scripted_agent):
    def issue(call):
        call.reply({"access_token": f"token-{len(server.calls)}", "expires_in": "100"})

    server = scripted_agent(issue)
    return server


def source(issuer, **more):
    return ClientCredentials(OAuthClient(f"{issuer.url}/token", "my:client", **more), "hush hush")


def token_of(tokens):
    return asyncio.run(tokens.token())


def call_with(tokens, agent):
    async def call():
        options = {"credentials": Credentials(tokens=tokens), "timeout": 60, "headers": {}}
        async with transport.request("POST", agent.url, body=b"work", **options) as response:
            return response.status_code

    return asyncio.run(call())


def test_the_grant_is_asked_for_as_the_standard_says(issuer):
    assert token_of(source(issuer, scope="read write")) == "token-1"
    (call,) = issuer.calls
    form = dict(parse_qsl(call.body.decode()))
    assert form == {"grant_type": "client_credentials", "scope": "read write"}
    assert base64.b64decode(call.headers["Authorization"][6:]) == b"my%3Aclient:hush%20hush"


def test_a_server_that_wants_the_secret_in_the_form_gets_it_there(issuer):
    def issue(call):
        if dict(parse_qsl(call.body.decode())).get("client_secret") == "hush hush":
            return call.reply({"access_token": "posted"})
        call.reply({"error": "invalid_client"}, 401)

    issuer.script = issue
    assert token_of(source(issuer)) == "posted"


def test_a_token_is_shared_and_renewed_before_it_expires(issuer, monkeypatch):
    async def crowd():
        return set(await asyncio.gather(*(source(issuer).token() for _ in range(20))))

    assert asyncio.run(crowd()) == {"token-1"}
    assert token_of(source(issuer)) == "token-1"
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 90)
    assert asyncio.run(crowd()) == {"token-2"}


@pytest.mark.parametrize(("accepted", "status"), [("Bearer token-2", 200), ("nothing", 401)])
def test_a_rejected_token_is_replaced_once(issuer, scripted_agent, accepted, status):
    agent = scripted_agent(
        lambda call: call.reply({}, 200 if call.headers["Authorization"] == accepted else 401)
    )
    assert call_with(source(issuer), agent) == status
    sent = [(call.headers["Authorization"], call.body) for call in agent.calls]
    assert sent == [("Bearer token-1", b"work"), ("Bearer token-2", b"work")]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            lambda call: call.reply({"error": "invalid_client", "was": "hush"}, 401),
            "invalid_client",
        ),
        (lambda call: call.reply({}, 503), "HTTP 503"),
        (lambda call: call.reply({"access_token": "two\nlines"}), "contains none"),
        (lambda call: call.write(b"<html>", "text/html"), "contains none"),
        (lambda call: None, "could not be reached"),
    ],
)
def test_without_a_token_nothing_leaves(issuer, scripted_agent, script, reason):
    issuer.script, agent = script, scripted_agent()
    with pytest.raises(Unreachable, match=reason) as failure:
        call_with(source(issuer), agent)
    assert agent.calls == []
    assert "hush" not in str(failure.value)


def test_the_secret_follows_no_redirect_to_another_origin(issuer, scripted_agent):
    other = scripted_agent()
    issuer.script = lambda call: call.write(b"", status=307, headers={"Location": other.url})
    with pytest.raises(Unreachable):
        token_of(source(issuer))
    assert other.calls == []


@pytest.mark.parametrize(
    "client",
    [None, OAuthClient("ftp://id.example", "me"), OAuthClient("https://id.example", "m\x00e")],
)
def test_an_incomplete_client_is_refused(client):
    with pytest.raises(Invalid):
        set_credentials(Agent(), "oauth2", "hush", client=client)


def test_a_message_waits_for_the_authorization_server(server, issuer, scripted_agent):
    remote = scripted_agent(lambda call: call.stream({"task": task("completed")}))
    agent = server.api.connect(remote.url)
    working, issuer.script = issuer.script, lambda call: call.reply({}, 503)
    given = {"scheme": "oauth2", "secret": "hush", "tokenUrl": issuer.url, "clientId": "taskbay"}
    assert server.api.put(f"/api/agents/{agent['id']}/credentials", json=given).status_code == 204

    command = server.api.command(agent, text="Go")
    waiting = server.api.wait_until(f"/api/commands/{command['id']}", lambda it: it["error"])
    assert "No access token" in waiting["error"]
    assert remote.calls == []
    issuer.script = working
    assert server.api.settled(command)["status"] == "succeeded"
    assert [call.headers["Authorization"][:13] for call in remote.calls] == ["Bearer token-"]


def test_the_console_stores_a_client_and_shows_all_but_its_secret(admin_client, issuer):
    form = {"scheme": "oauth2", "secret": "hush-hush", "token_url": issuer.url, "client_id": "me"}
    form |= {"url": issuer.url, "reviewed_url": issuer.url + issuer.card_path, "connect": ""}
    admin_client.post("/agents/connect", form)
    agent = Agent.objects.get()
    assert agent.oauth_client == OAuthClient(issuer.url, "me")
    page = admin_client.get(f"/agents/{agent.pk}/settings").text
    assert f'value="{issuer.url}"' in page
    assert "hush-hush" not in page
