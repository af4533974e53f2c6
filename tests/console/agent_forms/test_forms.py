import copy

import pytest
from bs4 import BeautifulSoup

from taskbay.agents.access import give_grant
from taskbay.protocol.extensions import APPROVAL, FORM, FORM_TYPE
from taskbay.protocol.transport import Refused
from taskbay.tasks.forms import open_form
from taskbay.tasks.models import Command
from tests.approvals.requests import REFUND_FORM, ask, program, request, say, served
from tests.console.pages import main_of
from tests.tasks.events import message, report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer

PART = {"data": REFUND_FORM, "mediaType": FORM_TYPE}
HTMX = {"HX-Request": "true"}


@pytest.fixture
def agent(db):
    return program()


def conversation(client, task):
    return main_of(client.get(task.conversation.get_absolute_url()))


def send(client, form, *values):
    hidden = {each["name"]: each["value"] for each in form.select("[type=hidden]")}
    fields = {f"field-{index}": value for index, value in enumerate(values)}
    return client.post(form["hx-post"], hidden | fields | {"undeclared": "x"}, headers=HTMX)


def sent():
    return [part["data"] for command in Command.objects.all() for part in command.parts]


def test_a_form_is_answered_once_with_its_declared_values(agent, admin_client):
    task = report(agent, status("input-required", "Which?", PART))
    page = conversation(admin_client, task)
    form = page.select_one("[data-view=form]")
    assert page.select("#composer")
    assert open_form(task).schema == REFUND_FORM["schema"]

    again = BeautifulSoup(send(admin_client, form, "7", "501", "kept").content, "html.parser")
    assert again.select_one("[aria-invalid] + .field-error").text.startswith("Ensure this value")
    assert [each.get("value") for each in again.select("input")] == ["7", "501", "kept", None]

    assert send(admin_client, form, "7", "2.5").status_code == 204
    assert sent() == [{"invoice": 7, "amount": 2.5, "urgent": False}]
    assert Command.objects.get().parts[0]["media_type"] == "application/json"
    late = send(admin_client, form, "8", "1")
    assert (late.status_code, b"already been answered" in late.content) == (409, True)
    assert not conversation(admin_client, task).select("[data-view=form]")


def test_an_answer_to_an_older_form_is_refused(agent, admin_client):
    task = report(agent, status("input-required", "First", PART))
    form = conversation(admin_client, task).select_one("[data-view=form]")
    report(agent, status("input-required", "Second", PART))
    assert (send(admin_client, form, "7", "1").status_code, sent()) == (409, [])


@pytest.mark.parametrize(
    ("extension", "state", "part", "reason"),
    [
        (APPROVAL, "input-required", PART, "does not advertise"),
        (FORM, "input-required", PART | {"mediaType": "application/json"}, ""),
        (FORM, "input-required", PART | {"data": {"schema": {"$ref": "#"}}}, "$ref is not"),
        (FORM, "auth-required", PART, "input-required status"),
        (FORM, "working", PART, "input-required status"),
        (FORM, "completed", PART, "input-required status"),
    ],
)
def test_otherwise_it_is_ordinary_data(db, admin_client, extension, state, part, reason):
    task = report(program(extension), status(state, part))
    page = conversation(admin_client, task)
    assert [each["data-view"] for each in page.select("[data-view]")] == ["json"]
    assert (reason in page.text, bool(page.select("#composer")), open_form(task)) == (
        True,
        True,
        None,
    )


def test_no_form_is_drawn_on_the_task_page(agent, admin_client):
    task = report(agent, status("input-required", PART))
    assert not main_of(admin_client.get(task.get_absolute_url())).select("[data-view=form]")


def test_an_agents_names_and_labels_stay_text(agent, admin_client):
    names = ["action", "csrfmiddlewaretoken", '"><img>\0\ud83d', "__proto__"]
    properties = {name: {"type": "string", "description": name, "default": name} for name in names}
    schema = {"type": "object", "properties": properties}
    data = {"title": "<img>\ud83d", "order": names, "schema": schema}
    task = report(agent, status("input-required", PART | {"data": data}))
    form = conversation(admin_client, task).select_one("[data-view=form]")
    assert not form.select("img")
    send(admin_client, form, *(each["value"] for each in form.select("input")))
    assert sent() == [{name: name for name in names}]


