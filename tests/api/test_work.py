"""Claiming, the lists' filters, trails and exports."""

import pytest

from taskbay.agents.access import give_grant
from taskbay.audit import chain
from taskbay.tasks.models import Task
from tests.api.wire import audited
from tests.inbox.work import ask, say, served_agent, settle
from tests.tasks.events import artifact, report, status
from tests.test_access_walk import streamed


@pytest.mark.parametrize("kind", ["tasks", "commands"])
def test_work_is_claimed_by_one_person_at_a_time(as_admin, as_operator, admin, operator, kind):
    give_grant(agent := served_agent(), operator, "operate")
    route = f"/{kind}/{(ask(agent) if kind == 'tasks' else settle(say(admin, agent))).pk}"
    people = as_operator.items(f"{route}/assignees")
    assert [each["username"] for each in people] == ["admin", "operator"]

    as_operator(f"POST {route}/claim", status=204)
    for act in "claim", "release":
        assert as_admin(f"POST {route}/{act}", status=409)["error"]["code"] == "claimed"
    assert as_admin(f"PUT {route}/assignment", {"username": "admin"})["username"] == "admin"
    as_admin(f"POST {route}/release", status=204)
    assert as_operator(f"GET {route}/assignment")["username"] is None


def test_a_dismissed_send_leaves_the_inbox(as_admin, admin):
    send = settle(say(admin, served_agent()))
    assert [each["commandId"] for each in as_admin.items("/inbox")] == [str(send.pk)]
    as_admin(f"POST /commands/{send.pk}/dismiss", status=204)
    as_admin(f"POST /commands/{send.pk}/dismiss", status=409)
    assert as_admin.items("/inbox") == []


def test_only_a_forgotten_task_is_checked_again(as_admin):
    task = ask(served_agent())
    for forgotten in False, True:
        Task.objects.update(forgotten=forgotten, due_at=None)
        as_admin(f"POST /tasks/{task.pk}/check", status=202)
        assert bool(Task.objects.get().due_at) == forgotten


def test_lists_narrow_by_state_and_by_who_started_the_work(as_admin, admin, agent):
    def ids(path):
        return [each["id"] for each in as_admin.items(path)]

    waiting, own = ask(agent), report(agent, status("working", task="own"))
    Task.objects.filter(pk=own.pk).update(started_by=admin)
    sent = str(settle(say(admin, served_agent())).conversation_id)

    assert ids("/tasks?mine=true") == [str(own.pk)]
    assert (
        ids("/conversations?mine=true") == ids("/conversations?state=MESSAGE_UNCERTAIN") == [sent]
    )
    (listed,) = as_admin.items("/conversations?state=input-required")
    assert (listed["id"], listed["state"]) == (str(waiting.conversation_id), waiting.state)


def test_a_reader_gets_a_tasks_trail(as_admin, as_operator, operator, agent):
    give_grant(agent, operator, "read")
    task = ask(agent)
    as_admin(f"POST /tasks/{task.pk}/claim", status=204)
    (line,) = as_operator.items(f"/tasks/{task.pk}/trail")
    assert (line["actor"], line["text"]) == ("admin", "claimed the task")


@pytest.mark.parametrize("suffix", ["md", "json"])
def test_an_export_is_the_consoles(admin_client, agent, suffix):
    path = f"/conversations/{ask(agent).conversation_id}/export.{suffix}"
    ours, theirs = admin_client.get(f"/api{path}"), admin_client.get(path)
    assert "Ship it?" in ours.text
    assert (ours.text, ours["Content-Disposition"]) == (theirs.text, theirs["Content-Disposition"])


def test_the_audit_log_is_exported_as_filtered_and_that_is_audited(
    transactional_db, admin_client, agent
):
    rows = streamed(admin_client.get("/api/audit.csv?action=agent.connected")).splitlines()
    assert [b"Nightly build" in row for row in rows] == [False, True]
    detail = {"action": "agent.connected", "head": chain.head().digest}
    assert audited("audit.exported") == [("admin", detail)]


def test_files_are_listed_newest_first_a_page_at_a_time(as_admin, agent):
    files = {"raw": "AAE=", "filename": "a.bin"}, {"text": "b", "filename": "b.txt"}
    task = report(agent, *(artifact("Words", file, id=file["filename"]) for file in files))
    route = f"GET /conversations/{task.conversation_id}/files?limit=1"
    first = as_admin(route)
    second = as_admin(f"{route}&cursor={first['next']}")
    assert [each["part"] for each in first["items"]] == [files[1]]
    assert [each["part"]["url"][:15] for each in second["items"]] == ["/api/artifacts/"]
    assert second["next"] is None
