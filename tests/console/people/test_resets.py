import re

import pytest
from celery import current_app
from django.contrib.auth import get_user
from django.test import Client

from taskbay.accounts import users
from taskbay.accounts.models import User
from taskbay.notifications import account_mail, jobs
from tests.console.pages import last_record, main_of, words
from tests.support.server import PASSWORD

NEW = {"new_password1": "another long password", "new_password2": "another long password"}


@pytest.fixture
def olga(make_user):
    user = make_user("olga")
    users.change_profile(user, email="olga@example.com", gave_password=True)
    return user


@pytest.fixture
def forget(client, monkeypatch):
    """Ask for a link, and run the job at once."""
    monkeypatch.setattr(
        account_mail, "hurry", lambda job, *arguments: current_app.tasks[job](*arguments)
    )
    return lambda account, **more: client.post("/password/forgot", {"account": account}, **more)


def link_from(admin_client, user, **data):
    page = main_of(admin_client.post(f"/people/{user.pk}/reset-link", data))
    return page.select_one("#reset-link").text


def test_an_emailed_link_sets_the_password_once(client, olga, mail, forget):
    (elsewhere := Client()).force_login(olga)
    for _ in range(5):
        client.post("/login", {"username": "OLGA", "password": "wrong"})
    forget("Olga@Example.com", headers={"Host": "localhost"})
    link = re.search(r"http://taskbay.example.com/\S+", mail[0].get_body().get_content())[0]

    assert Client().get(link).url == client.get(link).url == "/password/reset"
    assert "too short" in words(main_of(client.post("/password/reset", dict.fromkeys(NEW, "a"))))
    assert client.post("/password/reset", NEW).url == "/login?reset"
    assert last_record() == ("olga", "user.password_reset", "olga")
    assert not get_user(client).is_authenticated
    assert not get_user(elsewhere).is_authenticated
    assert client.get(link).status_code == 410
    client.post("/login", {"username": "olga", "password": NEW["new_password1"]})
    assert get_user(client) == olga


def test_the_request_looks_for_no_account(client, olga, mail, django_assert_num_queries):
    with django_assert_num_queries(0):
        answers = [client.post("/password/forgot", {"account": each}) for each in ("olga", "no")]
    assert {(each.status_code, each.url) for each in answers} == {(302, "/password/forgot?asked")}


@pytest.mark.parametrize("state", [{"is_active": False}, {"password": "!"}, {"email": ""}])
def test_some_accounts_get_no_email(olga, mail, forget, state):
    User.objects.update(**state)
    assert (forget("olga").status_code, mail) == (302, [])


def test_requests_are_limited_by_account_and_by_address(olga, mail, forget):
    assert [forget("olga").status_code for _ in range(6)] == [302] * 5 + [429]
    assert (forget("olga", REMOTE_ADDR="10.0.0.2").status_code, len(mail)) == (302, 3)


@pytest.mark.parametrize("unset", ["TASKBAY_MAIL_URL", "TASKBAY_PUBLIC_URL"])
def test_without_mail_or_a_public_url_the_page_sends_people_to_an_admin(
    olga, mail, forget, settings, unset
):
    setattr(settings, unset, "")
    assert "Ask an admin" in words(main_of(forget("olga")))
    assert mail == []


def test_an_admins_link_is_audited_and_shown_once(admin_client, client, olga, admin):
    link = link_from(admin_client, olga, key="k")
    assert last_record() == ("admin", "user.reset_link_made", "olga")
    assert admin_client.post(f"/people/{olga.pk}/reset-link", {"key": "k"}).status_code == 302
    assert client.get(link).status_code == 302
    users.change_user(olga, by=admin, is_active=False)
    assert client.post("/password/reset", NEW).status_code == 410
    assert admin_client.post(f"/api/users/{olga.pk}/reset-link").status_code == 409
    users.change_user(olga, by=admin, is_active=True)
    assert client.get(link).status_code == 410


def test_an_admin_is_told_that_a_link_gives_a_first_password(admin_client, olga):
    User.objects.filter(pk=olga.pk).update(password="!")
    assert "gives them one" in words(main_of(admin_client.get(f"/people/{olga.pk}")))
    assert admin_client.post(f"/api/users/{olga.pk}/reset-link").json()["hasPassword"] is False


def test_an_older_tab_does_not_set_anothers_password(admin_client, client, olga, viewer):
    for each in olga, viewer:
        client.get(link_from(admin_client, each))
    assert "for viewer" in words(
        main_of(client.post("/password/reset", NEW | {"username": "olga"}))
    )
    assert User.objects.get(pk=viewer.pk).check_password(PASSWORD)


@pytest.mark.parametrize("token", ["", "1", "1.-", "zzzzzzzzzzzzz.1-a", "%00.%00", "1.1-%C3%A9"])
def test_a_broken_link_is_a_dead_one(client, olga, token):
    for path in "/password/reset", "/join":
        assert client.get(f"{path}?token={token}").status_code == 410


def test_changing_ones_email_in_the_console_needs_the_password(client, olga):
    client.force_login(olga)
    change = {"email": "new@example.com"}
    assert "Give your password" in words(main_of(client.post("/settings/profile", change)))
    wrong = client.post("/settings/profile", change | {"current_password": "wrong"})
    assert "not your password" in words(main_of(wrong))
    assert client.post("/settings/profile", {"name": "Olga K", "email": olga.email}).url
    client.post("/settings/profile", change | {"current_password": PASSWORD})
    assert User.objects.get().email == "new@example.com"


def test_an_address_set_through_the_api_without_the_password_recovers_nothing(client, olga, mail):
    client.force_login(olga)
    for body, sent in ({}, 0), ({"currentPassword": PASSWORD}, 1):
        changed = client.patch("/api/me", {"email": "new@example.com"} | body, "application/json")
        jobs.send_resets("olga")
        assert (changed.json()["email"], len(mail)) == ("new@example.com", sent)
