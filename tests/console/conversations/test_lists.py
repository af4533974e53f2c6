import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console.common.pagination import PAGE_SIZE
from taskbay.agents import registry
from taskbay.agents.access import give_grant
from taskbay.agents.models import Grant
from taskbay.inbox.models import Item
from taskbay.protocol.events import State
from taskbay.protocol.parts import TextPart, to_stored
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Conversation, Entry, Task
from tests.console.pages import add_task, main_of, titles

LISTS = ["/inbox", "/tasks", "/conversations"]


@pytest.fixture
def other_agent(db):
    other = registry.webhook_agent("Other")
    registry.connect(other)
    return other


def add_question(agent, title, text="Ship it?", **fields):
    task = add_task(agent, title, State.INPUT_REQUIRED, **fields)
    task.question = Entry.objects.create(
        conversation=task.conversation,
        position=1,
        version=1,
        redrawn=1,
        parts=[to_stored(TextPart(text=text))],
    )
    task.save()
    with changing(task.conversation_id) as change:
        change.moved(task)
    return task


@pytest.mark.parametrize("path", LISTS)
def test_a_list_holds_only_what_grants_cover(client, viewer, agent, other_agent, path):
    add_question(agent, "Granted")
    add_question(other_agent, "Not granted")
    client.force_login(viewer)
    assert "Ask an admin" in main_of(client.get(path)).text
    give_grant(agent, viewer, "read")
    assert titles(client.get(path)) == ["Granted"]
    assert b"Other" not in client.get(path).content


@pytest.mark.parametrize("path", ["/tasks", "/conversations"])
def test_filters_narrow_a_list(admin_client, admin, agent, other_agent, path):
    add_task(agent, "Mine", started_by=admin)
    add_task(agent, "Done", State.COMPLETED)
    add_task(other_agent, "Elsewhere")
    assert titles(admin_client.get(path, {"agent": other_agent.pk})) == ["Elsewhere"]
    assert titles(admin_client.get(path, {"state": State.COMPLETED})) == ["Done"]
    assert titles(admin_client.get(path, {"mine": "on"})) == ["Mine"]
    assert "no such agent" in main_of(admin_client.get(path, {"agent": "\0"})).text


@pytest.mark.parametrize("path", LISTS)
def test_pages_list_each_row_once_even_at_equal_times(admin_client, agent, path):
    expected = [add_question(agent, f"Task {n:03}").title for n in range(PAGE_SIZE + 3)]
    for model in (Task, Conversation):
        model.objects.update(created_at=timezone.now(), updated_at=timezone.now())
    Item.objects.update(created_at=timezone.now())
    first = admin_client.get(path)
    second = admin_client.get(path + main_of(first).select_one("[rel=next]")["href"])
    assert sorted(titles(first) + titles(second)) == expected
    assert not main_of(second).select("[rel=next]")
    assert admin_client.get(path, {"after": "nonsense"}).status_code == 400


@pytest.mark.parametrize("path", [*LISTS, "/agents"])
def test_more_rows_cost_no_more_queries(admin_client, admin, path):
    counts = []
    for _ in range(3):
        registry.connect(agent := registry.webhook_agent("Another"))
        add_question(agent, "Task", started_by=admin)
        with CaptureQueriesContext(connection) as queries:
            assert len(titles(admin_client.get(path))) == len(counts) + 1
        counts.append(len(queries))
    assert len(set(counts)) == 1


def test_the_inbox_holds_unanswered_questions_and_counts_them(admin_client, agent):
    add_question(agent, "Open", "Ship <b>42</b> \ud83d?")
    add_question(agent, "Answered", replied=True)
    add_task(agent, "Busy")
    response = admin_client.get("/inbox")
    assert titles(response) == ["Open"]
    assert "Ship <b>42</b> \ufffd?" in main_of(response).text
    page = BeautifulSoup(admin_client.get("/agents").content, "html.parser")
    assert page.select_one("#inbox-count").text == "1 waiting"


def test_the_inbox_leads_to_the_task_if_its_conversation_is_not_readable(client, viewer, agent):
    task = add_question(agent, "Routed", skill_id="refunds")
    Grant.objects.create(agent=agent, user=viewer, skill_id="refunds")
    client.force_login(viewer)
    assert main_of(client.get("/inbox")).select_one(".row-link")["href"] == f"/tasks/{task.pk}"


def test_an_unknown_state_is_shown_in_its_own_word(admin_client, agent):
    add_task(agent, "Odd", "TASK_STATE_ON_HOLD")
    assert main_of(admin_client.get("/tasks")).select_one("[data-state]").text == "On hold"
