from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.inbox import rows as inbox
from taskbay.agents.access import give_grant, revoke_grant
from taskbay.errors import Conflict
from taskbay.inbox import assignments, queries
from taskbay.protocol.extensions import A2UI
from taskbay.tasks.commands.submit import send_again
from taskbay.tasks.models import Delivery
from tests.a2ui.messages import node, part
from tests.console.pages import add_task, last_record, main_of, titles
from tests.inbox.work import ask, say, served_agent, settle
from tests.tasks.events import artifact, report, status


@pytest.fixture
def team(agent, operator, make_user):
    people = [operator, make_user("second-operator")]
    for person in people:
        give_grant(agent, person, "operate")
    return people


def view(client, name=""):
    return titles(client.get("/inbox", {"view": name}))


def test_a_task_moves_through_the_views(admin_client, admin, agent):
    def views():
        return [name for name in inbox.View.values if view(admin_client, name)]

    report(agent, status("working"))
    assert views() == ["active"]
    task = ask(agent)
    assert views() == ["", "active"]
    assignments.claim(admin, task)
    assert views() == ["", "mine", "active"]
    say(admin, agent, task_id=task.pk)
    assert views() == ["mine", "active"]
    report(agent, status("auth-required", "Sign in to the registry"))
    assert "Needs sign-in" in main_of(admin_client.get("/inbox")).text
    report(agent, status("completed"))
    assert views() == ["done"]
    assert admin_client.get("/inbox", {"view": "other"}).status_code == 400


def test_a_row_shows_the_latest_question_or_the_title_of_its_form(admin, agent):
    ask(agent, text="First?")
    ask(agent, text={"data": {"title": "Release details"}})
    (row,) = inbox.listing(admin, inbox.View.NEEDS_YOU).items
    assert (row.agent, row.summary) == ("Nightly build", "Release details")


def test_a_question_that_is_only_an_interface_shows_its_first_words(admin, agent):
    agent.declared_extensions = [A2UI[0]]
    agent.save()
    ask(agent, text=part(node("card", node("text", content="Promote **v2** to all?"))))
    (row,) = inbox.listing(admin, inbox.View.NEEDS_YOU).items
    assert row.summary == "Promote v2 to all?"


def test_mine_holds_what_a_person_started_once(admin_client, admin, agent):
    assignments.claim(admin, add_task(agent, "Both", started_by=admin))
    add_task(agent, "Started", started_by=admin)
    add_task(agent, "Neither")
    assert view(admin_client, "mine") == ["Started", "Both"]


@pytest.mark.parametrize("ending", ["sent again", "confirmed", "dismissed"])
def test_an_uncertain_send_waits_until_it_is_dealt_with(admin_client, admin, ending):
    command = say(admin, served_agent(), "Close the books")
    assert view(admin_client) == []
    settle(command)
    assert view(admin_client) == view(admin_client, "mine") == ["Close the books"]
    if ending == "sent again":
        send_again(admin, command)
    elif ending == "confirmed":
        settle(command, Delivery.SUCCEEDED)
    else:
        assert admin_client.post(f"/inbox/{command.pk}/dismiss").status_code == 204
        assert last_record()[:2] == ("admin", "command.dismissed")
    assert view(admin_client) == []
    assert admin_client.post(f"/inbox/{command.pk}/claim").status_code == 409


def test_a_send_does_not_give_away_the_title_of_another_skills_work(client, admin, operator):
    served = served_agent()
    give_grant(served, operator, "operate", "refunds")
    first = say(admin, served, "Salaries")
    settle(say(admin, served, "Refund", skill_id="refunds", conversation_id=first.conversation_id))
    client.force_login(operator)
    page = main_of(client.get("/inbox"))
    assert "Refund" in page.text
    assert "Salaries" not in str(page)


def test_a_question_comes_back_if_its_reply_never_left(admin_client, admin):
    served = served_agent()
    reply = say(admin, served, task_id=ask(served).pk)
    assert view(admin_client) == []
    settle(reply, Delivery.FAILED)
    assert view(admin_client) == ["t"]


