from decimal import Decimal

import pytest

from taskbay.protocol.extensions import A2UI, FORM, FORM_TYPE
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Command
from tests.a2ui.messages import at, button, c, column, create, data, part
from tests.approvals.requests import REFUND_FORM, program, served
from tests.tasks.events import report, status

ASKING = {"data": REFUND_FORM, "mediaType": FORM_TYPE}
VALUES = {"invoice": 12345678901234567890, "amount": Decimal("2.5")}


def sent():
    return [part["data"] for command in Command.objects.all() for part in command.parts]


def test_a_form_is_answered_once_and_only_with_values_that_fit(as_admin):
    task = report(program(), status("input-required", "Which?", ASKING))
    route, seen = f"POST /tasks/{task.pk}/form", {"questionId": questions.open_id(task)}
    assert "amount: Ensure" in as_admin.refused(route, seen | {"values": VALUES | {"amount": 501}})
    assert "values.notes" in as_admin.refused(route, seen | {"values": VALUES | {"notes": "x"}})
    assert "must be an object" in as_admin.refused(route, seen | {"values": []})

    first, repeat = (as_admin(route, seen | {"values": VALUES}, 202, key="k") for _ in range(2))
    assert first == repeat
    assert "other content" in as_admin.refused(route, seen | {"values": {}}, 409, key="k")
    assert "already been answered" in as_admin.refused(route, seen | {"values": VALUES}, 409)
    assert sent() == [VALUES | {"urgent": False}]
    assert Command.objects.get().filled_form["rows"][1] == ["Amount", "2.5"]


def test_an_answer_to_an_older_form_or_to_no_form_is_refused(as_admin):
    agent = program()
    older = questions.open_id(report(agent, status("input-required", "First", ASKING)))
    task = report(agent, status("input-required", "In words, please"))
    for seen, said in (older, "Nothing was sent"), (questions.open_id(task), "has no form"):
        body = {"questionId": seen, "values": VALUES}
        assert said in as_admin.refused(f"POST /tasks/{task.pk}/form", body, 409)
    assert sent() == []


def test_a_start_form_is_described_and_starts_one_conversation(as_admin):
    agent = served({"uri": FORM, "params": {"startForm": REFUND_FORM}})
    route = f"/agents/{agent.pk}/start-form"
    assert as_admin(f"GET {route}")["schema"] == REFUND_FORM["schema"]
    assert "amount: This field" in as_admin.refused(f"POST {route}", {"values": {"invoice": 7}})
    for _ in range(2):
        as_admin(f"POST {route}", {"values": VALUES, "private": True}, 202, key="k")
    assert sent() == [VALUES | {"urgent": False}]
    assert agent.conversations.get().private
    as_admin(f"GET /agents/{served().pk}/start-form", status=409)


def test_a_repeated_start_gets_its_command_although_the_form_has_gone_since(as_admin):
    agent = served({"uri": FORM, "params": {"startForm": REFUND_FORM}})
    route, body = f"POST /agents/{agent.pk}/start-form", {"values": VALUES}
    first = as_admin(route, body, 202, key="k")
    assert "other content" in as_admin.refused(route, body | {"private": True}, 409, key="k")
    agent.card_json = served().card_json
    agent.save()
    assert as_admin(route, body, 202, key="k") == first
    as_admin(route, body, 409)


def test_long_running_tools_get_all_their_results_together(as_admin):
    marks = {"adk_type": "function_call", "adk_is_long_running": True}
    calls = [{"data": {"id": each, "name": "ask"}, "metadata": marks} for each in "ab"]
    task = report(program(), status("input-required", *calls))
    route, seen = f"POST /tasks/{task.pk}/tool-results", {"questionId": questions.open_id(task)}
    assert "b: This field" in as_admin.refused(route, seen | {"results": {"a": "fine"}})
    as_admin(route, seen | {"results": {"a": {"ticket": 7}, "b": "fine"}}, 202)
    assert [each["response"] for each in sent()] == [{"ticket": 7}, {"result": "fine"}]


def order(label="Order"):
    context = {name: at(f"/{name}") for name in ("count", "note", "gift", "size")}
    sizes = [{"label": "Small", "value": "s"}, {"label": "Large", "value": "l"}]
    fields = (
        c("count", "TextField", label="Count", variant="number", value=at("/count")),
        c("note", "TextField", label="Note", value=at("/note")),
        c("gift", "CheckBox", label="Gift", value=at("/gift")),
        c("size", "ChoicePicker", label="Size", options=sizes, value=at("/size")),
    )
    return column(*fields, *button("order", label, context))


@pytest.fixture
def drawn(db):
    """A task that waits on a surface."""
    values = data({"count": "1", "note": "Kept", "gift": False, "size": ["s"]})
    return report(program(A2UI[0]), status("input-required", part([create(), order(), values])))


def press_of(surface, **values):
    ids = {field["label"]: field["id"] for field in surface["fields"]}
    body = {
        "button": surface["buttons"][0]["id"],
        "occasion": surface["occasion"],
        "values": {ids[label]: value for label, value in values.items()},
    }
    return f"POST /surfaces/{surface['id']}/press", body


def test_a_press_sends_what_was_entered_and_what_the_other_fields_show(as_admin, drawn):
    listed = f"/conversations/{drawn.conversation_id}/surfaces"
    (surface,) = as_admin.items(listed)
    assert [each["value"] for each in surface["fields"]] == ["1", "Kept", False, ["s"]]
    assert "Count" in as_admin.refused(*press_of(surface, Count="10-12"))
    assert "Size" in as_admin.refused(*press_of(surface, Size="xl"))
    route, body = press_of(surface, Gift=True, Size="l")
    assert "by its id" in as_admin.refused(route, body | {"values": {"Note": "By its label"}})

    assert as_admin(route, body, 202, key="k") == as_admin(route, body, 202, key="k")
    as_admin(route, body, 409)
    (message,) = sent()
    action = (message[0] if isinstance(message, list) else message)["action"]
    assert action["context"] == {"count": "1", "note": "Kept", "gift": True, "size": ["l"]}
    assert not as_admin.items(listed)[0]["takesInput"]


@pytest.mark.parametrize("typed", [{}, {"Token": "hush-typed"}])
def test_an_obscured_value_is_sent_and_never_given_out(as_admin, typed):
    field = c("token", "TextField", label="Token", variant="obscured", value=at("/token"))
    drawing = column(field, *button("go", "Go", {"token": at("/token")}))
    messages = part([create(), drawing, data({"token": "hush-given"})])
    task = report(program(A2UI[0]), status("input-required", messages))
    talk = f"/conversations/{task.conversation_id}"
    (surface,) = as_admin.items(f"{talk}/surfaces")
    command = as_admin(*press_of(surface, **typed), 202)

    assert typed.get("Token", "hush-given") in str(sent())
    later = [as_admin(f"GET {talk}/{each}") for each in ("surfaces", "export.json")]
    assert "hush" not in str([surface, command, later])


def test_a_surface_of_an_earlier_question_is_pressed_only_once_it_is_chosen(as_admin, drawn):
    (before,) = as_admin.items(f"/conversations/{drawn.conversation_id}/surfaces")
    task = report(drawn.agent, status("input-required", "Please use the button"))
    as_admin(*press_of(before), 409)
    route = f"POST /surfaces/{before['id']}/choose"
    as_admin(route, {"questionId": questions.open_id(drawn)}, 409)
    as_admin(*press_of(as_admin(route, {"questionId": questions.open_id(task)})), 202)
    assert len(sent()) == 1
