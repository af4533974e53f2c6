import pytest

from taskbay.agents.access import give_grant
from tests.api.wire import Caller, audited
from tests.inbox.work import ask
from tests.notifications.worker import spread, told

PREFERENCES = "/me/notification-preferences"


@pytest.fixture
def api(operator, agent):
    give_grant(agent, operator, "operate")
    return Caller(operator)


def test_notifications_are_listed_and_marked_as_read(api, agent):
    tasks = [ask(agent, task=name) for name in "abc"]
    spread()
    newest, *others = api.items("/notifications")
    assert (newest["taskId"], newest["about"]) == (str(tasks[2].pk), str(tasks[2]))
    assert newest["headline"] == "Nightly build is waiting for an answer"
    api(f"POST /notifications/{newest['id']}/read", status=204)
    assert api.items("/notifications?unread=true") == others
    api("POST /notifications/read", status=204)
    assert api.items("/notifications?unread=true") == []


def test_preferences_change_one_at_a_time_and_take_effect(api, agent):
    api(f"PATCH {PREFERENCES}", {"digestAt": "00:00", "zone": "Europe/Paris"})
    saved = api(f"PATCH {PREFERENCES}", {"unlisted": ["question"]})
    assert (saved["digestAt"], saved["zone"], saved["unsent"]) == ("00:00", "Europe/Paris", [])
    for refused in {"unsent": ["opening"]}, {"zone": "Europe"}, {"digestAt": "24:00"}:
        api(f"PATCH {PREFERENCES}", refused, 400)
    assert api(f"PATCH {PREFERENCES}", {"digestAt": None}) == saved | {"digestAt": None}
    ask(agent)
    assert told("question") == []


def test_a_channel_is_added_tried_and_removed_and_its_url_never_comes_back(api, admin, agent, hook):
    manage, route = Caller(admin), f"/agents/{agent.pk}/channels"
    body = {"url": f"http://{hook.address}/s3cret"}
    api("POST /me/channels", body, 403)
    added = manage(f"POST {route}", body, 201, key="k")
    manage(f"POST {route}", body, 409, key="k")
    assert manage.items(route) == [added]

    test = f"POST /channels/{added['id']}/test"
    api(test, status=404)
    assert (manage(test)["error"], hook.received[0]["path"]) == (None, "/s3cret")
    hook.status = 500
    failures = [manage(test) for _ in range(5)]
    assert "refused the message" in failures[0]["error"]
    manage(test, status=429)
    assert "s3cret" not in str([added, failures, audited("channel.added")])

    manage(f"DELETE /channels/{added['id']}", status=204)
    assert manage.items(route) == []