def test_the_count_leaves_out_what_a_person_cannot_do_or_another_has(agent, team, viewer):
    give_grant(agent, viewer, "read")
    ask(agent, "one")
    assignments.claim(team[0], ask(agent, "two"))
    assert [queries.count(person) for person in (*team, viewer)] == [2, 1, 0]


def test_claim_release_and_assign_are_audited_and_shown(client, agent, team):
    task = ask(agent)
    client.force_login(team[0])
    for verb, data, action, holder in [
        ("claim", {}, "task.claimed", "You"),
        ("release", {}, "task.released", "Nobody"),
        ("assign", {"username": "second-operator"}, "task.assigned", "second-operator"),
        ("assign", {"username": ""}, "task.released", "Nobody"),
    ]:
        assert client.post(f"/inbox/{task.pk}/{verb}", data).status_code == 204
        assert last_record() == ("operator", action, "t")
        assert holder in main_of(client.get(task.get_absolute_url())).select_one("#holder").text


def test_what_another_has_is_neither_claimed_nor_released(client, agent, team):
    assignments.claim(team[1], task := ask(agent))
    client.force_login(team[0])
    for verb, when in ("claim", "already"), ("release", "now"):
        response = client.post(f"/inbox/{task.pk}/{verb}")
        assert response.status_code == 409
        assert response.text == f"This is {when} assigned to second-operator."
    revoke_grant(team[1].grants.get())
    assert client.post(f"/inbox/{task.pk}/claim").status_code == 204


@pytest.mark.parametrize("username", ["viewer", "outsider", "nobody", "\0"])
def test_work_goes_only_to_people_who_could_act(admin_client, agent, viewer, make_user, username):
    give_grant(agent, viewer, "operate")
    make_user("outsider")
    task = ask(agent)
    assert admin_client.post(f"/inbox/{task.pk}/assign", {"username": username}).status_code == 400
    assert admin_client.get(f"/inbox/{task.pk}/people").text.count("<option") == 2


def test_handling_needs_an_operate_grant(client, agent, operator):
    task = ask(agent)
    client.force_login(operator)

    def statuses():
        verbs = ("claim", "release", "assign")
        posts = [client.post(f"/inbox/{task.pk}/{verb}", {"username": ""}) for verb in verbs]
        return {each.status_code for each in (*posts, client.get(f"/inbox/{task.pk}/people"))}

    assert statuses() == {404}
    assert client.get(f"/tasks/{task.pk}/holder").status_code == 404
    give_grant(agent, operator, "read")
    assert statuses() == {403}
    assert not main_of(client.get("/inbox")).select(".handling button")


def test_of_many_claims_at_once_one_wins(transactional_db, agent, make_user):
    task = ask(agent)

    def claim(user):
        try:
            return assignments.claim(user, task) or user
        except Conflict:
            return None
        finally:
            connection.close()

    people = [make_user(f"admin-{n}", "admin") for n in range(6)]
    with ThreadPoolExecutor(len(people)) as pool:
        assert list(filter(None, pool.map(claim, people))) == [assignments.holder_of(task)]


@pytest.mark.parametrize("name", inbox.View.values)
def test_a_longer_view_costs_no_more_queries(client, agent, team, name):
    served, counts = served_agent(), []
    give_grant(served, team[0], "operate")
    client.force_login(team[0])
    for n in range(3):
        assignments.claim(team[n % 2], ask(agent, f"open-{n}"))
        report(agent, status("completed", task=f"done-{n}"))
        settle(say(team[0], served))
        with CaptureQueriesContext(connection) as queries:
            assert len(view(client, name)) > n
        counts.append(len(queries))
    assert len(set(counts)) == 1


def test_a_chunk_costs_the_inbox_no_query_and_no_wake_up(agent, django_capture_on_commit_callbacks):
    report(agent, status("working"), artifact("One", lastChunk=False))
    with (
        CaptureQueriesContext(connection) as queries,
        django_capture_on_commit_callbacks() as wake_ups,
    ):
        report(agent, artifact(" more", append=True))
    assert [each for each in queries if "inbox_" in each["sql"]] == []
    assert len(wake_ups) == 1  # The conversation's own.
