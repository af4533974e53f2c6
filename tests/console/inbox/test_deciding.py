"""The reading pane, and several requests decided together."""

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext

from console.inbox import selection
from taskbay.agents.access import give_grant
from taskbay.approvals.models import Approval, Decision, Policy
from taskbay.tasks.models import Command
from tests.approvals.requests import SHIP, program, request, rule
from tests.console.pages import main_of, words
from tests.protocol.requests.shapes import sent
from tests.slack.questions import choice_form
from tests.tasks.events import report, status


@pytest.fixture
def deployer(db):
    return program()


def propose(agent, task, text="Ship it"):
    part = request(SHIP | {"text": text}, title=f"Release {task}")
    return report(agent, status("input-required", part, task=task)).approvals.pending().get()


def pane(client, pk=None, source=""):
    response = client.get(source or f"/inbox/{pk}/pane")
    assert response.status_code == 200
    return BeautifulSoup(response.content, "html.parser").select_one(".pane-content")


def press(client, form, within=None, **more):
    """Post a form as a browser would."""
    fields = {}
    for field in (within or form).select("main input[type=hidden], form > input, input[checked]"):
        fields.setdefault(field["name"], []).append(field["value"])
    return client.post(form.get("hx-post") or form["action"], fields | more)


def review(client, *approvals):
    return main_of(client.get("/inbox/review", {"id": [each.pk for each in approvals]}))


def test_a_second_press_in_the_pane_decides_nothing_more(admin_client, deployer):
    shown = pane(admin_client, propose(deployer, "a").task_id)
    assert "Ship it" in shown.text
    answers = [press(admin_client, shown.form, outcome="approve").text for _ in range(2)]
    assert answers == ["“Release a”: Approved."] * 2
    assert (Decision.objects.count(), Command.objects.count()) == (1, 1)


@pytest.mark.parametrize("outcome", ["reject", "edit", ""])
def test_the_pane_refuses_an_incomplete_decision(admin_client, deployer, outcome):
    form = pane(admin_client, propose(deployer, "a").task_id).form
    assert press(admin_client, form, outcome=outcome).status_code == 400
    assert not Decision.objects.exists()


def test_a_pane_stays_with_its_revision(admin_client, operator, deployer):
    give_grant(deployer, operator, "operate")
    Policy.objects.create(agent=deployer, two_people=True)
    approval = propose(deployer, "a")
    before = pane(admin_client, approval.task_id)
    rule(operator, approval, "edit", action=SHIP | {"text": "Ship another"})
    after = pane(admin_client, source=before["data-source"])
    assert not after.select("[name=outcome]")
    assert press(admin_client, after.form, outcome="approve").status_code == 409
    again = pane(admin_client, source=after.select_one("[data-reopen]")["data-reopen"])
    assert press(admin_client, again.form, outcome="approve").status_code == 200


@pytest.mark.parametrize("first", [request(), "Which colour?"])
@pytest.mark.parametrize("second", [request(title="Another"), "Another?"])
def test_a_pane_never_turns_into_the_next_request(admin_client, deployer, first, second):
    task = report(deployer, status("input-required", first))
    before = pane(admin_client, task.pk)
    report(deployer, status("working"), status("input-required", second))
    after = pane(admin_client, source=before["data-source"])
    assert (after["data-subject"], after.form) == (before["data-subject"], None)
    assert after["data-stamp"] != before["data-stamp"]
    assert press(admin_client, before.form, outcome="approve", text="Red").status_code == 409


def test_a_question_is_answered_by_text_or_by_a_choice(admin_client, deployer):
    plain = report(deployer, status("input-required", "Which **colour**?", task="a"))
    shown = pane(admin_client, plain.pk)
    assert shown.select_one("#pane-question strong").text == "colour"
    assert press(admin_client, shown.form, text="Teal").status_code == 200
    assert sent(plain.commands.get()) == ["Teal"]

    chosen = report(deployer, status("input-required", choice_form(["eu", "us"]), task="b"))
    form = pane(admin_client, chosen.pk).form
    assert press(admin_client, form, text="Neither").status_code == 400
    assert press(admin_client, form, choice="1").status_code == 200
    assert [list(data.values()) for data in sent(chosen.commands.get())] == [["us"]]


