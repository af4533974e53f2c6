"""The relay's steps, taken one at a time and without a network."""

import json

from django.utils import timezone

from taskbay.protocol.parser import read_batch
from taskbay.tasks.models import Source, Task
from taskbay.tasks.relay import claims, follower, sender


def answer(*events):
    """The next command leaves, and its agent answers so. Returns the task."""
    (command,) = claims.claim_due(0).commands
    return receive(command, *events)


def receive(command, *events):
    """The answer to a command that has left."""
    if not (task := sender._record_answer(command, read_batch(json.dumps(events)))):
        sender._end_without_task(command, None)
    elif task.lease:
        follower.release(task)
    return Task.objects.filter(commands=command).first()


def lose_answer(error=None):
    """The next command leaves, and nothing comes back but an error."""
    (command,) = claims.claim_due(0).commands
    sender._end_without_task(command, error)
    return command


def poll(task, *events):
    Task.objects.filter(pk=task.pk).update(due_at=timezone.now())
    (leased,) = claims._claim_tasks(1)
    follower.release(follower.record(leased, read_batch(json.dumps(events)), Source.POLL))
