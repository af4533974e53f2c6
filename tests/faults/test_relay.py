"""Faults whose moment is too short for a run to hit."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Command, Conversation
from taskbay.tasks.relay import claims, loop, sender
from tests.support.scripted import task
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def remote(scripted_agent):
    return scripted_agent(lambda call: call.result({"task": task("completed")}))


@pytest.fixture
def send(admin, remote):
    registry.inspect(agent := Agent(), remote.url)
    registry.connect(agent)
    return lambda: submit(admin, Submission(agent=agent, parts=(TextPart("Hi"),)))


def attempt(command):
    Command.objects.filter(pk=command.pk).update(due_at=timezone.now())
    (claimed,) = claims.claim_due(0).commands
    asyncio.run(sender.dispatch(claimed))
    return Command.objects.select_related("agent").get(pk=command.pk)


@pytest.mark.parametrize(
    ("step", "error"), [("outbox.message_of", OSError), ("connector_for", OperationalError)]
)
def test_a_message_outlasts_a_long_outage_of_our_own_stores(send, remote, monkeypatch, step, error):
    def fail(_):
        raise error

    command = send()
    with monkeypatch.context() as patch:
        patch.setattr(f"{sender.__name__}.{step}", fail)
        for _ in range(len(sender.RETRY_SECONDS) + 2):
            command = attempt(command)
            assert (command.status, command.agent.last_error) == ("pending", "")
        Command.objects.update(attempts=len(sender.OUTAGE_RETRY_SECONDS))
        assert attempt(command).status == "failed"
    assert remote.calls == []
    assert attempt(send()).status == "succeeded"


def test_a_message_that_is_claimed_as_the_relay_stops_is_still_sent(send, remote, monkeypatch):
    command, claim_due = send(), claims.claim_due
    claiming, stopping = threading.Event(), threading.Event()

    def claim_slowly(*limits):
        claiming.set()
        stopping.wait(PATIENCE)
        return claim_due(*limits)

    async def stop_while_claiming():
        relay = asyncio.create_task(loop.run())
        await asyncio.to_thread(claiming.wait, PATIENCE)
        relay.cancel()
        await asyncio.sleep(0)
        stopping.set()
        await asyncio.wait([relay])

    monkeypatch.setattr(claims, "claim_due", claim_slowly)
    monkeypatch.setattr(loop, "_sweep", lambda: None)
    monkeypatch.setattr(loop, "GRACE_SECONDS", PATIENCE)
    asyncio.run(stop_while_claiming())
    assert (Command.objects.get(pk=command.pk).status, len(remote.calls)) == ("succeeded", 1)


# SQLite has one writer, in one process, and no row locks.
if connection.vendor == "postgresql":

    @pytest.mark.parametrize("model", [Conversation, Command])
    def test_rows_that_a_frozen_process_holds_keep_no_other_command_waiting(send, model):
        held, free = send(), send()
        locked, thaw = threading.Event(), threading.Event()

        def freeze():
            with transaction.atomic():
                pk = held.pk if model is Command else held.conversation_id
                model.objects.select_for_update(no_key=True).get(pk=pk)
                locked.set()
                thaw.wait(PATIENCE)
            connection.close()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(freeze)
            assert locked.wait(PATIENCE)
            claimed = claims.claim_due(0).commands
            thaw.set()
        assert claimed == [free]
        assert claims.claim_due(0).commands == [held]
