from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from console.inbox.rows import listing
from taskbay.inbox import assignments, deadlines, queries
from taskbay.inbox.models import Deadline
from taskbay.inbox.queries import View
from tests.inbox.work import ask
from tests.notifications.worker import told
from tests.tasks.events import report, status


def in_hours(hours):
    return timezone.now() + timedelta(hours=hours)


def paged(user, view, size, between=lambda: None):
    seen, after = [], ""
    while True:
        ids, after = queries.page(view, queries.sources(user, view), after, size)
        assert ids
        seen += ids
        if not after:
            return seen
        between()


@pytest.mark.parametrize("view", [View.NEEDS_YOU, View.MINE, View.ACTIVE])
def test_overdue_tasks_come_first_on_pages_of_any_size(admin, agent, view):
    tasks, tie = [ask(agent, str(n)) for n in range(6)], in_hours(-2)
    for task, due in zip(tasks, [in_hours(-1), None, tie, tie, in_hours(1), None], strict=True):
        assignments.claim(admin, task)
        assignments.set_due(admin, task, due)
    ids = [task.pk for task in tasks]
    for size in range(1, 8):
        assert paged(admin, view, size) == [*sorted(ids[2:4]), ids[0], ids[5], ids[4], ids[1]]


def test_a_task_that_falls_due_between_two_pages_is_listed_once(admin, agent, monkeypatch):
    tasks = [ask(agent, str(n)) for n in range(3)]
    assignments.set_due(admin, tasks[0], in_hours(1))
    later = in_hours(2)
    seen = paged(admin, View.ACTIVE, 1, lambda: monkeypatch.setattr(timezone, "now", lambda: later))
    assert seen == [task.pk for task in reversed(tasks)]


def test_its_holder_is_told_once_and_its_end_clears_it(agent, people, sweep):
    assignments.claim(people[0], task := ask(agent))
    assignments.set_due(people[1], task, in_hours(-1))
    sweep(), sweep()
    assert told("overdue") == ["ada"]
    assert listing(people[0], View.MINE).items[0].is_overdue
    report(agent, status("completed"))
    assert not listing(people[0], View.DONE).items[0].is_overdue
    deadlines.forget_finished()
    assert not Deadline.objects.exists()


def test_the_api_sets_keeps_and_removes_a_due_time(call, agent, people):
    path = f"tasks/{ask(agent).pk}/assignment"

    def put(**body):
        response = call(people[0], "put", path, body)
        stored = call(people[0], "get", path).json()
        return response.status_code, stored["username"], stored["dueAt"]

    due = "2040-01-01T08:00:00+00:00"
    assert put(username="bo", dueAt="2040-01-01T09:00:00+01:00") == (200, "bo", due)
    for bad in "2040-01-01T09:00", "0001-01-01T00:00:00+14:00", "soon":
        assert put(username="cy", dueAt=bad) == (400, "bo", due)
    assert put(username="nobody", dueAt=None) == (400, "bo", due)
    assert put(username=None) == (200, None, due)
    assert put(username="cy", dueAt=None) == (200, "cy", None)


def test_a_typed_time_is_local(admin_client, agent):
    task = ask(agent)

    def post(**fields):
        data = {"username": "admin", "zone": "Europe/Paris"} | fields
        return admin_client.post(f"/inbox/{task.pk}/assign", data)

    skipped = post(due="2027-03-28T02:30")
    assert ('value="2027-03-28T02:30"' in skipped.text, assignments.holder_of(task)) == (True, None)
    post(due="2027-07-01T09:00"), post()
    assert deadlines.due_at(task) == datetime(2027, 7, 1, 7, tzinfo=UTC)
    post(due="")
    assert deadlines.due_at(task) is None


def test_a_name_has_any_case_and_a_time_any_offset_but_is_no_number(call, agent, people):
    path = f"tasks/{ask(agent).pk}/assignment"
    far = call(people[0], "put", path, {"username": None, "dueAt": "2999-01-02T00:00+23:00"})
    assert far.json()["dueAt"] == "2999-01-01T01:00:00+00:00"
    assert call(people[0], "put", path, {"username": "Bo"}).json()["username"] == "bo"
    for number in "29990101", 3600:
        assert call(people[0], "put", path, {"username": None, "dueAt": number}).status_code == 400