def test_a_richer_question_leads_to_its_conversation(admin_client, deployer):
    task = report(deployer, status("input-required", "Is this right?", {"data": {"total": 4}}))
    shown = pane(admin_client, task.pk)
    assert shown.form is None
    assert str(task.conversation_id) in shown.select_one(".pane-foot a")["href"]


def test_a_reader_gets_no_means_to_decide(client, viewer, deployer):
    give_grant(deployer, viewer, "read")
    approval, asked = propose(deployer, "a"), report(deployer, status("input-required", "Well?"))
    client.force_login(viewer)
    assert [pane(client, pk).form for pk in (approval.task_id, asked.pk)] == [None, None]
    assert not main_of(client.get("/inbox")).select("[data-pick]")
    assert "not decide" in words(review(client, approval).select_one(".outcome"))


def test_each_of_several_has_its_own_result(admin_client, operator, deployer):
    give_grant(deployer, operator, "operate")
    Policy.objects.create(agent=deployer, two_people=True)
    signed, edited, taken, dropped = made = [propose(deployer, name) for name in "abcd"]
    page = review(admin_client, *made)
    del page.select("[name=seen]")[3]["checked"]
    rule(operator, edited, "edit", action=SHIP | {"text": "Ship another"})
    rule(operator, taken, "reject")

    after = main_of(press(admin_client, page.select_one("#together"), page, outcome="approve"))
    assert after.h1.text == "1 of 3 decided"
    first, second, third = map(words, after.select(".outcome"))
    assert ("revision 2" in first, "rejected" in second, "second person" in third) == (True,) * 3
    (box,) = after.select("[name=seen]")
    assert (box["value"], box.has_attr("checked")) == (f"{edited.pk}:2", False)
    assert "Ship another" in after.text
    assert [each.approval for each in Decision.objects.filter(username="admin")] == [signed]
    assert not dropped.decisions.exists()


def test_rejecting_several_needs_a_reason_and_keeps_the_choice(admin_client, deployer):
    page = review(admin_client, propose(deployer, "a"), propose(deployer, "b"))
    del page.select("[name=seen]")[0]["checked"]
    refused = press(admin_client, page.select_one("#together"), page, outcome="reject")
    boxes = BeautifulSoup(refused.content, "html.parser").select("[name=seen]")
    assert (refused.status_code, [box.has_attr("checked") for box in boxes]) == (400, [False, True])
    assert not Decision.objects.exists()


def test_what_cannot_be_shown_whole_is_left_out(admin_client, deployer, monkeypatch):
    monkeypatch.setattr(selection, "MOST_BYTES", 60_000)
    sizes = {"a": 60_000, "b": 40_000, "c": 40_000, "d": 10}
    page = review(admin_client, *(propose(deployer, k, "x" * v) for k, v in sizes.items()))
    assert [each["aria-label"] for each in page.select("article")] == ["Release b", "Release d"]
    too_large, no_room = map(words, page.select(".outcome"))
    assert ("too large" in too_large, "no room" in no_room) == (True, True)
    assert "x" * 40_000 in page.text


def test_a_selection_that_names_no_requests_is_refused(admin_client, deployer):
    many = [propose(deployer, "a").pk] * 101
    assert admin_client.get("/inbox/review", {"id": many}).status_code == 400
    assert admin_client.get("/inbox/review", {"id": "first"}).status_code == 400
    posted = {"seen": "first", "outcome": "approve"}
    assert admin_client.post("/inbox/review/decide", posted).status_code == 400
    assert Approval.objects.pending().exists()


def test_a_review_takes_no_more_queries_for_more_requests(admin_client, operator, deployer):
    give_grant(deployer, operator, "operate")
    Policy.objects.create(agent=deployer, two_people=True)
    approvals = [propose(deployer, task) for task in "abcd"]
    for approval in approvals[::2]:
        rule(operator, approval)
    counts = []
    for selected in approvals[:1], approvals:
        with CaptureQueriesContext(connection) as queries:
            page = review(admin_client, *selected)
        counts.append(len(queries))
    assert ["Approved so far" in each.text for each in page.select("article")] == [True, False] * 2
    assert counts[0] == counts[1]
