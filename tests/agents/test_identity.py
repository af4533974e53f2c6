"""The signed statement of who sent a message."""

import asyncio
import re
from datetime import timedelta
from io import StringIO

import jwt
import pytest
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import Team, User
from taskbay.agents import identity
from taskbay.agents.encryption import reencrypt
from taskbay.agents.models import Agent, IdentityKey
from taskbay.approvals.decisions import Verdict, decide, expire, redeliver
from taskbay.approvals.models import Approval, Outcome
from taskbay.demo.sample import Script
from taskbay.protocol.extensions import APPROVAL
from taskbay.protocol.transport import IDENTITY_HEADER
from taskbay.tasks.models import Action
from tests.api.wire import audited
from tests.approvals.requests import request, served
from tests.console.pages import fields_of
from tests.support.api import body_of, text_of
from tests.support.processes import ROOT
from tests.support.scripted import task


def published():
    return jwt.PyJWKSet.from_dict(Client().get("/.well-known/jwks.json").json())


def read(token, audience, keys=None):
    key = (keys or published())[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["ES256"], audience=audience)


def last_claims(remote):
    (token,) = remote.calls[-1].headers.get_all(IDENTITY_HEADER)
    return read(token, remote.url)


@pytest.fixture
def remote(scripted_agent):
    return scripted_agent(lambda call: call.result({"task": task("input_required")}))


@pytest.mark.one_profile
def test_a_real_agent_verifies_it_with_the_lines_of_the_manual(server, sdk_agent):
    async def greet(turn):
        claims = await asyncio.to_thread(manual["sender"], turn.request.call_context)
        await turn.stream(claims["preferred_username"])
        await turn.complete()

    remote, manual = sdk_agent(Script(greet)), {}
    lines = re.search(r"```python\n(.*?)```", (ROOT / "docs/agent-trust.md").read_text(), re.S)[1]
    lines = lines.replace("https://taskbay.example.com", server.url)
    exec(lines.replace("https://agent.example.com", remote.url), manual)
    agent = body_of(server.api.post("/api/agents", json={"url": remote.url, "identify": True}), 201)
    done = server.api.wait_for_state(server.api.start(agent, "Who am I?"), "completed")
    assert text_of(*done["artifacts"]).strip() == "admin"


@pytest.mark.one_profile
def test_a_caller_cannot_supply_it_by_any_way_in(start_server, scripted_agent):
    remote = scripted_agent(lambda call: call.stream({"task": task("completed")}))
    server = start_server(A2A_AGUI_ENABLED="true")
    agent = body_of(server.api.post("/api/agents", json={"url": remote.url, "identify": True}), 201)
    caller = server.add_user("mallory", "admin")
    caller.headers[IDENTITY_HEADER] = "forged"
    caller.headers["Accept"] = "application/json, text/event-stream"
    run = {
        "threadId": "t",
        "runId": "r",
        "messages": [{"id": "1", "role": "user", "content": "Hi"}],
    }
    tool = {"name": "send_message", "arguments": {"agent": agent["id"], "text": "Hi"}}

    caller.start(agent, "Hi")
    caller.post(f"/api/agents/{agent['id']}/ag-ui", json=run).raise_for_status()
    body_of(
        caller.post(
            "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
        )
    )

    keys = jwt.PyJWKSet.from_dict(caller.get("/.well-known/jwks.json").json())
    tokens = [each for call in remote.calls for each in call.headers.get_all(IDENTITY_HEADER, [])]
    assert [read(each, remote.url, keys)["preferred_username"] for each in tokens] == [
        "mallory"
    ] * 3


@pytest.mark.one_profile
@pytest.mark.parametrize(
    "dialect", ["JSONRPC 1.0", "HTTP+JSON 1.0", "JSONRPC 0.3", "HTTP+JSON 0.3"]
)
def test_a_send_and_a_cancel_have_it_and_a_poll_has_not(relay, admin, remote, dialect):
    Team.objects.create(name="Ops").members.add(admin)
    agent = relay.connect(remote, dialect, identify=True, console_url="http://here")
    started = relay.send(agent).task
    sent = last_claims(remote)
    assert (sent["iss"], sent["preferred_username"], sent["teams"]) == (
        "http://here",
        "admin",
        ["Ops"],
    )
    assert 0 < sent["exp"] - sent["iat"] <= 300
    relay.poll(started)
    assert IDENTITY_HEADER not in remote.calls[-1].headers
    relay.send(agent, action=Action.CANCEL, task_id=started.pk)
    assert last_claims(remote)["sub"] == sent["sub"]


