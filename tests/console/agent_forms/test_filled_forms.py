"""A form that takes no more input, and its answer, are shown by their labels."""

import pytest

from taskbay.protocol import exactjson
from taskbay.protocol.extensions import FORM, FORM_TYPE
from taskbay.protocol.parts import DataPart
from taskbay.protocol.transport import Refused
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.timeline.exports import as_json, as_markdown
from tests.approvals.requests import program, say, served
from tests.console.agent_forms.test_forms import conversation, send
from tests.console.pages import main_of
from tests.tasks.events import report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer

SCALE = {
    "title": "Scale",
    "order": ["rgn", "cnt", "drn", "txt"],
    "schema": {
        "type": "object",
        "properties": {
            "rgn": {"type": "string", "title": "Region", "enum": ["eu"], "enumNames": ["Europe"]},
            "cnt": {"type": "integer", "title": "<b>Count</b>"},
            "drn": {"type": "boolean", "title": "Drain"},
            "txt": {"type": "string", "title": "Note", "format": "multiline"},
        },
    },
}
GIVEN = [("Region", "Europe"), ("<b>Count</b>", "12345678901234567890"), ("Drain", "No")]


@pytest.fixture
def task(db):
    return report(program(), status("input-required", {"data": SCALE, "mediaType": FORM_TYPE}))


def fill_in(client, page, *more):
    send(client, page.select_one("[data-view=form]"), "0", "12345678901234567890", "", *more)


def rows(element):
    return [(each.text, each.find_next("dd").text) for each in element.select("dt")]


def test_the_form_and_its_answer_show_labels_and_the_api_keys(admin_client, task):
    fill_in(admin_client, conversation(admin_client, task))
    page = conversation(admin_client, task)
    assert rows(page.select_one(".question")) == [*GIVEN, ("Note", "Left empty")]
    assert rows(page.select_one(".sent")) == GIVEN
    assert not page.select("[data-view]")
    said = admin_client.get(f"/api/tasks/{task.pk}").json()["messages"][-1]
    assert said["parts"][0]["data"] == {"rgn": "eu", "cnt": 12345678901234567890, "drn": False}


def test_so_do_the_exports(admin_client, task):
    fill_in(admin_client, conversation(admin_client, task), "a\n![b](c)")
    task.conversation.refresh_from_db()
    markdown = as_markdown(task.conversation, "")
    assert (markdown.count("> - Region: Europe\n"), "rgn" in markdown) == (2, False)
    assert "> - Note:\n>   ```\n>   a\n>   ![b](c)\n>   ```\n" in markdown
    asked, answered = exactjson.loads(as_json(task.conversation))["entries"]
    assert asked["form"] == answered["form"]
    assert answered["form"]["fields"][0] == {"label": "Region", "value": "Europe"}


@pytest.mark.parametrize("fate", ["withdrawn", "in words", "other data"])
def test_a_form_that_got_no_values_shows_its_labels(admin, admin_client, task, fate):
    if fate == "withdrawn":
        report(task.agent, status("completed"))
    elif fate == "in words":
        say(admin, task.agent, task_id=task.pk)
    else:
        parts = (DataPart({"rgn": "eu", "undeclared": 1}),)
        submit(admin, Submission(agent=task.agent, task_id=task.pk, parts=parts))
    page = conversation(admin_client, task)
    assert [each.text for each in page.select(".question li")][::2] == ["Region", "Drain"]
    assert "no longer open" in page.select_one(".question").text
    assert not page.select("dt, .question [data-view]")


def test_a_start_form_gives_its_labels_to_the_titles(admin, admin_client):
    agent = served({"uri": FORM, "params": {"startForm": SCALE}})
    fill_in(admin_client, main_of(admin_client.get(f"/agents/{agent.pk}/new")))
    send_again(admin, lose_answer(Refused("Busy")))
    task = answer(snapshot("working"))
    assert task.title == task.conversation.title == ", ".join(map(": ".join, GIVEN))
    assert list(map(rows, conversation(admin_client, task).select(".sent"))) == [GIVEN, GIVEN]
