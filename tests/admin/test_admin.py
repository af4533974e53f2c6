import pytest
from axes.models import AccessAttempt
from django.contrib.admin import site
from django.test import Client
from django.urls import reverse

from taskbay.accounts.models import ApiToken, Team, User
from taskbay.accounts.tokens import user_for_token
from taskbay.agents import registry
from taskbay.agents.credentials import credentials_of
from taskbay.agents.models import Agent, Grant
from taskbay.audit.models import Record
from taskbay.tasks.models import Command, Event
from tests.console.pages import add_task, last_record, main_of
from tests.support.server import PASSWORD

NEW_PASSWORD = {"password1": "another long one", "password2": "another long one"}


def url(row, view):
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{view}", args=[row.pk])


def test_every_list_opens_and_searches(admin_client):
    models = [model._meta for model in site._registry]
    assert "auth.group" not in [each.label_lower for each in models]
    for each in models:
        path = f"/admin/{each.app_label}/{each.model_name}/"
        for query in ("", "?q=word", "?q=%00", "?id=%00"):
            assert admin_client.get(path + query, follow=True).status_code == 200


def test_history_can_be_read_but_not_changed(admin_client, agent):
    task = add_task(agent, "Task", remote_id="odd\0\ud83d")
    within = {"conversation": task.conversation, "task": task}
    command = Command.objects.create(agent=agent, position=1, **within)
    event = Event.objects.create(number=1, **within)
    assert "odd\ufffd\ufffd" in main_of(admin_client.get(url(task, "change"))).text
    for row in (task, task.conversation, command, event, Record.objects.first()):
        assert admin_client.get(url(row, "change")).status_code == 200
        assert admin_client.post(url(row, "change")).status_code == 403
        assert admin_client.post(url(row, "delete"), {"post": "yes"}).status_code == 403
    assert admin_client.post(url(agent, "delete"), {"post": "yes"}).status_code == 403


def test_a_users_life_is_audited(admin_client):
    fields = {"username": "new", "role": "viewer", "password1": PASSWORD, "password2": PASSWORD}
    admin_client.post("/admin/accounts/user/add/", fields)
    user = User.objects.get(username="new")
    assert last_record() == ("admin", "user.added", "new")

    assert admin_client.get(url(user, "change")).status_code == 200
    admin_client.post(url(user, "change"), {"username": "new", "role": "operator", "is_active": 1})
    changed = {"fields": ["Role"], "role": "operator", "active": True}
    assert Record.objects.latest("pk").detail == changed

    admin_client.post(f"/admin/accounts/user/{user.pk}/password/", NEW_PASSWORD)
    assert User.objects.get(pk=user.pk).check_password(NEW_PASSWORD["password1"])
    assert Record.objects.latest("pk").detail["fields"] == ["password"]

    admin_client.post(url(user, "delete"), {"post": "yes"})
    assert last_record() == ("admin", "user.deleted", "new")


def test_a_change_that_cannot_be_recorded_is_undone(admin_client, viewer, monkeypatch):
    def fail(*_):
        raise OSError

    monkeypatch.setattr(Record, "save", fail)
    for path, fields in {
        f"/admin/accounts/user/{viewer.pk}/password/": NEW_PASSWORD,
        url(viewer, "change"): {"username": "viewer", "role": "admin"},
        url(viewer, "delete"): {"post": "yes"},
    }.items():
        with pytest.raises(OSError):  # noqa: PT011
            admin_client.post(path, fields)
    stored = User.objects.get(pk=viewer.pk)
    assert (stored.role, stored.password) == ("viewer", viewer.password)


def test_an_admins_own_password_goes_through_the_audited_form(admin_client, admin):
    assert admin_client.get("/admin/password_change/").url.endswith(f"/{admin.pk}/password/")


@pytest.mark.parametrize("change", [{"role": "operator", "is_active": "on"}, {"role": "admin"}])
def test_the_last_admin_stays(admin_client, admin, make_user, change):
    fields = {"username": "admin", **change}
    assert "only active admin" in main_of(admin_client.post(url(admin, "change"), fields)).text
    assert admin_client.post(url(admin, "delete"), {"post": "yes"}).status_code == 403
    make_user("second-admin", "admin")
    admin_client.post(url(admin, "change"), fields)
    assert not User.objects.get(pk=admin.pk).is_admin


def test_teams_and_grants_are_audited(admin_client, operator, agent):
    admin_client.post("/admin/accounts/team/add/", {"name": "Support", "members": [operator.pk]})
    assert Record.objects.latest("pk").detail == {"members": ["operator"]}
    grant = {"agent": agent.pk, "team": Team.objects.get().pk, "level": "read"}
    both = admin_client.post("/admin/agents/grant/add/", grant | {"user": operator.pk})
    assert "either a user or a team" in main_of(both).text
    admin_client.post("/admin/agents/grant/add/", grant)
    assert last_record() == ("admin", "grant.given", "Support may read Nightly build")
    assert admin_client.post("/admin/agents/grant/add/", grant).status_code == 200
    admin_client.post(url(Grant.objects.get(), "delete"), {"post": "yes"})
    assert last_record()[1] == "grant.revoked"


def test_a_token_is_shown_once_and_can_be_revoked(admin_client, viewer):
    issued = admin_client.post("/admin/accounts/apitoken/add/", {"user": viewer.pk})
    secret = main_of(issued).select_one("#api-token").text
    assert user_for_token(secret) == viewer
    token = ApiToken.objects.get()
    assert secret not in main_of(admin_client.get(url(token, "change"))).text
    admin_client.post(url(token, "delete"), {"post": "yes"})
    assert user_for_token(secret) is None
    assert last_record() == ("admin", "token.revoked", "Token of viewer")


def test_an_agents_secret_is_write_only(admin_client, scripted_agent):
    registry.inspect(agent := Agent(), scripted_agent().url)
    registry.connect(agent)
    fields = {"card_url": agent.card_url, "origin": agent.origin, "auth_scheme": "bearer"}
    path = url(agent, "change")
    assert "enter the token" in main_of(admin_client.post(path, fields | {"name": "A"})).text
    admin_client.post(path, fields | {"name": "A", "secret": "hush-hush"})
    admin_client.post(path, fields | {"name": "Renamed"})
    stored = Agent.objects.get(name="Renamed")
    assert credentials_of(stored).headers == {"Authorization": "Bearer hush-hush"}
    page = admin_client.get(path).text
    assert "hush-hush" not in page
    assert stored.encrypted_secret not in page


def test_a_webhook_agent_can_be_disabled(admin_client, agent):
    admin_client.post(url(agent, "change"), {"name": agent.name})
    assert not Agent.objects.get().enabled
    assert last_record() == ("admin", "agent.changed", "Nightly build")


def test_an_admin_lifts_a_lockout(admin_client, viewer):
    def sign_in(password):
        return Client().post("/login", {"username": "viewer", "password": password}).status_code

    assert [sign_in("wrong") for _ in range(5)][-1] == 429
    admin_client.post(url(AccessAttempt.objects.get(), "delete"), {"post": "yes"})
    assert last_record()[:2] == ("admin", "lockout.lifted")
    assert sign_in(PASSWORD) == 302