@pytest.mark.one_profile
@pytest.mark.parametrize(("protocol", "path"), [("ag-ui", "/run"), ("langgraph", "/assistants/a")])
def test_each_connector_signs_each_try_anew(relay, scripted_agent, protocol, path):
    remote = scripted_agent(lambda call: call.reply({}, 429))
    address = {"card_url": remote.url + path, "origin": remote.url, "card_json": {"name": "A"}}
    agent = Agent.objects.create(name="A", protocol=protocol, identify=True, **address)
    command = relay.send(agent)
    first = last_claims(remote)
    relay.try_again(command)
    assert last_claims(remote)["jti"] != first["jti"]


@pytest.mark.one_profile
def test_a_sender_who_was_deleted_meanwhile_is_still_named(relay, admin, remote):
    Team.objects.create(name="Ops").members.add(admin)
    remote.script = lambda call: call.reply({}, 429)
    command = relay.send(relay.connect(remote, identify=True))
    before = last_claims(remote)
    User.objects.get().delete()
    relay.try_again(command)
    after = last_claims(remote)
    assert (before["teams"], after["teams"], after["sub"]) == (["Ops"], [], before["sub"])


def test_the_issuer_is_the_public_url_or_else_where_it_was_turned_on(as_admin, remote, settings):
    made = as_admin("POST /agents", {"url": remote.url}, 201)
    assert (made["identify"], made["trust"]["issuer"]) == (False, None)
    route = f"/agents/{made['id']}"
    assert as_admin(f"PATCH {route}", {"identify": True})["trust"]["issuer"] == "http://testserver"
    settings.TASKBAY_PUBLIC_URL = "https://bay.example.com"
    assert as_admin(f"GET {route}")["trust"]["issuer"] == "https://bay.example.com"
    assert len(audited("agent.identify_changed")) == 1


def test_an_agent_that_is_never_called_cannot_have_it(as_admin, agent):
    as_admin.refused("POST /agents", {"name": "Program", "identify": True})
    as_admin.refused(f"PATCH /agents/{agent.pk}", {"identify": True, "name": "New"}, 409)
    assert Agent.objects.get().name == agent.name


def test_the_subject_outlasts_a_rename_and_is_not_passed_on_with_an_id(operator):
    subject = identity.subject_of(operator)
    User.objects.update(username="renamed")
    assert identity.subject_of(User.objects.get()) == subject
    assert identity.subject_of(User(pk=operator.pk, username="operator")) != subject


@pytest.mark.one_profile
@pytest.mark.parametrize("name", ["x-taskbay-IDENTITY", "X_Taskbay_Identity"])
def test_no_credential_can_take_its_header(relay, as_admin, remote, name):
    remote.card["securitySchemes"] = {"key": {"type": "apiKey", "in": "header", "name": name}}
    agent = relay.connect(remote)
    route, key = f"PUT /agents/{agent.pk}/credentials", {"scheme": "apiKey", "secret": "mine"}
    assert "Taskbay's own" in as_admin.refused(route, key | {"header": name})
    as_admin(route, key, 204)
    for stored in "", name:
        Agent.objects.update(auth_header=stored)
        relay.send(agent)
        assert name not in remote.calls[-1].headers


@pytest.mark.one_profile
def test_the_token_endpoint_is_not_told(relay, as_admin, remote, scripted_agent):
    issuer = scripted_agent(lambda call: call.reply({"access_token": "granted"}))
    agent = relay.connect(remote, identify=True)
    client = {"scheme": "oauth2", "secret": "s", "clientId": "c", "tokenUrl": issuer.url}
    as_admin(f"PUT /agents/{agent.pk}/credentials", client, 204)
    relay.send(agent)
    assert last_claims(remote)["preferred_username"] == "admin"
    assert [IDENTITY_HEADER in call.headers for call in issuer.calls] == [False]


