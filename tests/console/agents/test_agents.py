import shlex
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client

from taskbay.accounts.models import Team
from taskbay.accounts.tokens import hash_secret
from taskbay.agents import registry
from taskbay.agents.access import give_grant, may_operate
from taskbay.agents.credentials import credentials_of
from taskbay.agents.models import Agent
from taskbay.protocol.extensions import APPROVAL, FORM, SKILL_ROUTING
from tests.console.pages import last_record, main_of
from tests.support.scripted import CARD_PATH

SKILLS = [
    {"id": "refunds", "name": "Refunds", "examples": ["Refund #7 & more"]},
    {"id": "payroll", "name": "Payroll", "examples": ["Pay everyone"]},
]


def interface(url, binding="JSONRPC"):
    return {"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}


def connect(client, served, **fields):
    reviewed = {"url": served.url, "reviewed_url": served.url + CARD_PATH, "connect": ""}
    return main_of(client.post("/agents/connect", reviewed | fields))


@pytest.fixture
def routed(db, scripted_agent):
    served = scripted_agent(skills=SKILLS, capabilities={"extensions": [{"uri": SKILL_ROUTING}]})
    registry.inspect(agent := Agent(), served.url)
    registry.connect(agent)
    agent.served = served
    return agent


def test_reading_a_card_shows_it_and_saves_nothing(admin_client, scripted_agent):
    required = {"extensions": [{"uri": "urn:example:odd", "required": True}]}
    served = scripted_agent(skills=SKILLS, capabilities=required, defaultInputModes=["text/csv"])
    fields = {"url": served.url, "scheme": "bearer", "secret": "hush-hush"}
    page = main_of(admin_client.post("/agents/connect", fields))
    for shown in ("Refunds", "text/csv", "JSONRPC 1.0", "requires the extension urn:example:odd"):
        assert shown in page.text
    assert "hush-hush" not in str(page)
    assert not Agent.objects.exists()


def test_connecting_shows_the_token_once(admin_client, scripted_agent):
    token = connect(admin_client, scripted_agent()).select_one("#webhook-token").text
    agent = Agent.objects.get()
    assert agent.webhook_token_digest == hash_secret(token)
    assert last_record() == ("admin", "agent.connected", "Scripted")
    for tab in ("", "/settings"):
        assert token not in str(main_of(admin_client.get(f"/agents/{agent.pk}{tab}")))


def test_a_card_that_was_not_shown_is_not_connected(admin_client, scripted_agent):
    page = connect(admin_client, scripted_agent(), url=scripted_agent().url)
    assert "not the card that you were shown" in page.text
    assert not Agent.objects.exists()


@pytest.mark.parametrize("trusted", [False, True])
def test_another_origin_is_used_only_on_the_admins_word(admin_client, scripted_agent, trusted):
    named = scripted_agent().url
    served = scripted_agent(supportedInterfaces=[interface(named)])
    connect(admin_client, served, trusted_origin=named if trusted else "")
    assert Agent.objects.get().origin == (named if trusted else served.url)


def test_trust_does_not_pass_to_an_origin_that_the_card_names_later(admin_client, scripted_agent):
    served = scripted_agent(supportedInterfaces=[interface(scripted_agent().url)])
    page = connect(admin_client, served, trusted_origin=scripted_agent().url)
    assert not page.select_one("[name=trusted_origin]").has_attr("checked")
    assert not Agent.objects.exists()


def test_the_admin_may_choose_the_interface(admin_client, scripted_agent):
    served = scripted_agent()
    served.card["supportedInterfaces"].append(interface(f"{served.url}/rest", "HTTP+JSON"))
    connect(admin_client, served, dialect="HTTP+JSON 1.0")
    assert Agent.objects.get().interface.url == f"{served.url}/rest"


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({}, "Could not connect"),
        ({"url": "not a url://"}, "Give an http or https URL"),
        ({"scheme": "bearer"}, "Enter the token, key or client secret"),
        ({"scheme": "bearer", "secret": "clé"}, "ASCII"),
    ],
)
def test_a_failure_says_why_and_keeps_the_url(admin_client, scripted_agent, fields, error):
    (served := scripted_agent()).stop()
    page = connect(admin_client, served, **fields)
    assert error in page.text
    assert page.select_one("[name=url]")["value"] == fields.get("url", served.url)


