"""What the released program handed out, or was trusted with. Each has two halves, as in `work`."""

import base64

import httpx

from tests.support.api import body_of, text_of
from tests.support.scripted import ScriptedAgent
from tests.support.sockets import signed_in
from tests.support.waiting import PATIENCE, wait_for
from tests.upgrade import agents
from tests.upgrade.agents import CalledAgent, artifact, text, update
from tests.upgrade.answers import ALL, LISTS
from tests.upgrade.site import USERS

KEYS = []


def key(function):
    KEYS.append(function)
    return function


def username_of(client):
    return client.get("/api/me").json().get("username")


@key
def api_tokens(site):
    yield
    assert [username_of(api) for api in site.apis.values()] == list(USERS)


@key
def sessions_and_their_csrf_tokens(site):
    yield
    assert [username_of(session) for session in site.sessions.values()] == list(USERS)
    site.post("/notifications/read", by="vera")


@key
def password(site):
    yield
    with signed_in(site.server, "olga") as session:
        assert username_of(session) == "olga"


@key
def single_sign_on(site):
    def sign_in(name):
        site.provider.claims = {"sub": "employee-7", "preferred_username": name}
        with httpx.Client(base_url=site.server.url, timeout=PATIENCE, trust_env=False) as client:
            client.get("/sso/login", follow_redirects=True)
            return username_of(client)

    assert sign_in("sam") == "sam"
    yield
    assert sign_in("renamed-at-the-provider") == "sam"


@key
def webhook_token(site):
    agent = site.program("Cron")
    yield
    assert site.report(agent, update("completed"))["agentId"] == agent["id"]


@key
def bearer_credential(site):
    remote = CalledAgent()
    agent = site.connect(remote, credentials={"scheme": "bearer", "secret": "open-sesame"})
    yield
    site.api.start(agent, "Hello")
    assert remote.sends[0].headers["Authorization"] == "Bearer open-sesame"


@key
def oauth2_client_secret(site):
    issuer = site.host(ScriptedAgent(lambda call: call.reply({"access_token": "issued"})))
    client = {"scheme": "oauth2", "tokenUrl": issuer.url, "clientId": "id", "secret": "hush"}
    remote = CalledAgent()
    agent = site.connect(remote, credentials=client)
    issuer.calls.clear()
    yield
    site.api.start(agent, "Hello")
    basic = f"Basic {base64.b64encode(b'id:hush').decode()}"
    assert {call.headers["Authorization"] for call in issuer.calls} == {basic}
    assert remote.sends[0].headers["Authorization"] == "Bearer issued"


@key
def channel_url(site):
    agent = site.program("Watchdog")
    hook = site.channel(agent)
    yield
    site.report(agent, update("failed"))
    assert [call.path for call in wait_for(lambda: hook.calls)] == ["/secret-path"]


@key
def page_cursors(site):
    def before_the_oldest(path):
        """That one is finished work, which no other test moves to the first page."""
        return site.api.read(path, limit=len(site.api.read(path + ALL)["items"]) - 1)["next"]

    def ids(path, cursor):
        return [item["id"] for item in site.api.read(path, cursor=cursor)["items"]]

    cursors = {path: before_the_oldest(path) for path in LISTS}
    pages = {path: ids(path, cursor) for path, cursor in cursors.items()}
    assert {len(page) for page in pages.values()} == {1}
    yield
    assert {path: ids(path, cursor) for path, cursor in cursors.items()} == pages


@key
def idempotency_key_of_a_command(site):
    remote = CalledAgent()
    path = f"/api/agents/{site.connect(remote)['id']}/commands"

    def send(words):
        return site.api.post(path, json={"text": words}, headers={"Idempotency-Key": "once"})

    command = site.api.settled(body_of(send("Order a taxi"), 202))
    yield
    assert body_of(send("Order a taxi"), 202)["id"] == command["id"]
    assert send("Order two").status_code == 409
    assert remote.texts == ["Order a taxi"]


@key
def idempotency_key_of_a_report(site):
    agent = site.program("Echo")
    laugh = artifact("Laugh", text("ha"), append=True)
    site.report(agent, laugh)
    site.report(agent, laugh, key="once")
    yield
    assert text_of(*site.report(agent, laugh, key="once")["artifacts"]) == "haha"
    assert text_of(*site.report(agent, laugh, key="new")["artifacts"]) == "hahaha"


@key
def idempotency_key_of_a_decision(site):
    agent = site.program("Gate")
    asked = site.report(agent, update("input_required", agents.approval_request("Open", "Open")))
    decision = site.decide(asked, "approve", key="once")
    site.collect(agent)
    yield
    assert site.decide(asked, "approve", key="once")["id"] == decision["id"]
    assert len(site.collect(agent)) == 1
