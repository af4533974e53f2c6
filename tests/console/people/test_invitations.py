from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from taskbay.accounts import invitations, users
from taskbay.accounts.models import Invitation, Team, User
from taskbay.audit.models import Record
from taskbay.errors import NotFound
from tests.console.pages import main_of, words
from tests.support.server import PASSWORD

CHOSEN = {"username": "nia", "name": "Nia Obi", "password1": PASSWORD, "password2": PASSWORD}


def invite(client, path="/people/invitations", **fields):
    return main_of(client.post(path, {"role": "operator"} | fields, follow=True))


def link_in(page):
    return page.select_one("#invitation-link").text


def test_an_invitee_joins_once_with_the_role_and_teams(admin_client, client):
    team = Team.objects.create(name="Finance")
    link = link_in(invite(admin_client, email="nia@example.com", teams=[team.pk]))
    scanner = Client()
    assert scanner.get(link).url == client.get(link).url == "/join"
    stored = [Invitation.objects.values(), Record.objects.values()]
    stored += [[each.get_decoded() for each in Session.objects.all()]]
    assert link.partition("=")[2] not in str(list(map(list, stored)))

    for _ in range(2):
        assert client.post("/join", CHOSEN).url == "/inbox"
    nia = get_user(client)
    assert (nia.role, nia.email, list(nia.teams.all())) == ("operator", "nia@example.com", [team])
    assert scanner.post("/join", CHOSEN | {"username": "other"}).status_code == 410


@pytest.mark.parametrize(
    ("chosen", "error"),
    [
        ({"username": "ADMIN"}, "taken"),
        ({"username": "\u0430dmin"}, "too like"),
        ({"username": "a b"}, "valid username"),
        ({"name": "Admin"}, "someone else"),
        ({"password1": "short", "password2": "short"}, "too short"),
        ({"password2": "another password"}, "differ"),
    ],
)
def test_a_bad_choice_is_explained_and_leaves_the_invitation(admin_client, client, chosen, error):
    client.get(link_in(invite(admin_client)))
    assert error in words(main_of(client.post("/join", CHOSEN | chosen)))
    assert client.post("/join", CHOSEN).url == "/inbox"


@pytest.mark.parametrize("end", ["expiry", "revoke", "renew", "role", "is_active"])
def test_a_link_ends(admin_client, admin, client, make_user, end):
    client.get(link := link_in(invite(admin_client)))
    path = f"/people/invitations/{Invitation.objects.get().pk}"
    if end == "expiry":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif end == "revoke":
        admin_client.post(f"{path}/revoke")
        assert "used or revoked" in words(invite(admin_client, f"{path}/renew"))
    elif end == "renew":
        assert Client().get(link_in(invite(admin_client, f"{path}/renew"))).url == "/join"
    else:
        other = make_user("other", "admin")
        for value in ("viewer", "admin") if end == "role" else (False, True):
            users.change_user(admin, by=other, **{end: value})
    assert (client.post("/join", CHOSEN).status_code, client.get(link).status_code) == (410, 410)


def test_a_second_click_or_a_known_address_makes_no_second_invitation(admin_client, admin):
    invite(admin_client, key="k", email="nia@example.com")
    assert "already sent" in words(invite(admin_client, key="k"))
    assert "Renew that one" in words(invite(admin_client, email="NIA@example.com"))
    users.change_profile(admin, email="admin@example.com")
    assert "has an account" in words(invite(admin_client, email="admin@example.com"))
    assert Invitation.objects.count() == 1


def test_a_signed_in_visitor_chooses_to_sign_out_first(admin_client):
    page = admin_client.get(link_in(invite(admin_client)), follow=True)
    assert "signed in as admin" in words(main_of(page))
    assert admin_client.post("/join").url == "/join"
    admin_client.post("/join", CHOSEN)
    assert get_user(admin_client).username == "nia"


def test_the_email_has_the_link_and_a_failure_is_told(admin_client, mail, settings):
    page = invite(admin_client, email="nia@example.com", send="true")
    assert mail[0]["To"] == "nia@example.com"
    assert link_in(page) in mail[0].get_body().get_content()

    settings.TASKBAY_MAIL_URL = ""
    page = invite(admin_client, email="bo@example.com", send="true")
    assert "The email was not sent. No mail server is set up." in words(page)
    assert link_in(page)


def test_the_api_invites_renews_and_revokes(admin_client, client, mail):
    def post(path, **body):
        return admin_client.post(path, body, "application/json", headers={"Idempotency-Key": path})

    made = post("/api/invitations", email="nia@example.com", send=False).json()
    assert (made["role"], made["sent"], mail) == ("viewer", False, [])
    assert post("/api/invitations").status_code == 409
    renewed = post(f"/api/invitations/{made['id']}/renew").json()
    assert (renewed["sent"], len(mail)) == (True, 1)
    assert [client.get(each["url"]).status_code for each in (made, renewed)] == [410, 302]
    assert "url" not in admin_client.get("/api/invitations").json()["items"][0]
    assert admin_client.delete(f"/api/invitations/{made['id']}").status_code == 204
    assert client.get(renewed["url"]).status_code == 410


def test_of_two_who_accept_at_once_one_gets_in(transactional_db, admin):
    invitation, _ = invitations.invite(by=admin)
    start = Barrier(2)

    def accept(username):
        start.wait()
        try:
            return invitations.accept(invitation.digest, username, PASSWORD)
        except NotFound:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(accept, ["nia", "bo"])).count(None) == 1
    assert User.objects.count() == 2
