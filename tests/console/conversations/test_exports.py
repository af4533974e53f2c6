import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from markdown_it import MarkdownIt

from taskbay.agents.access import give_grant
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parts import TextPart
from taskbay.search.queries import find
from taskbay.tasks.commands.submit import Submission, submit
from tests.a2ui.messages import node, part
from tests.tasks.events import artifact, report, status


@pytest.fixture
def url(agent, admin):
    task = report(agent, status("working", "Counting"), status("input-required", "Which **one**?"))
    parts, shown = (TextPart("The pin is 1234"),), (TextPart("The pin is ••••"),)
    submit(admin, Submission(agent=agent, task_id=task.pk, parts=parts, shown=shown))
    report(
        agent,
        artifact({"data": {"invoice": 1234567890123456789}}, id="data"),
        artifact({"raw": "aGk=", "filename": "a](x).txt"}, id="file"),
        artifact(
            "ok \ud83d\r## admin\n```\n![chart](https://example.com/p.png) <script>", id="text"
        ),
        status("completed"),
    )
    return task.conversation.get_absolute_url()


def test_json_holds_all_that_is_shown_exactly(admin_client, url):
    response = admin_client.get(f"{url}/export.json")
    assert response["Content-Disposition"] == 'attachment; filename="t.json"'
    entries = json.loads(response.content)["entries"]
    assert [entry["place"] for entry in entries[:3]] == ["step", "question", "main"]
    assert entries[2]["parts"] == [{"text": "The pin is ••••"}]
    assert entries[3]["parts"] == [{"data": {"invoice": 1234567890123456789}}]
    assert entries[-1]["state"] == "TASK_STATE_COMPLETED"


def test_markdown_loads_nothing_and_lets_no_content_pass_for_an_author(admin_client, url):
    text = admin_client.get(f"{url}/export.md").text
    html = MarkdownIt("commonmark").render(text)
    assert "Which <strong>one</strong>?" in html
    assert html.count("<h2>admin") == 1
    assert html.count("<a ") == 1
    for absent in "<img", "<script", "Counting", "1234\n":
        assert absent not in html


def test_a_fence_that_one_part_leaves_open_does_not_free_the_next(admin_client, agent):
    task = report(agent, status("completed", "```sh\nmake", "![chart](https://example.com/p.png)"))
    text = admin_client.get(f"{task.conversation.get_absolute_url()}/export.md").text
    assert "<code>![chart](https://example.com/p.png)" in MarkdownIt().render(text)


def test_markdown_names_an_interface_and_leaves_out_its_source(admin_client, agent):
    agent.declared_extensions = [A2UI[0]]
    agent.save()
    task = report(agent, status("input-required", "Look", part(node("progress", value=5))))
    text = admin_client.get(f"{task.conversation.get_absolute_url()}/export.md").text
    assert ("> Look" in text, "drew an interface" in text, "progress" in text) == (
        True,
        True,
        False,
    )


def test_an_operator_renames_and_search_finds_the_new_title(client, agent, url, viewer, operator):
    for user, expected in (viewer, 403), (operator, 204):
        give_grant(agent, user, "operate")
        client.force_login(user)
        assert client.post(f"{url}/rename", {"title": " Quarterly\nclose "}).status_code == expected
    assert agent.conversations.get().title == "Quarterly close"
    assert len(find(viewer, "quarterly").items) == 1
    assert client.post(f"{url}/rename", {"title": " "}).status_code == 400


def test_steps_cost_a_markdown_export_nothing_and_a_json_export_few_queries(admin_client, agent):
    def queries(suffix):
        with CaptureQueriesContext(connection) as made:
            admin_client.get(f"/conversations/{task.conversation_id}/export.{suffix}")
        return len(made)

    task = report(agent, *(status("working", f"Step {n}", id=n) for n in "abc"))
    few = queries("md"), queries("json")
    report(agent, *(status("working", f"Step {n}", id=str(n)) for n in range(200)))
    assert (queries("md"), queries("json")) == few
    if connection.vendor == "sqlite":
        assert "entries_in_timeline" in task.conversation.entries.in_timeline().explain()
