import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from tests.api.wire import Caller, audited
from tests.support.server import PASSWORD

NEW = {"username": "Zoë", "password": "seven quiet harbours"}


def test_an_admin_adds_a_person_who_can_then_sign_in(as_admin, client):
    as_admin("POST /teams", {"name": "Finance"}, 201)
    given = {"role": "operator", "name": "Zoë Q", "email": "z@example.com", "teams": ["Finance"]}
    added = as_admin("POST /users", NEW | given, 201)

    assert added == added | given | {"active": True}
    assert "password" not in added
    assert (
        as_admin.items("/users?username=ZOË") == [added] == [as_admin(f"GET /users/{added['id']}")]
    )
    assert audited("user.added") == [("admin", {"role": "operator"})]
    assert client.post("/login", NEW).status_code == 302


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"username": "ADMIN"}, "taken"),
        ({"username": "two words"}, "username: Enter a valid"),
        ({"username": "x" * 151}, "username: Ensure"),
        ({"password": "password"}, "too common"),
        ({"email": "nowhere"}, "email: Enter a valid"),
        ({"name": "a\0b"}, "name"),
        ({"name": "\ud83d"}, "name contains half"),
        ({"teams": ["Nobody"]}, "teams[0] names no team"),
    ],
)
def test_what_is_refused_of_a_new_person_is_refused_of_a_change(as_admin, viewer, fields, said):
    before = as_admin.items("/users")
    assert said in as_admin.refused("POST /users", NEW | fields)
    assert said in as_admin.refused(f"PATCH /users/{viewer.pk}", {"role": "admin"} | fields)
    assert as_admin.items("/users") == before
    assert audited("user.added") == audited("user.changed") == []


def test_a_change_writes_its_own_columns_and_the_record_that_django_admin_would(
    as_admin, admin_client, viewer, operator
):
    with CaptureQueriesContext(connection) as queries:
        changed = as_admin(f"PATCH /users/{operator.pk}", {"role": "viewer", "active": False})
    (update,) = (each["sql"] for each in queries if each["sql"].startswith('UPDATE "accounts_user'))
    assert (changed["role"], changed["active"]) == ("viewer", False)
    assert [
        name for name in ("role", "is_active", "name", "password") if f'"{name}"' in update
    ] == [
        "role",
        "is_active",
    ]

    User.objects.filter(pk=viewer.pk).update(role="operator")
    form = {"username": "viewer", "role": "viewer"}
    admin_client.post(f"/admin/accounts/user/{viewer.pk}/change/", form)
    by_api, by_page = audited("user.changed")
    assert by_api == by_page

    as_admin(f"PATCH /users/{operator.pk}", {"role": "viewer"})
    assert len(audited("user.changed")) == 2


@pytest.mark.parametrize("change", [{"role": "operator"}, {"active": False}])
def test_the_last_admin_stays_one_until_there_is_another(as_admin, admin, operator, change):
    assert "only active admin" in as_admin.refused(f"PATCH /users/{admin.pk}", change, 409)
    as_admin(f"PATCH /users/{operator.pk}", {"role": "admin"})
    as_admin(f"PATCH /users/{admin.pk}", change)
    assert not User.objects.get(pk=admin.pk).is_admin


def test_a_deactivated_persons_token_stops_working(as_admin, as_operator, operator):
    as_admin(f"PATCH /users/{operator.pk}", {"active": False})
    as_operator("GET /me", status=401)


def test_members_change_from_either_side_with_the_same_record(as_admin, operator, viewer):
    team = as_admin("POST /teams", {"name": "Finance", "members": ["VIEWER"]}, 201)
    route = f"/teams/{team['id']}"
    assert as_admin(f"PATCH /users/{operator.pk}", {"teams": ["Finance"]})["teams"] == ["Finance"]
    assert as_admin(f"PATCH {route}", {"name": "Money"})["members"] == ["operator", "viewer"]
    assert as_admin(f"PATCH {route}", {"members": ["operator"]})["name"] == "Money"
    as_admin(f"PATCH /users/{operator.pk}", {"teams": []})

    assert [detail for _, detail in audited("team.changed")] == [
        {"fields": ["Members"], "members": ["operator", "viewer"]},
        {"fields": ["Name"], "members": ["operator", "viewer"]},
        {"fields": ["Members"], "members": ["operator"]},
        {"fields": ["Members"], "members": []},
    ]
    assert "members[1]" in as_admin.refused(f"PATCH {route}", {"members": ["viewer", "nobody"]})
    assert "already exists" in as_admin.refused("POST /teams", {"name": "Money"})
    assert as_admin.items("/teams") == [team | {"name": "Money", "members": []}]


