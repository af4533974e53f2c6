from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.exceptions import ValidationError
from django.db import OperationalError, connection
from django.db.models import F
from django.template.loader import render_to_string
from django.test import Client

from taskbay.accounts.models import User
from taskbay.accounts.users import add_user, setup_token
from taskbay.audit.models import Record
from tests.console.pages import last_record, main_of
from tests.support.server import PASSWORD

pytestmark = pytest.mark.django_db


def sign_in(client, username="operator", password=PASSWORD, **fields):
    return client.post("/login", {"username": username, "password": password, **fields})


def test_signing_in_and_out_is_recorded(client, operator):
    assert sign_in(client, "OPERATOR").url == "/inbox"
    assert last_record() == ("operator", "user.signed_in", "operator")
    assert client.get("/", follow=True).request["PATH_INFO"] == "/inbox"
    assert client.get("/logout", follow=True).request["PATH_INFO"] == "/inbox"
    assert client.post("/logout").url == "/login"
    assert last_record() == ("operator", "user.signed_out", "operator")
    assert client.get("/inbox").url == "/login?next=/inbox"


@pytest.mark.parametrize(("asked", "given"), [("/tasks", "/tasks"), ("//example.com", "/inbox")])
def test_sign_in_returns_only_to_our_own_pages(client, operator, asked, given):
    assert sign_in(client, next=asked).url == given


def test_a_wrong_password_keeps_the_name_and_is_not_echoed(client, operator):
    page = main_of(sign_in(client, password="not the password"))
    assert "do not match" in page.select_one("[role=alert]").text
    assert page.select_one("[name=username]")["value"] == "operator"
    assert "not the password" not in str(page)
    assert last_record() == ("", "user.sign_in_failed", "operator")


def test_a_nul_in_the_form_is_an_ordinary_failure(client, operator):
    assert main_of(sign_in(client, "oper\0ator")).select(".field-error")
    assert main_of(sign_in(client, password="wrong", next="\0")).select("[role=alert]")


def test_five_failures_in_any_case_lock_that_name_alone(client, operator, viewer):
    for name in ("operator", "Operator", "OPERATOR", "oPerator", "opErator"):
        sign_in(client, name, "wrong")
    locked = sign_in(client)
    assert (locked.status_code, b"Too many attempts" in locked.content) == (429, True)
    assert sign_in(client, "viewer").status_code == 302


def test_trying_meanwhile_does_not_prolong_the_pause(client, operator):
    def after(minutes):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))
        return sign_in(client).status_code

    for _ in range(5):
        sign_in(client, password="wrong")
    assert (after(minutes=14), after(minutes=2)) == (429, 302)


@pytest.mark.parametrize(("name", "typed"), [("Émile", "éMILE"), ("Straße", "STRASSE")])
def test_case_does_not_count_in_any_script(client, operator, name, typed):
    operator.username = name
    operator.save(update_fields=["username"])
    assert sign_in(client, typed).status_code == 302
    with pytest.raises(ValidationError, match="taken"):
        add_user(typed, "viewer", PASSWORD)


def test_the_admin_site_has_no_sign_in_of_its_own(client, admin, operator):
    assert client.get("/admin/", follow=True).redirect_chain[-1][0] == "/login?next=/admin/"
    client.post("/admin/login/", {"username": "admin", "password": PASSWORD})
    assert "_auth_user_id" not in client.session
    client.force_login(operator)
    assert client.get("/admin/", follow=True).status_code == 403


def test_htmx_is_told_of_an_ended_session_instead_of_being_redirected(client):
    response = client.get("/tasks", headers={"HX-Request": "true"})
    assert (response.status_code, b"signed out" in response.content) == (403, True)


def set_up(client, token, password=PASSWORD):
    fields = {"username": "first", "password1": password, "password2": password}
    return client.post(f"/setup?token={token}", fields)


def test_the_setup_link_creates_one_admin_and_signs_them_in(client):
    token = setup_token()
    assert set_up(client, token).url == "/agents"
    assert User.objects.get().is_admin
    assert "Connect your first agent" in main_of(client.get("/agents")).text
    assert Client().get(f"/setup?token={token}").status_code == 403


def test_setup_needs_the_token_and_a_sound_password(client):
    assert set_up(client, "guess").status_code == 403
    assert "too common" in main_of(set_up(client, setup_token(), "password")).text
    assert not User.objects.exists()
    assert not Record.objects.exists()


def test_health_follows_the_database(client):
    def unreachable(*_):
        raise OperationalError

    assert client.get("/healthz").status_code == 200
    with connection.execute_wrapper(unreachable):
        assert client.get("/healthz").status_code == 503


def test_errors_have_pages_of_their_own(client):
    assert b"There is nothing here" in client.get("/nowhere").content
    assert b"form has expired" in Client(enforce_csrf_checks=True).post("/login").content
    assert "Something went wrong" in render_to_string("500.html")
