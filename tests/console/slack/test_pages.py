import json
from html import unescape

import pytest

from taskbay.agents.encryption import reencrypt
from taskbay.audit.models import Record
from taskbay.operations.doctor.slack import check_slack
from taskbay.slack import accounts
from taskbay.slack.models import Account, Installation, Message, Route
from tests.approvals.requests import ask
from tests.slack.presses import APP_TOKEN, BOT_TOKEN, CHANNEL, slack_id

TOKENS = {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN}


def test_the_tokens_are_checked_and_never_shown_or_stored_as_they_are(admin_client, slack):
    assert '"socket_mode_enabled": true' in unescape(admin_client.get("/settings/slack").text)
    page = admin_client.post("/settings/slack/install", TOKENS, follow=True).text
    assert "The app in Acme" in page
    assert "Not connected" in page
    stored = [*Installation.objects.values(), *Record.objects.values()]
    assert "for-tests" not in page + json.dumps(stored, default=str)
    assert Record.objects.get(action="slack.installed").actor == "admin"
    assert reencrypt() == 2


@pytest.mark.parametrize(
    ("tokens", "error"),
    [
        ({"bot_token": APP_TOKEN}, "begins with xoxb-"),
        ({"bot_token": "xoxb-é\nx"}, "begins with xoxb-"),
        ({"bot_token": "xoxb-wrong"}, "The bot token could not be used"),
        ({"app_token": "xapp-wrong"}, "The app-level token could not be used"),
    ],
)
def test_a_wrong_token_is_named(admin_client, slack, tokens, error):
    assert error in admin_client.post("/settings/slack/install", TOKENS | tokens).text
    assert not Installation.objects.exists()


def test_new_tokens_keep_the_links_and_must_be_for_the_same_workspace(admin_client, slack, app):
    assert admin_client.post("/settings/slack/install", TOKENS).status_code == 302
    assert Account.objects.count() == 2
    slack.team = "T0THER"
    assert "Remove its app first" in admin_client.post("/settings/slack/install", TOKENS).text


def test_removing_the_app_forgets_all_of_it(admin_client, agent, app):
    ask(agent)
    for _ in range(2):
        assert admin_client.post("/settings/slack/remove").status_code == 302
    assert not any(model.objects.exists() for model in (Installation, Route, Account, Message))


def test_a_new_channel_is_tried_and_has_no_content_unless_asked(admin_client, agent, app, slack):
    path, link = (
        f"/agents/{agent.pk}/slack",
        {"channel": "https://acme.slack.com/archives/C0NEWONE"},
    )
    assert "not in that channel" in admin_client.post(path, link, follow=True).text
    assert "not in that channel" in admin_client.get("/settings/slack").text
    slack.channels.add("C0NEWONE")
    assert "not in that channel" not in admin_client.post(path, link, follow=True).text
    assert slack.last["channel"] == "C0NEWONE"
    assert not Route.objects.get().shows_content


def test_a_channels_name_is_explained_and_kept(admin_client, agent, app):
    page = admin_client.post(f"/agents/{agent.pk}/slack", {"channel": "#approvals"}).text
    assert "not its name" in page
    assert 'value="#approvals"' in page
    assert Route.objects.get().channel == CHANNEL


def test_without_an_app_an_operator_sees_nothing_of_slack(client, operator):
    client.force_login(operator)
    assert "/settings/slack" not in client.get("/settings").text


def test_a_person_unlinks_and_gets_a_new_code(client, operator, app):
    client.force_login(operator)
    assert "Linked accounts" not in client.get("/settings/slack").text
    client.post("/settings/slack/unlink")
    assert accounts.user_of(slack_id(operator)) is None
    code = client.post("/settings/slack/link").context["command"].split()[-1]
    assert accounts.link(app, code, "U0NEW", "new").user == operator


def test_an_admin_unlinks_someone_else(admin_client, operator, app):
    admin_client.post(f"/settings/slack/unlink/{operator.pk}")
    assert accounts.user_of(slack_id(operator)) is None
    assert Record.objects.get(action="slack.unlinked").actor == "admin"


def test_the_doctor_tells_of_tokens_the_socket_and_channels(app, slack):
    Route.objects.update(error="The channel is archived.")
    socket, channel = check_slack()
    assert "no relay is listening" in socket.text
    assert (channel.level, channel.text) == ("PROBLEM", "Deployer: The channel is archived.")
    slack.faults["auth.test"].append("token_revoked")
    (token,) = check_slack()
    assert (token.level, "token_revoked" in token.text) == ("PROBLEM", True)
