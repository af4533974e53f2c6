"""Work that was open before questions had ids."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from artifacts import store
from taskbay.errors import Conflict
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.transport import Refused, UnknownTask
from taskbay.tasks.commands.submit import send_again
from taskbay.tasks.models import Command, Conversation, Entry, Quota, Surface, Task
from taskbay.tasks.relay import claims, follower
from tests.a2ui.messages import part
from tests.approvals.requests import program, say, served
from tests.console.surfaces.test_pages import CARD, LOGIN, pressing
from tests.tasks.events import artifact, message, report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer, poll, receive

pytestmark = pytest.mark.django_db(transaction=True)

RELEASED = ("tasks", "0003_obscured_paths")
REMEMBERED_SINCE = (
    "question",
    "may_be_answered",
    "is_plain",
    "said_more",
    "unasked",
    "asking_since",
)


def asks(words, **fields):
    return snapshot("input-required", said=message(words, id=words), **fields)


def upgrade(prepare):
    """Take away all that the release did not store, and migrate."""
    try:
        apps = MigrationExecutor(connection).migrate([RELEASED]).apps
        for task in apps.get_model("tasks", "Task").objects.all():
            task.memory = {k: v for k, v in task.memory.items() if k not in REMEMBERED_SINCE}
            task.save()
        prepare(apps)
    finally:
        call_command("migrate", verbosity=0)


def test_unsent_replies_keep_their_questions(admin):
    agent = served()
    tasks = []
    for name in "moves on", "waits", "is forgotten":
        say(admin, agent)
        tasks.append(answer(asks("Staging?", task=name)))
    moves_on, waits, forgotten = tasks
    refused = say(admin, agent, task_id=moves_on.pk)
    lose_answer(Refused("Busy"))
    follower.release(forgotten, UnknownTask("Gone"))
    first, second = (say(admin, agent, task_id=waits.pk) for _ in range(2))

    upgrade(lambda apps: apps.get_model("tasks", "Command").objects.update(turn=0))

    assert Task.objects.waiting().get() == moves_on
    Task.objects.exclude(pk=moves_on.pk).update(due_at=None)
    poll(moves_on, asks("Production?", task="moves on"))
    with pytest.raises(Conflict, match="asked something else"):
        send_again(admin, Command.objects.get(pk=refused.pk))
    (leaving,) = claims.claim_due(0).commands
    assert leaving == first
    receive(leaving, snapshot("working", task="waits"))
    assert claims.claim_due(0).commands == [second]


def test_surfaces_still_take_their_answers(admin, admin_client):
    agent = program(A2UI[0])
    waiting = report(agent, status("input-required", part(CARD), task="waiting"))
    drawing = report(agent, status("working", part(LOGIN), task="drawing"))
    pressing(admin_client, report(agent, status("input-required", part(CARD), task="resent")))()
    (failed,) = Command.objects.all()
    Command.objects.update(status="failed")
    send_again(admin, failed)

    def name_the_first_press(apps):
        apps.get_model("tasks", "Surface").objects.exclude(answer=None).update(answer=failed.pk)

    upgrade(name_the_first_press)

    assert Surface.objects.get(entry__task=failed.task_id).is_answered
    report(agent, status("input-required", "Sign in", task="drawing"))
    assert [pressing(admin_client, task)().status_code for task in (waiting, drawing)] == [200, 200]


def test_stored_work_is_weighed_and_charged(agent):
    report(agent, artifact("It begins. "), {"message": message("Hello")})
    report(agent, artifact("x" * 300_000, append=True))
    # As earlier releases kept it: the original as a blob, and a body that names the file by URL.
    task = report(agent, artifact({"url": "/api/artifacts/0"}, id="file"))
    file = task.events.latest("number")
    file.blob = store.stage(bytes(len(file.body) + 1000))
    file.save()
    Task.objects.update(received_bytes=task.received_bytes + 1000)

    def figures():
        entries = Entry.objects.order_by("pk")
        charged = [
            each.received_bytes for each in (*Task.objects.all(), *Conversation.objects.all())
        ]
        weights = [each.weight for each in entries]
        return [each.excerpt for each in entries], Quota.of(agent.pk).used_bytes, charged, weights

    *exact, weights = figures()
    upgrade(lambda apps: None)
    assert figures() == (*exact, pytest.approx(weights, abs=50))
    assert any(exact[0])


def test_stored_surfaces_keep_what_their_agents_asked_for():
    agent = program(A2UI[0])
    wrapped = part({"value": LOGIN}) | {"metadata": {"data_part_compat": True}}
    report(agent, status("working", wrapped), status("working", part([CARD]), task="bare"))
    upgrade(lambda apps: None)
    stored = Surface.objects.order_by("dialect").values_list("sends_data", "wrapped")
    assert list(stored) == [(True, True), (False, False)]
