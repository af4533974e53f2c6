from taskbay.slack import accounts
from taskbay.slack.models import Installation
from tests.api.wire import Caller, audited
from tests.slack.presses import APP_TOKEN, BOT_TOKEN, CHANNEL

TOKENS = {"botToken": BOT_TOKEN, "appToken": APP_TOKEN}


def test_the_app_is_installed_only_with_tokens_that_slack_accepts(slack, admin):
    api = Caller(admin)
    assert "botToken" in api.refused("PUT /slack", TOKENS | {"botToken": APP_TOKEN})
    assert "not valid" in api.refused("PUT /slack", TOKENS | {"botToken": "xoxb-other"})
    installed = api("PUT /slack", TOKENS)
    assert (installed["workspace"], BOT_TOKEN in str(installed)) == ("Acme", False)
    api("DELETE /slack", status=204)
    assert api("GET /slack")["workspace"] is None


def test_a_channel_is_greeted_until_it_is_known_to_work(slack, admin, agent):
    api, route = Caller(admin), f"PUT /agents/{agent.pk}/slack"
    api(route, {"channel": CHANNEL}, 409)
    api("PUT /slack", TOKENS)
    assert "not its name" in api.refused(route, {"channel": "#approvals"})
    assert "not in that channel" in api(route, {"channel": "C0MISSING"})["error"]
    for content in False, True:
        link = f"https://acme.slack.com/archives/{CHANNEL}"
        saved = api(route, {"channel": link, "showsContent": content})
        assert saved == {"channel": CHANNEL, "showsContent": content, "error": None}
    assert len(slack.messages) == 1
    assert api(route, {"channel": None})["channel"] is None


def test_an_account_is_linked_by_a_code_and_unlinked_by_its_owner_or_an_admin(app, admin, viewer):
    api, manage = Caller(viewer), Caller(admin)
    for unlinker, route in (api, "/me/slack"), (manage, f"/slack/accounts/{viewer.pk}"):
        code = api("POST /me/slack", status=201)["command"].removeprefix("/taskbay link ")
        accounts.link(Installation.objects.get(), code, "U1", "vi")
        assert api("GET /me/slack")["account"] == manage.items("/slack/accounts")[0]
        unlinker(f"DELETE {route}", status=204)
        assert api("GET /me/slack")["account"] is None
    assert [actor for actor, _ in audited("slack.unlinked")] == ["viewer", "admin"]
