from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from taskbay.accounts import sessions
from taskbay.accounts.models import SignIn, User
from taskbay.accounts.tokens import issue_token, user_for_token
from taskbay.audit.models import Record
from tests.api.wire import Caller
from tests.support.server import PASSWORD

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"


def browser_of(user, **headers):
    client = Client(headers=headers)
    client.post("/login", {"username": user.username, "password": PASSWORD})
    return client


def are_in(*clients):
    return [client.get("/api/me").status_code == 200 for client in clients]


def listed(client):
    return client.get("/api/me/sessions").json()["items"]


def upgrade():
    SignIn.objects.all().delete()
    import_module("taskbay.accounts.migrations.0006_sign_ins").adopt_sessions(apps, None)


def test_a_person_sees_their_sessions_and_ends_one_or_the_others(operator, admin):
    here, second, third = (browser_of(operator, user_agent=it) for it in ("a", FIREFOX, "curl/8"))
    anothers = browser_of(admin)
    items = {each["browser"]: each for each in listed(here)}
    assert {name: it["current"] for name, it in items.items()} == {
        "a": True,
        "Firefox on Windows": False,
        "curl": False,
    }
    assert items["curl"]["address"] == "127.0.0.1"
    assert "Firefox on Windows" in here.get("/settings/security").text

    end = f"/settings/security/sessions/{items['Firefox on Windows']['id']}/end"
    anothers.post(end)
    assert are_in(second) == [True]
    here.post(end)
    assert are_in(here, second, third) == [True, False, True]
    assert "already ended" in here.post(end, follow=True).text
    here.post("/settings/security/sessions/end-others")
    assert are_in(here, third, anothers) == [True, False, True]
    assert Record.objects.filter(action="user.sessions_ended", actor="operator").count() == 2


def test_the_api_spares_the_session_that_asks_and_a_token_has_none(operator):
    here, other = browser_of(operator), browser_of(operator)
    here.delete("/api/me/sessions")
    assert are_in(here, other) == [True, False]
    Caller(operator)("DELETE /me/sessions", status=204)
    assert are_in(here) == [False]


def test_being_seen_is_written_once_in_five_minutes(operator):
    client = browser_of(operator)
    SignIn.objects.update(seen_at=(earlier := timezone.now() - timedelta(minutes=6)))
    are_in(client)
    assert SignIn.objects.get().seen_at > earlier
    with CaptureQueriesContext(connection) as queries:
        are_in(client)
    assert [each["sql"].split()[0] for each in queries if "signin" in each["sql"]] == ["SELECT"]


def test_a_new_password_keeps_this_session_under_a_new_key_and_unlists_the_others(operator):
    here, other = browser_of(operator), browser_of(operator)
    (before,), key = [it for it in listed(here) if it["current"]], here.session.session_key
    new = dict.fromkeys(["new_password1", "new_password2"], "another good one")
    here.post("/settings/password", {"old_password": PASSWORD} | new)
    assert listed(here) == [before]
    assert (sessions.has_new_key(before["id"], key), sessions.admitted(key)) == (True, None)
    assert are_in(other) == [False]

    late = Client(headers={"Cookie": f"sessionid={key}"}).get("/api/me")
    assert (late.status_code, "sessionid" in late.cookies) == (401, False)


def test_a_socket_that_comes_back_after_a_new_secret_key_ends_no_session(operator, settings):
    client = browser_of(operator)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new", [settings.SECRET_KEY]
    assert sessions.admitted(client.cookies["sessionid"].value).user == operator
    assert are_in(client, client) == [True, True]


@pytest.mark.parametrize("way", ["api", "django admin", "save", "bulk update"])
def test_reactivation_revives_no_session_and_no_token(operator, admin, admin_client, way):
    client, token = browser_of(operator), issue_token(operator)
    if way == "api":
        Caller(admin)(f"PATCH /users/{operator.pk}", {"active": False})
    elif way == "django admin":
        form = {"username": "operator", "role": "operator"}
        admin_client.post(f"/admin/accounts/user/{operator.pk}/change/", form)
    elif way == "save":
        operator.is_active = False
        operator.save()
    else:
        User.objects.filter(pk=operator.pk).update(is_active=False)
    assert not User.objects.get(pk=operator.pk).is_active
    assert operator.tokens.exists() == (way == "bulk update")

    Caller(admin)(f"PATCH /users/{operator.pk}", {"active": True})
    assert (are_in(client), user_for_token(token)) == ([False], None)
    assert are_in(browser_of(operator)) == [True]


def test_an_upgrade_keeps_the_sessions_of_the_active_and_nothing_of_the_others(operator, viewer):
    kept, lost, token = browser_of(operator), browser_of(viewer), issue_token(viewer)
    User.objects.filter(pk=viewer.pk).update(is_active=False)
    upgrade()
    User.objects.update(is_active=True)
    assert (are_in(kept, lost), user_for_token(token)) == ([True, False], None)

    here = browser_of(operator)
    assert "Signed in earlier" in here.get("/settings/security").text
    here.post("/settings/security/sessions/end-others")
    assert are_in(here, kept) == [True, False]