@pytest.fixture
def asked(relay, remote):
    """An approval, whose agent refuses whatever comes next."""
    message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [request()]}
    status = {"state": "TASK_STATE_INPUT_REQUIRED", "message": message}
    remote.card["capabilities"]["extensions"] = [{"uri": APPROVAL}]
    remote.script = lambda call: call.result({"task": task(status=status)})
    relay.send(relay.connect(remote, identify=True))
    remote.script = lambda call: call.error(-32602, "Not now")
    return Approval.objects.get()


def test_an_outcome_names_who_decided_whoever_sends_it_again(
    relay, remote, asked, admin, make_user
):
    decide(make_user("decider", "admin"), asked, Verdict(outcome=Outcome.APPROVE, revision=1))
    relay.try_again(Approval.objects.get().command)
    assert last_claims(remote)["preferred_username"] == "decider"
    redeliver(admin, asked)
    relay.try_again(Approval.objects.get().command)
    assert (len(remote.calls), last_claims(remote)["preferred_username"]) == (3, "decider")


def test_an_expiry_names_nobody(relay, remote, asked):
    Approval.objects.update(expires_at=timezone.now())
    expire(asked)
    relay.try_again(Approval.objects.get().command)
    claims = last_claims(remote)
    assert (claims["sub"], claims["teams"], "preferred_username" in claims) == (
        "taskbay",
        [],
        False,
    )


def statement():
    return identity.signer(Agent(origin="https://agent.test"), None)()


def test_the_keys_are_public_and_there_before_the_first_statement(db, client):
    answer = client.get("/.well-known/jwks.json")
    assert set(answer["Cache-Control"].split(", ")) == {"public", "max-age=60"}
    assert not any("d" in key for key in answer.json()["keys"])
    assert read(statement(), "https://agent.test", jwt.PyJWKSet.from_dict(answer.json()))


def test_of_two_that_make_the_first_keys_both_use_the_same(db, monkeypatch):
    def overtaken(*keys, **options):
        monkeypatch.undo()
        rivals.extend(identity.published_keys())
        IdentityKey.objects.bulk_create(*keys, **options)

    rivals = []
    monkeypatch.setattr(IdentityKey.objects, "bulk_create", overtaken)
    assert identity.published_keys() == rivals


def test_a_rotation_fails_neither_a_cached_set_nor_a_statement_in_flight(as_admin):
    cached, before = published(), statement()
    listed = as_admin("POST /identity-keys/rotate", {})["items"]
    assert [key["use"] for key in listed] == ["signing", "next", "retiring"]
    assert jwt.get_unverified_header(before)["kid"] == listed[2]["kid"]
    assert read(statement(), "https://agent.test", cached)
    assert read(before, "https://agent.test")
    IdentityKey.objects.filter(use=None).update(retires_at=timezone.now() - timedelta(seconds=1))
    assert len(published().keys) == 2
    assert [actor for actor, _ in audited("identity_keys.rotated")] == ["admin"]


def test_a_second_click_rotates_nothing_but_a_stale_page_can_withdraw(admin_client):
    agent = served()
    Agent.objects.update(identify=True)
    page = admin_client.get(f"/agents/{agent.pk}/trust")
    fields, cached = fields_of(page, "#rotate-keys form"), published()
    url = reverse("rotate_identity_keys", args=[agent.pk])
    for _ in range(2):
        admin_client.post(url, fields)
    assert read(statement(), "https://agent.test", cached)
    admin_client.post(url, fields | {"withdraw": "on"})
    assert len(audited("identity_keys.withdrawn")) == 1


def test_a_withdrawal_unpublishes_every_key_at_once(transactional_db):
    identity.rotate_keys()
    before = {key.key_id for key in published().keys}
    call_command("identity", "withdraw", stdout=(said := StringIO()))
    assert before.isdisjoint(key.key_id for key in published().keys)
    assert f"{jwt.get_unverified_header(statement())['kid']} signing" in said.getvalue()


def test_the_keys_survive_a_new_secret_key(db, settings):
    keys = published()
    assert "PRIVATE" not in str(list(IdentityKey.objects.values()))
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new" * 20, [settings.SECRET_KEY]
    reencrypt()
    settings.SECRET_KEY_FALLBACKS = []
    assert read(statement(), "https://agent.test", keys)
