import pytest
from bs4 import BeautifulSoup

from taskbay.agents.access import give_grant, revoke_grant
from taskbay.inbox import assignments
from taskbay.notifications import jobs, unread
from taskbay.notifications.models import Notice
from taskbay.tasks.commands.submit import send_again
from taskbay.tasks.models import Delivery
from tests.console.pages import main_of, titles
from tests.inbox.work import ask, propose, say, served_agent, settle
from tests.notifications.worker import spread, told
from tests.tasks.events import report, status


@pytest.fixture
def staffed(agent, admin, operator, viewer, make_user):
    make_user("outsider")
    give_grant(agent, operator, "operate")
    give_grant(agent, viewer, "read")
    return agent


def test_a_question_goes_to_those_who_can_answer_until_one_does(staffed, admin):
    task = ask(staffed)
    assert told("question") == ["admin", "operator"]
    jobs.spread(Notice.objects.get().pk)
    assert told("question") == ["admin", "operator"]
    say(admin, staffed, task_id=task.pk)
    assert told("question") == []


def test_a_question_that_is_answered_first_is_no_news(staffed, admin):
    say(admin, staffed, task_id=ask(staffed).pk)
    assert told("question") == []


def test_an_assigned_task_troubles_only_its_holder(staffed, admin, operator):
    task = report(staffed, status("working"))
    assignments.claim(admin, task)
    assert told("assignment") == []
    assignments.assign(admin, task, "operator")
    ask(staffed)
    assert told("assignment") == told("question") == ["operator"]
    report(staffed, status("failed"))
    assert told("failure") == ["operator"]


def test_a_failure_that_is_nobodys_goes_to_all_who_operate(staffed):
    report(staffed, status("completed", task="fine"), status("failed"))
    assert told("failure") == ["admin", "operator"]


@pytest.mark.parametrize("delivery", [Delivery.FAILED, Delivery.REJECTED, Delivery.UNCERTAIN])
def test_a_sender_hears_once_of_a_message_that_did_not_arrive(admin, operator, delivery):
    give_grant(served := served_agent(), operator, "operate")
    send_again(operator, settle(say(operator, served), delivery))
    assert told("failure") == ["operator"]


def test_admins_are_warned_once_of_an_agent_that_only_they_can_answer(admin_client, agent, viewer):
    give_grant(agent, viewer, "operate")
    ask(agent, "one")
    ask(agent, "two")
    assert told("unanswerable") == ["admin"]
    assert "Only admins can answer" in admin_client.get(agent.get_absolute_url()).text


def test_an_agent_with_an_operator_brings_no_warning(admin_client, staffed):
    ask(staffed)
    assert told("unanswerable") == []
    assert "Only admins can answer" not in admin_client.get(staffed.get_absolute_url()).text


def test_notifications_are_counted_listed_and_read(client, staffed, operator):
    task = ask(staffed, "one")
    ask(staffed, "two")
    spread()
    client.force_login(operator)
    response = client.get("/notifications")
    assert titles(response) == ["Nightly build is waiting for an answer"] * 2
    page = BeautifulSoup(response.content, "html.parser")
    assert page.title.text == "(2) Notifications · Taskbay"
    assert page.select_one("#unread-count").text == "2 unread"
    oldest = page.select(".row-link")[1]["href"]
    assert client.get(oldest).url == f"{task.conversation.get_absolute_url()}?question={task.pk}:0"
    assert len(main_of(client.get("/notifications")).select(".unread")) == 1
    client.post("/notifications/read")
    assert unread.count(operator) == 0


def test_a_notification_is_its_persons_and_goes_with_their_access(
    client, admin_client, staffed, operator
):
    ask(staffed)
    spread()
    client.force_login(operator)
    link = main_of(client.get("/notifications")).select_one(".row-link")["href"]
    assert admin_client.get(link).status_code == 404
    revoke_grant(operator.grants.get())
    assert (titles(client.get("/notifications")), unread.count(operator)) == ([], 0)
    assert client.get(link).status_code == 404


def test_a_topic_can_be_turned_off(client, staffed, operator):
    client.force_login(operator)
    assert client.post("/settings/notifications", {"listed": "other"}).status_code == 200
    assert client.post("/settings/notifications", {"listed": "failure"}).status_code == 302
    ticked = main_of(client.get("/settings/notifications")).select("[checked]")
    assert [(box["name"], box["value"]) for box in ticked] == [("listed", "failure")]
    ask(staffed, "one")
    report(staffed, status("failed"))
    assert (told("question"), told("failure")) == (["admin"], ["admin", "operator"])


def test_an_idle_sweep_is_one_query(db, django_assert_num_queries):
    with django_assert_num_queries(1):
        jobs.sweep()


@pytest.mark.parametrize("is_told_first", [True, False])
def test_a_reassignment_takes_the_first_persons_notification_back(
    staffed, admin, make_user, is_told_first
):
    make_user("second", "admin")
    assignments.assign(admin, task := ask(staffed), "operator")
    if is_told_first:
        assert told("assignment") == ["operator"]
    assignments.assign(admin, task, "second")
    assert told("assignment") == ["second"]
    assignments.assign(admin, task, "")
    assert told("assignment") == []


@pytest.mark.parametrize(("wait", "topic"), [(ask, "question"), (propose, "approval")])
def test_a_release_tells_the_others_once(staffed, operator, wait, topic):
    assignments.claim(operator, task := report(staffed, status("working")))
    wait(staffed)
    spread()
    assignments.release(operator, task)
    assert told(topic) == ["admin"]
