import pytest
from django.utils import timezone

from taskbay.db import prepared
from taskbay.tasks.models import Task
from tests.console.pages import add_task


def test_a_query_is_built_once_and_reads_as_the_orm_does(agent):
    built = []

    @prepared.select
    def read(*ids):
        built.append(len(ids))
        tasks = Task.objects.filter(pk__in=ids, forgotten=False).order_by("title")
        return tasks.values_list("pk", "created_at", "remote_id")

    tasks = [add_task(agent, title) for title in "abc"]
    Task.objects.filter(title="a").update(remote_id="back\\slash")
    stored = [list(row) for row in read.__wrapped__(*(task.pk for task in tasks))]
    built.clear()
    assert [read(task.pk) for task in tasks] == [[row] for row in stored]
    assert read(tasks[2].pk, tasks[1].pk) == stored[1:]
    assert built == [1, 2]
    with pytest.raises(TypeError):
        read("text")


def test_an_update_writes_each_calls_own_values(agent):
    @prepared.update
    def schedule(task_id, at):
        return Task.objects.filter(pk=task_id, agent__enabled=True), {"due_at": at, "turn": 7}

    first, second, now = add_task(agent, "a"), add_task(agent, "b"), timezone.now()
    assert [schedule(first.pk, now), schedule(second.pk, None), schedule(agent.pk, now)] == [
        1,
        1,
        0,
    ]
    assert list(Task.objects.order_by("title").values_list("due_at", "turn")) == [
        (now, 7),
        (None, 7),
    ]