def test_a_viewer_sees_a_disabled_form_and_is_refused(agent, client, viewer):
    give_grant(agent, viewer, "operate")
    client.force_login(viewer)
    page = conversation(client, report(agent, status("input-required", PART)))
    assert page.select("[data-view=form] fieldset[disabled]")
    assert send(client, page.select_one("[data-view=form]"), "7", "1").status_code == 403


def test_a_form_does_not_get_round_an_approval(agent, admin_client):
    approval = ask(agent, PART, request())
    assert not conversation(admin_client, approval.task).select("[data-view=form]")
    form = BeautifulSoup(f'<form hx-post="/entries/{approval.question_id}/form">', "html.parser")
    assert (send(admin_client, form.form, "7", "1").status_code, sent()) == (409, [])


def test_a_start_form_starts_one_task(admin_client):
    agent = served({"uri": FORM, "params": {"startForm": REFUND_FORM}})
    form = main_of(admin_client.get(f"/agents/{agent.pk}/new")).select_one("[data-view=form]")
    assert b"This field is required" in send(admin_client, form, "7").content
    first, repeat = (send(admin_client, form, "7", "1", "", "on") for _ in range(2))
    assert first["HX-Redirect"] == repeat["HX-Redirect"]
    assert sent() == [{"invoice": 7, "amount": 1, "urgent": True}]

    agent.card_json["capabilities"]["extensions"][0]["params"] = {
        "startForm": REFUND_FORM | {"order": ["amount", "invoice"]}
    }
    agent.save()
    assert b"has changed this form" in send(admin_client, form, "7", "1").content


def test_an_invalid_start_form_leaves_the_composer_and_says_why(admin_client):
    agent = served({"uri": FORM, "params": {"startForm": {"schema": {"type": "array"}}}})
    page = main_of(admin_client.get(f"/agents/{agent.pk}/new"))
    assert 'startForm.schema.type must be "object"' in page.text
    assert (len(page.select("#composer")), page.select("[data-view=form]")) == (1, [])


def test_long_running_tools_get_their_results_together(agent, admin_client):
    marks = {"adk_type": "function_call", "adk_is_long_running": True}
    calls = [{"data": {"id": each, "name": "ask_manager"}, "metadata": marks} for each in "ab"]
    task = report(agent, status("input-required", *calls))
    form = conversation(admin_client, task).select_one("[data-view=form]")
    assert b"Not valid JSON" in send(admin_client, form, "{oops", "fine").content
    send(admin_client, form, '{"ticket": 7}', "fine")
    assert sent() == [
        {"id": "a", "name": "ask_manager", "response": {"ticket": 7}},
        {"id": "b", "name": "ask_manager", "response": {"result": "fine"}},
    ]


def entered(page):
    return [each.get("value") for each in page.select("[data-view=form] input")]


@pytest.mark.parametrize("fate", ["refused", "asked again"])
def test_a_form_comes_back_filled_in_after_an_error(admin, admin_client, fate):
    say(admin, served({"uri": FORM}))
    task = answer(snapshot("input-required", said=message("Which?", PART, id="1")))
    form = conversation(admin_client, task).select_one("[data-view=form]")
    send(admin_client, form, "12345678901234567890", "2.5", "kept")
    if fate == "refused":
        lose_answer(Refused("No such invoice"))
    else:
        answer(snapshot("input-required", said=message("No such invoice", PART, id="2")))
    page = conversation(admin_client, task)
    assert entered(page) == ["12345678901234567890", "2.5", "kept", None]
    assert "Filled in from the last answer" in page.text


def test_another_form_starts_empty_and_a_changed_default_wins(agent, admin_client):
    def asked(**amount):
        form = copy.deepcopy(REFUND_FORM)
        form["schema"]["properties"]["amount"] |= amount
        task = report(agent, status("input-required", PART | {"data": form}))
        return conversation(admin_client, task)

    send(admin_client, asked().select_one("[data-view=form]"), "7", "400")
    page = asked(default=40)
    assert entered(page) == ["7", "40", None, None]
    send(admin_client, page.select_one("[data-view=form]"), "7", "40")
    assert entered(asked(type="integer")) == [None] * 4


def test_typing_is_not_carried_to_a_form_about_something_else(agent, admin_client):
    for title in "Refund A", "Refund A", "Refund B":
        form = PART | {"data": REFUND_FORM | {"title": title}}
        task = report(agent, status("working"), status("input-required", form))
        drawn = conversation(admin_client, task).select_one("[data-view=form]")
        assert drawn["data-continues"] == (f"{task.pk}:0" if task.turn == 1 else "")