def test_a_card_is_text_on_every_page(admin_client, scripted_agent):
    text = "<i>x</i>\0\ud83d"
    served = scripted_agent(
        name=text,
        description=text,
        version=text,
        defaultInputModes=[text],
        capabilities={"extensions": [{"uri": text, "required": True}, {"uri": SKILL_ROUTING}]},
        skills=[{"id": text, "description": text, "tags": [text], "examples": [text]}],
    )
    pages = [main_of(admin_client.post("/agents/connect", {"url": served.url}))]
    pages.append(connect(admin_client, served))
    own = Agent.objects.get().get_absolute_url()
    paths = ["/agents", own, f"{own}/access", f"{own}/settings", "/tasks"]
    for page in pages + [main_of(admin_client.get(path)) for path in paths]:
        assert not page.select("i")
        assert "<i>x</i>\ufffd\ufffd" in page.text


@pytest.mark.django_db(transaction=True)
def test_a_webhook_agents_curl_line_lands_in_the_inbox(admin_client):
    fields = {"name": "Nightly", "extensions": [APPROVAL, FORM]}
    page = main_of(admin_client.post("/agents/register", fields))
    agent = Agent.objects.get()
    assert agent.declared_extensions == [APPROVAL, FORM]
    exported = shlex.split(page.select_one("#webhook-environment").text)[1::2]
    assert exported == [
        f"TASKBAY_WEBHOOK_URL=http://testserver/api/webhooks/a2a/{agent.pk}",
        f"TASKBAY_WEBHOOK_TOKEN={page.select_one('#webhook-token').text}",
    ]
    assert "Desk()" in page.select_one("#webhook-python").text
    folded = [each["id"] for each in page.select("details:not([open]) pre")]
    assert folded == ["webhook-example", "mcp-snippet"]
    line = page.select_one("#webhook-example").text.replace("\\\n", "")
    _, url, _, bearer, _, _, _, body = shlex.split(line)
    Client().post(url, body, "application/json", headers=dict([bearer.split(": ")]))
    assert "Can you see this?" in main_of(admin_client.get("/inbox")).text


def test_only_skills_that_one_may_operate_start_a_conversation(client, operator, routed):
    client.force_login(operator)
    assert client.get(routed.get_absolute_url()).status_code == 404
    give_grant(routed, operator, "read")
    page = main_of(client.get(routed.get_absolute_url()))
    assert not page.select("a.example, a.button")
    give_grant(routed, operator, "operate", "refunds")
    [link] = main_of(client.get(routed.get_absolute_url())).select("a.example")
    query = parse_qs(urlsplit(link["href"]).query)
    assert query == {"skill": ["refunds"], "text": ["Refund #7 & more"]}


def test_managing_agents_is_for_admins(client, operator, agent):
    grant = give_grant(agent, operator, "operate")
    client.force_login(operator)
    own = [f"/agents/{agent.pk}/{each}" for each in ("refresh", "settings", "token", "access")]
    for path in ["/agents/connect", "/agents/register", f"/grants/{grant.pk}/revoke", *own]:
        assert client.post(path).status_code == 403


def test_a_failed_refresh_shows_as_the_agents_health(admin_client, routed):
    routed.served.stop()
    page = main_of(admin_client.post(f"/agents/{routed.pk}/refresh", follow=True))
    assert "Failing" in page.text
    assert "The card could not be read. Could not connect" in page.text


def test_credentials_are_replaced_and_never_shown(admin_client, routed):
    fields = {"scheme": "apiKey", "secret": "hush-hush", "header": "X-Key"}
    page = main_of(admin_client.post(f"/agents/{routed.pk}/settings", fields, follow=True))
    assert "hush-hush" not in str(page)
    assert credentials_of(Agent.objects.get()).headers == {"X-Key": "hush-hush"}
    assert last_record() == ("admin", "agent.credentials_changed", "Scripted")


def test_a_new_token_replaces_the_old(admin_client, agent):
    token = main_of(admin_client.post(f"/agents/{agent.pk}/token")).select_one("#webhook-token")
    assert token.text != agent.webhook_token
    assert Agent.objects.get().webhook_token_digest == hash_secret(token.text)


def test_a_grant_is_given_and_revoked(admin_client, operator, routed):
    team = operator.teams.create(name="Support")
    fields = {"holder": f"team:{team.pk}", "level": "operate", "skill": "refunds"}
    page = main_of(admin_client.post(f"/agents/{routed.pk}/access", fields, follow=True))
    assert may_operate(operator, routed, "refunds")
    admin_client.post(page.select_one(".row form")["action"])
    assert not Team.objects.get().grants.exists()
    assert last_record()[:2] == ("admin", "grant.revoked")


def test_the_discovery_button_turns_it_on_and_off_and_a_second_press_changes_nothing(
    admin_client, routed
):
    for expected in (True, False):
        page = main_of(admin_client.get(f"/agents/{routed.pk}/settings"))
        form = page.select_one("form[aria-labelledby=discovery]")
        for _ in range(2):
            admin_client.post(form["action"], {form.button["name"]: form.button["value"]})
            assert Agent.objects.get().discovers is expected
