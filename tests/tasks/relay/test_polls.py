"""Polls that find nothing new."""

import asyncio
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from taskbay.protocol.parser import read_batch
from taskbay.tasks import push
from taskbay.tasks.models import Command, Task
from taskbay.tasks.relay import claims, follower, polls
from tests.approvals.requests import say, served
from tests.support.scripted import task as scripted_task
from tests.tasks.events import message, snapshot
from tests.tasks.relay.steps import answer


def asking(words="Sure?", task="t"):
    return snapshot("input-required", said=message(words), task=task)


def paused(admin, count=1):
    """Tasks that are claimed for a poll."""
    agent = served()
    for number in range(count):
        say(admin, agent)
        answer(asking(task=str(number)))
    Task.objects.update(due_at=timezone.now())
    return claims.claim_due(count).tasks


def test_a_quiet_poll_records_nothing_and_the_next_finds_news(relay, scripted_agent, monkeypatch):
    state = ["input_required"]

    def script(call):
        current = scripted_task(*state)
        call.result(current if call.method == "GetTask" else {"task": current})

    task = relay.send(relay.connect(scripted_agent(script, streaming=False))).task
    with monkeypatch.context() as patch:
        patch.delattr(follower, "changing")
        polled = relay.poll(task)
    assert (polled.lease, polled.quiet_polls) == (None, task.quiet_polls + 1)
    assert polled.due_at > task.due_at
    state[:] = ["completed"]
    assert relay.poll(task).is_finished


def test_quiet_polls_end_in_statements_that_do_not_grow(admin, django_assert_max_num_queries):
    tasks = paused(admin, 5)
    with django_assert_max_num_queries(4):
        assert polls._release_all(tasks) == [True] * 5
    assert not Task.objects.filter(lease__isnull=False).exists()


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda task: push.prompt(Task.objects.get()),
        lambda task: Command.objects.update(status="uncertain"),
        lambda task: claims.take_over(Task.objects.get(), task.pk),
    ],
    ids=["a push", "an answer in doubt", "another lease"],
)
def test_a_poll_is_not_quiet_after(admin, meanwhile):
    (task,) = paused(admin)
    meanwhile(task)
    assert polls._release_all([task]) == [False]
    assert Task.objects.get().lease


@pytest.mark.parametrize(("words", "problem"), [("Really?", ""), ("Sure?", "It was down.")])
def test_news_or_the_end_of_a_problem_is_recorded(admin, words, problem):
    (task,) = paused(admin)
    task.problem = problem
    batch = read_batch(json.dumps(asking(words, task.remote_id)))
    assert not asyncio.run(polls.release_if_quiet(task, batch))


def test_long_paused_tasks_fall_due_together_and_within_two_minutes():
    task, start = Task(state="TASK_STATE_INPUT_REQUIRED", quiet_polls=100), timezone.now()
    times = {
        at: polls.next_at(task, at) for at in (start + timedelta(seconds=n) for n in range(120))
    }
    assert all(112 < (due - at).total_seconds() <= 120 for at, due in times.items())
    assert len(set(times.values())) <= 31
