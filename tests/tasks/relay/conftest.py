import asyncio

import pytest
from django.utils import timezone

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Command, Task
from taskbay.tasks.relay import claims, follower, sender
from tests.support.waiting import PATIENCE


class Relay:
    """The relay's work in this process, a call at a time, with agents on real sockets."""

    def __init__(self, user):
        self._user = user

    def connect(self, remote, dialect="", **fields):
        """`dialect`, such as "HTTP+JSON 0.3", is what a scripted agent's card is made to offer."""
        if dialect:
            binding, version = dialect.split()
            remote.card["supportedInterfaces"] = [
                {"url": remote.url, "protocolBinding": binding, "protocolVersion": version}
            ]
        registry.inspect(agent := Agent(**fields), remote.url)
        registry.connect(agent)
        return agent

    def send(self, agent, *parts, **target):
        """The command after its first try."""
        submit(self._user, Submission(agent=agent, parts=parts or (TextPart("Hi"),), **target))
        return self._dispatch()

    def try_again(self, command):
        Command.objects.filter(pk=command.pk).update(due_at=timezone.now())
        return self._dispatch()

    def poll(self, task):
        Task.objects.update(due_at=None)
        Task.objects.filter(pk=task.pk).update(due_at=timezone.now())
        (leased,) = claims.claim_due(1).tasks
        asyncio.run(asyncio.wait_for(follower.follow(leased), PATIENCE))
        return Task.objects.get(pk=task.pk)

    def _dispatch(self):
        (command,) = claims.claim_due(0).commands
        asyncio.run(asyncio.wait_for(sender.dispatch(command), PATIENCE))
        return Command.objects.get(pk=command.pk)


@pytest.fixture
def relay(transactional_db, admin):
    return Relay(admin)