def test_a_team_is_deleted_with_its_grants_unless_a_policy_needs_it(as_admin, agent):
    team = Team.objects.create(name="Finance")
    give_grant(agent, team, "read")
    as_admin(f"PUT /agents/{agent.pk}/policy", {"team": "Finance"})
    assert "still needs Finance" in as_admin.refused(f"DELETE /teams/{team.pk}", status=409)
    as_admin(f"PUT /agents/{agent.pk}/policy", {})
    as_admin(f"DELETE /teams/{team.pk}", status=204)
    assert (audited("team.deleted"), agent.grants.count()) == ([("admin", {"members": []})], 0)


def test_people_change_their_own_name_and_email_and_no_more(as_operator):
    as_operator("PATCH /me", {"email": "o@example.com"})
    me = as_operator("PATCH /me", {"name": " Olga "})
    assert (me["name"], me["email"]) == ("Olga", "o@example.com")
    assert "role is not a known field" in as_operator.refused("PATCH /me", {"role": "admin"})
    assert audited("user.changed")[-1] == ("operator", {"fields": ["name"]})


def test_a_new_password_needs_the_current_one_and_ends_other_sessions(operator):
    here, there = Client(), Client()
    for each in here, there:
        each.force_login(operator)

    def change(current, new=NEW["password"]):
        body = {"currentPassword": current, "newPassword": new}
        return here.put("/api/me/password", body, "application/json").status_code

    assert (change("wrong"), change(PASSWORD, "12345678"), change(PASSWORD)) == (400, 400, 204)
    assert (here.get("/api/me").status_code, there.get("/api/me").status_code) == (200, 401)
    assert audited("user.password_changed") == [("operator", {})]
    # Tries in the console count too.
    here.post("/settings/password")
    assert (change("wrong"), change(NEW["password"])) == (400, 429)


def test_a_token_is_shown_once_and_works_until_it_is_revoked(as_operator, viewer, client):
    assert "label" in as_operator.refused("POST /me/tokens", {"label": "x" * 101}, key="k")
    issued = as_operator("POST /me/tokens", {"label": "CI"}, 201, key="k")
    as_operator("POST /me/tokens", {"label": "CI"}, 409, key="k")
    headers = {"Authorization": f"Bearer {issued.pop('token')}"}
    assert [each for each in as_operator.items("/me/tokens") if each["label"]] == [issued]
    assert client.get("/api/me", headers=headers).json()["username"] == "operator"

    Caller(viewer)(f"DELETE /me/tokens/{issued['id']}", status=404)
    as_operator(f"DELETE /me/tokens/{issued['id']}", status=204)
    assert client.get("/api/me", headers=headers).status_code == 401


def test_an_admin_issues_and_revokes_the_tokens_of_another(as_admin, operator, viewer, client):
    tokens = f"/users/{viewer.pk}/tokens"
    assert "label" in as_admin.refused(f"POST {tokens}", {"label": "  "})
    issued = as_admin(f"POST {tokens}", {"label": "Bot"}, 201)
    headers = {"Authorization": f"Bearer {issued.pop('token')}"}
    assert as_admin.items(tokens) == [issued]
    assert client.get("/api/me", headers=headers).json()["username"] == "viewer"

    as_admin(f"DELETE /users/{operator.pk}/tokens/{issued['id']}", status=404)
    as_admin(f"DELETE {tokens}/{issued['id']}", status=204)
    assert client.get("/api/me", headers=headers).status_code == 401
    assert audited("token.issued")[-1] == audited("token.revoked")[-1] == ("admin", {})
    as_admin(f"PATCH /users/{viewer.pk}", {"active": False})
    assert "deactivated" in as_admin.refused(f"POST {tokens}", {"label": "Bot"}, 409)


def test_null_clears_an_optional_text_and_leaving_it_out_does_not(as_admin, viewer):
    for route, name in ("PATCH /me", "Al"), (f"PATCH /users/{viewer.pk}", "Vi"):
        before = as_admin(route, {"name": name, "email": "v@example.com"})
        assert as_admin(route, {"email": None}) == before | {"email": ""}
    team = as_admin("POST /teams", {"name": "Finance", "ssoGroup": "fin"}, 201)
    assert as_admin(f"PATCH /teams/{team['id']}", {"name": None}) == team
    assert as_admin(f"PATCH /teams/{team['id']}", {"ssoGroup": None}) == team | {"ssoGroup": ""}
