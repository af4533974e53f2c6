"""Which question a press answers, and when a surface takes no more."""

import json

import pytest
from django.test import Client

from taskbay.accounts.models import Role
from taskbay.agents import registry
from taskbay.protocol.extensions import A2UI, FORM, FORM_TYPE
from taskbay.tasks.models import Command, Task
from tests.a2ui.messages import data, part
from tests.approvals.requests import REFUND_FORM, say
from tests.console.surfaces.test_pages import CARD, LOGIN, disabled, page_of, pressing
from tests.tasks.events import artifact, report, status

pytestmark = pytest.mark.one_profile

A_FORM = {"data": REFUND_FORM, "mediaType": FORM_TYPE}
DIALECTS = pytest.mark.parametrize("drawn", [LOGIN, CARD], ids=["surface", "tree"])


@pytest.fixture
def agent(db):
    registry.connect(agent := registry.webhook_agent("Painter", [A2UI[0], FORM]))
    return agent


@pytest.fixture
def colleague(make_user):
    client = Client()
    client.force_login(make_user("colleague", Role.ADMIN))
    return client


@DIALECTS
@pytest.mark.parametrize("in_question", [True, False])
def test_a_press_that_answers_closes_it_for_all(admin_client, colleague, agent, drawn, in_question):
    asking = [status("input-required", part(drawn))]
    if not in_question:
        asking = [artifact(part(drawn)), status("input-required", "Well?")]
    task = report(agent, *asking)
    early = pressing(colleague, task)
    assert pressing(admin_client, task)().status_code == 200
    report(agent, status("working", "On it"))
    assert len(disabled(page_of(colleague, task))) == 1
    occasion = page_of(colleague, task).select_one("[name=occasion]")["value"]
    for refused in early(), early(occasion=occasion):
        assert (refused.status_code, "answered by admin" in refused.text) == (409, True)
    assert Command.objects.count() == 1


@pytest.mark.parametrize(
    "then", [status("working", part(data("x", "/hint"))), status("input-required", "Wrong token")]
)
def test_an_update_or_another_question_opens_it_again(admin_client, agent, then):
    task = report(agent, status("input-required", part(LOGIN)))
    stale = pressing(admin_client, task)
    stale()
    assert disabled(page_of(admin_client, task)) == ["Go"]
    report(agent, then)
    assert (stale().status_code, pressing(admin_client, task)().status_code) == (409, 200)


def test_a_surface_that_is_no_question_takes_any_number_of_presses(admin_client, agent):
    press = pressing(admin_client, report(agent, status("working", part(LOGIN))))
    assert [press().status_code for _ in range(3)] == [200] * 3
    assert Command.objects.count() == 3


@DIALECTS
def test_an_answer_in_words_closes_it(admin, admin_client, agent, drawn):
    task = report(agent, status("input-required", part(drawn)))
    say(admin, agent, task_id=task.pk)
    assert disabled(page_of(admin_client, task)) == ["Go"]
    assert pressing(admin_client, task)().status_code == 409


@DIALECTS
@pytest.mark.parametrize("later", [["Delete it all?"], ["Which invoice?", A_FORM]])
@pytest.mark.parametrize("state", ["working", "input-required"])
def test_an_old_button_does_not_answer_a_later_question(
    admin, admin_client, agent, drawn, later, state
):
    task = report(agent, status(state, part(drawn)), status("input-required", "First?"))
    say(admin, agent, task_id=task.pk)
    report(agent, status("working", "Done with that"), status("input-required", *later))
    assert pressing(admin_client, task)().status_code == 409
    assert Task.objects.waiting().get() == task


def test_a_form_is_not_answered_by_what_was_drawn_beside_it(admin_client, agent):
    task = report(agent, status("working", part(LOGIN)), status("input-required", A_FORM))
    assert pressing(admin_client, task)().status_code == 409
    assert page_of(admin_client, task).select("[data-view=form]")


def test_a_tree_keeps_the_input_of_an_answer_that_was_not_sent(admin_client, agent):
    task = report(agent, status("input-required", part(CARD)))
    pressing(admin_client, task, Note="After lunch")()
    admin_client.post(f"/commands/{Command.objects.get().pk}/withdraw")
    page = page_of(admin_client, task)
    assert (disabled(page), page.select_one(".surface [type=text]")["value"]) == ([], "After lunch")


def test_typing_belongs_to_a_surface_until_that_is_answered_or_drawn_afresh(
    admin, admin_client, agent
):
    def stage(*events):
        form = page_of(admin_client, report(agent, *events)).select_one("[data-surface]")
        return "closed" if form.has_attr("data-closed") else form["data-asked"]

    assert stage(status("working", part(LOGIN)), status("input-required", A_FORM)) == ""
    first = stage(status("input-required", part(LOGIN)))
    assert stage(status("input-required", part(data("Hurry", "/hint")))) == first
    afresh = stage(status("input-required", "Another account", part(data("", "/token"))))
    say(admin, agent, task_id=Task.objects.get().pk)
    assert stage(status("working")) == "closed"
    assert len({"", "closed", first, afresh, stage(status("input-required", part(LOGIN)))}) == 5


def test_a_pressed_button_does_not_answer_what_is_asked_after_its_work(admin_client, agent):
    task = report(agent, status("input-required", part(LOGIN)))
    pressing(admin_client, task)()
    report(agent, status("working", "Signed in"), status("input-required", "Delete it all?"))
    assert pressing(admin_client, task)().status_code == 409


@pytest.mark.parametrize(("drawn", "code"), [(LOGIN, 200), (CARD, 409)])
def test_a_surface_opens_again_if_words_would_not_do(admin, admin_client, agent, drawn, code):
    task = report(agent, status("input-required", part(drawn)))
    say(admin, agent, task_id=task.pk)
    report(agent, status("input-required", "Please use the button"))
    assert pressing(admin_client, task)().status_code == code


@DIALECTS
def test_a_person_can_choose_an_old_surface_for_the_question_that_they_see(
    admin_client, agent, drawn
):
    def offer(*parts):
        page = page_of(admin_client, report(agent, status("input-required", *parts)))
        return page.select_one("[hx-post$=choose]")

    def choose(button):
        return admin_client.post(button["hx-post"], json.loads(button["hx-vals"])).status_code

    assert (offer(part(drawn)), offer(A_FORM)) == (None, None)
    stale, fresh = offer("Delete it all?"), offer("Please use the button")
    assert (choose(stale), pressing(admin_client, Task.objects.get())().status_code) == (409, 409)
    assert (choose(fresh), pressing(admin_client, Task.objects.get())().status_code) == (204, 200)
