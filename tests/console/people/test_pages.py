"""The People page, a person's and a team's."""

import pytest

from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from taskbay.agents.models import Grant
from taskbay.approvals.models import Policy
from taskbay.tasks.models import Conversation
from tests.console.pages import add_task, last_record, main_of, titles, words


@pytest.fixture
def team(db):
    return Team.objects.create(name="Finance")


def said(client, path, **data):
    return words(main_of(client.post(path, data, follow=True)))


def test_people_are_searched_and_paged(admin_client, team, django_assert_max_num_queries):
    made = (User(username=f"p{n:02}", folded_username=f"p{n:02}") for n in range(60))
    team.members.add(User.objects.bulk_create(made)[7])
    with django_assert_max_num_queries(20):
        assert len(titles(admin_client.get("/people"))) == 50
    assert titles(admin_client.get("/people?page=2"))[-1] == "p59"
    for query, found in ("P59", ["p59"]), ("finan", ["p07"]), ("%00", []), ("x" * 999, []):
        assert titles(admin_client.get(f"/people?q={query}&page=x")) == found


def test_a_stale_tab_does_not_undo_a_change_of_role(admin_client, operator):
    path = f"/people/{operator.pk}"
    shown = main_of(admin_client.get(path)).select_one("[name=shown]")["value"]
    admin_client.post(f"{path}/role", {"role": "viewer", "shown": shown})
    admin_client.post(f"{path}/active", {"active": "false"})
    assert "changed after" in said(admin_client, f"{path}/role", role="admin", shown=shown)
    page = said(admin_client, f"{path}/role", role="operator", shown=shown)
    assert "The role of operator is viewer" in page
    assert User.objects.filter(pk=operator.pk, role="viewer", is_active=False).exists()
    assert "active again" in said(admin_client, f"{path}/active", active="true")


def test_the_last_admin_stays(admin_client, admin, make_user):
    assert "only active admin" in said(admin_client, f"/people/{admin.pk}/role", role="viewer")
    assert "only active admin" in said(admin_client, f"/people/{admin.pk}/active", active="false")
    make_user("second", "admin")
    assert admin_client.post(f"/people/{admin.pk}/role", {"role": "viewer"}).url == "/inbox"


def test_joining_or_leaving_a_team_leaves_its_other_members(admin_client, team, operator, viewer):
    for _ in range(2):
        admin_client.post(f"/people/{operator.pk}/teams", {"team": team.pk})
    admin_client.post(f"/people/teams/{team.pk}/members", {"user": viewer.pk})
    admin_client.post(f"/people/{operator.pk}/teams", {"team": team.pk, "leave": "true"})
    assert list(team.members.all()) == [viewer]
    assert last_record() == ("admin", "team.changed", "Finance")
    assert "has been deleted" in said(admin_client, f"/people/{viewer.pk}/teams", team=team.pk + 1)


def test_reach_names_each_way_in_and_no_private_title(admin_client, agent, team, viewer, operator):
    team.members.add(viewer)
    admin_client.post(f"/people/teams/{team.pk}/grants", {"agent": agent.pk, "level": "operate"})
    Grant.objects.create(agent=agent, user=viewer, skill_id="refunds")
    add_task(agent, "Salary", started_by=operator).conversation.shares.create(team=team)
    Conversation.objects.update(private=True)

    page = words(main_of(admin_client.get(f"/people/{viewer.pk}")))
    assert "May read the whole agent, through the team Finance. The grant is to operate" in page
    assert "May read the skill refunds, through a grant of their own" in page
    assert "1 private conversation of other people" in page
    assert "Salary" not in page
    reach = admin_client.get(f"/api/users/{viewer.pk}/reach").json()
    assert [(each["level"], each["team"]) for each in reach["grants"]] == [
        ("read", "Finance"),
        ("read", None),
    ]
    assert (reach["everyAgent"], reach["sharedConversations"]) == (False, 1)


def test_a_team_is_made_renamed_and_deleted(admin_client, team, agent):
    assert "already exists" in said(admin_client, "/people/teams", name="Finance")
    path = admin_client.post("/people/teams", {"name": "Legal"}).url
    shown = main_of(admin_client.get(path)).select_one("[name=shown]")["value"]
    for name in "Law", "Legal":
        admin_client.post(path, {"name": name, "shown": shown})
    give_grant(agent, Team.objects.get(name="Law"), "read")
    for _ in range(2):
        assert "The team is deleted" in said(admin_client, f"{path}/delete")

    Policy.objects.create(agent=agent, team=team)
    assert "still needs Finance" in said(admin_client, f"/people/teams/{team.pk}/delete")
    assert list(Team.objects.all()) == [team]
