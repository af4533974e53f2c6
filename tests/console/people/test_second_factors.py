"""Where invitations, passwords and an admin's acts meet the second factor."""

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session

from taskbay.accounts import factor_requirement, invitations, resets
from taskbay.accounts.models import SignIn, User, WrongCodes
from taskbay.accounts.tokens import issue_token
from taskbay.audit.log import record
from tests.console.accounts.test_second_factor import (
    APP,
    GIVE,
    add_app,
    is_in,
    with_code,
    with_password,
)
from tests.console.pages import fields_of, last_record, main_of, words
from tests.console.people.test_invitations import CHOSEN
from tests.console.people.test_resets import NEW
from tests.support.factors import give_app, require


def heading(response):
    return main_of(response).h1.text


def invitation_from(admin):
    return f"/join?token={invitations.invite(by=admin)[1]}"


def test_an_invitee_must_add_a_required_factor_and_has_no_history_yet(client, admin):
    require("everyone")
    client.get(invitation_from(admin))
    for _ in range(2):
        assert heading(client.post("/join", CHOSEN, follow=True)) == "Add a second factor"
    assert not is_in(client)
    add_app(client, APP)
    assert is_in(client)

    User.objects.get(username="nia").delete()
    assert not User.objects.reserving("nia").exists()
    assert (is_in(client), Authenticator.objects.exists()) == (False, False)


def test_a_session_that_owes_a_factor_signs_out_before_it_joins(admin, operator):
    give_app(operator)
    client = with_password(operator)
    page = client.get(invitation_from(admin), follow=True)
    assert "You are signed in as operator" in words(main_of(page))
    assert client.post("/join").url == "/join"
    assert not SignIn.objects.exists()
    client.post("/join", CHOSEN)
    assert client.get("/api/me").json()["username"] == "nia"


@pytest.mark.parametrize("whose_session", ["operator", "viewer"])
def test_a_reset_link_is_no_way_past_a_factor(admin, operator, viewer, whose_session):
    for each in operator, viewer:
        give_app(each)
    client = with_password(User.objects.get(username=whose_session))
    operator.refresh_from_db()
    client.get(f"/password/reset?token={resets.issue(operator, by=admin)}")
    page = client.post("/password/reset", NEW, follow=True)
    assert "Your password is set" in words(main_of(page))
    arrival = client.post("/login", {"username": "operator", "password": NEW["new_password1"]})
    assert (arrival.url.startswith(GIVE), is_in(client)) == (True, False)


def test_a_password_set_in_django_admin_ends_other_sessions_and_leaves_factors(admin, operator):
    for each in admin, operator:
        give_app(each)
    own, theirs, owing = with_code(admin), with_code(operator), with_password(operator)
    new = dict.fromkeys(["password1", "password2"], "another good one")
    for each in operator, admin:
        assert own.post(f"/admin/accounts/user/{each.pk}/password/", new).status_code == 302
    assert (is_in(own), is_in(theirs)) == (True, False)
    assert heading(owing.get(GIVE, follow=True)) == "Sign in"
    assert Authenticator.objects.filter(type="totp").count() == 2


def test_an_admin_resets_anothers_factors_on_their_page(admin, operator):
    for each in admin, operator:
        give_app(each)
    client, theirs = with_code(admin), with_code(operator)
    assert "No second factor" not in client.get("/people").text
    form = main_of(client.get(f"/people/{operator.pk}")).select_one("details [action$=factors]")
    assert "now has no second factor" in words(main_of(client.post(form["action"], follow=True)))
    assert (last_record()[0], is_in(theirs)) == ("admin", False)
    assert client.get("/people").text.count("No second factor") == 1

    own = client.post(f"/people/{admin.pk}/reset-factors", follow=True)
    assert "Change your own" in words(main_of(own))
    assert not main_of(own).select("[action$=factors]")


def test_a_removed_person_keeps_no_factor_session_or_address(operator):
    give_app(operator)
    with_code(operator), with_code(operator, "wrong")
    User.objects.update(email="o@example.com", unproven_email="o@example.com")
    record(operator, "task.closed")
    User.objects.get().delete()
    assert not any(it.objects.exists() for it in (Authenticator, SignIn, Session, WrongCodes))
    assert "example.com" not in str(User.objects.with_removed().values().get())


def in_the_console(client, user, is_active):
    client.post(f"/people/{user.pk}/active", {"active": str(is_active).lower()})


def by_the_api(client, user, is_active):
    client.patch(f"/api/users/{user.pk}", {"active": is_active}, "application/json")


def in_django_admin(client, user, is_active):
    path = f"/admin/accounts/user/{user.pk}/change/"
    client.post(path, fields_of(client.get(path)) | {"is_active": ["on"] * is_active})


def in_code(_, user, is_active):
    user.is_active = is_active
    user.save()


def in_bulk_at_first(client, user, is_active):
    if is_active:
        return by_the_api(client, user, is_active)
    return User.objects.filter(pk=user.pk).update(is_active=False)


@pytest.mark.parametrize(
    "set_active", [in_the_console, by_the_api, in_django_admin, in_code, in_bulk_at_first]
)
def test_reactivation_revives_nothing(admin_client, make_user, set_active):
    give_app(ada := make_user("ada", "admin"))
    admitted, owing = with_code(ada), with_password(ada)
    ada.refresh_from_db()
    issue_token(ada)
    invitation, link = invitation_from(ada), resets.issue(ada, by=None)
    assert resets.holder(link) == ada
    for is_active in False, True:
        set_active(admin_client, ada, is_active)
        assert User.objects.get(pk=ada.pk).is_active == is_active
        assert (is_in(admitted), resets.holder(link)) == (False, None)
        assert heading(owing.get(GIVE, follow=True)) == "Sign in"
        assert owing.get(invitation).status_code == 410
    assert not ada.tokens.exists()


@pytest.mark.parametrize("deactivate", [in_the_console, by_the_api, in_django_admin])
def test_admins_deactivate_themselves_unless_they_are_the_last(
    admin_client, admin, make_user, deactivate
):
    deactivate(admin_client, admin, False)
    assert is_in(admin_client)
    make_user("second", "admin")
    deactivate(admin_client, admin, False)
    assert heading(admin_client.get("/people", follow=True)) == "Sign in"


def test_a_stale_tab_does_not_lift_the_requirement(admin):
    give_app(admin)
    client, path = with_code(admin), "/settings/security/policy"
    stale = fields_of(client.get(path))
    require("everyone")
    assert "required of everyone" in words(main_of(client.post(path, stale, follow=True)))
    assert "changed after" in client.post(path, stale | {"second_factor": "admins"}).text
    assert factor_requirement.required_of() == "everyone"
