"""Nobody's acts pass for someone else's."""

import pytest

from taskbay.accounts import users
from taskbay.accounts.identities import Person, admit
from taskbay.accounts.models import User
from taskbay.accounts.names import passes_for
from taskbay.agents.access import give_grant
from taskbay.errors import Invalid
from tests.approvals.requests import say, served
from tests.console.pages import main_of, words

CYRILLIC_A, CYRILLIC_EN = "\u0430", "\u041d"


@pytest.mark.parametrize(
    ("name", "other"),
    [
        (" ADMIN.", "admin"),
        ("ad\u200bmin\u3164", "admin"),
        ("\uff41dmin", "admin"),
        (f"{CYRILLIC_A}dmin", "admin"),
        (f"{CYRILLIC_EN}ana", "hana"),
        ("Jose\u0301 Diaz", "Jos\xe9  Diaz"),
        ("0Iga", "olga"),
        ("Task bay", ""),
    ],
)
def test_a_look_alike_passes_for_the_name(name, other):
    assert passes_for(name, [other])


@pytest.mark.parametrize(
    ("name", "other"), [("Ana B", "Ana"), ("李明", "李娜"), ("राम", "रीमा"), ("🙂", "🚀")]
)
def test_different_names_do_not(name, other):
    assert not passes_for(name, [other])


@pytest.mark.parametrize(
    ("name", "username", "shown"),
    [
        ("", "ada", "ada"),
        ("Ada", "ada", "Ada"),
        ("Ada Lovelace", "ada", "Ada Lovelace (ada)"),
        ("Grace (admin)\u202e", "eve", "Grace admin (eve)"),
        ("x" * 150, "eve", "x" * 39 + "… (eve)"),
        ("\u3164", "eve", "eve"),
        ("", "Taskbay", "Taskbay (a user)"),
    ],
)
def test_a_name_is_shown_with_its_username(name, username, shown):
    assert str(User(name=name, username=username)) == shown


@pytest.mark.parametrize("name", ["Admin", "grace hopper", "Nightly build", "Taskbay"])
def test_no_way_in_takes_anothers_name(client, admin_client, admin, operator, agent, name):
    users.change_profile(admin, name="Grace Hopper")
    client.force_login(operator)
    as_json = {"data": {"name": name}, "content_type": "application/json"}
    fields = {"username": "operator", "name": name, "role": "operator", "is_active": "on"}
    for response in (
        client.post("/settings/profile", {"name": name}),
        client.patch("/api/me", **as_json),
        admin_client.patch(f"/api/users/{operator.pk}", **as_json),
        admin_client.post(f"/admin/accounts/user/{operator.pk}/change/", fields),
    ):
        assert b"could be taken for someone else" in response.content
    assert User.objects.get(pk=operator.pk).name == ""


def test_a_clash_that_exists_already_blocks_no_other_change(admin, operator):
    User.objects.filter(pk=operator.pk).update(name="admin")
    operator.refresh_from_db()
    users.change_profile(operator, name="admin", email="o@example.com")
    assert User.objects.get(pk=operator.pk).email == "o@example.com"
    with pytest.raises(Invalid):
        users.change_profile(operator, name="ADMIN")


def test_a_name_from_single_sign_on_does_not_mislead(admin_client):
    eve = admit(Person(issuer="i", subject="1", username="eve", name="admin"), "operator")
    give_grant(agent := served(), eve, "operate")
    page = admin_client.get(f"/conversations/{say(eve, agent).conversation_id}")
    assert "admin (eve)" in words(main_of(page))
    alike = Person(issuer="i", subject="2", username=f"{CYRILLIC_A}dmin")
    assert admit(alike, "viewer").username.endswith("-2")


@pytest.mark.parametrize("username", ["admin", "ADMIN"])
def test_a_taken_username_is_one_sentence(admin_client, username):
    body = {"username": username, "password": "a good password"}
    refused = admin_client.post("/api/users", body, "application/json")
    assert refused.json()["error"]["message"] == "username: That username is taken."
    chosen = {"username": username, "role": "viewer"}
    page = admin_client.post("/admin/accounts/user/add/", chosen)
    assert page.context["adminform"].form.errors["username"] == ["That username is taken."]
