"""What much new work at once costs, and how it is shared."""

import asyncio
import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskbay.protocol.parser import read_batch
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command, Conversation, Task
from taskbay.tasks.relay import claims, follower, sender
from taskbay.turns import Shares, working_for
from tests.approvals.requests import say, served
from tests.support.scripted import status_update
from tests.tasks.events import artifact, report, snapshot, status


def statements_of(function, *arguments):
    with CaptureQueriesContext(connection) as statements:
        function(*arguments)
    return len(statements)


def test_a_round_pays_little_for_each_further_command(admin):
    agent, counts = served(), []
    for size in 1, 6:
        for _ in range(size):
            say(admin, agent)
        counts.append(statements_of(claims.claim_due, 0))
    assert not Command.objects.filter(status="pending").exists()
    assert counts[1] - counts[0] <= 5 * 6


def test_a_command_that_cannot_be_claimed_spares_the_rest_of_its_round(admin, monkeypatch):
    agent, redraw = served(), outbox.redraw
    first, broken, last = (say(admin, agent) for _ in range(3))

    def fail_for_one(change, command):
        redraw(change, command)
        if command == broken:
            raise ValueError

    monkeypatch.setattr(outbox, "redraw", fail_for_one)
    assert claims.claim_due(0).commands == [first, last]
    assert Command.objects.get(status="pending", lease=None) == broken


def test_a_relay_that_is_behind_with_an_agent_leaves_its_commands_to_another(admin):
    crowded, quiet = served(), served()
    left, taken = say(admin, crowded), say(admin, quiet)
    assert claims.claim_due(0, behind=[crowded.pk]).commands == [taken]
    assert claims.claim_due(0, behind=[crowded.pk]).next_at > taken.due_at
    assert claims.claim_due(0).commands == [left]


def test_an_answer_that_waits_for_its_turn_is_taken_whole():
    starts, events = Shares(1), read_batch(json.dumps([snapshot("working"), status("completed")]))

    async def run():
        working_for.set("agent")
        ended = asyncio.Event()

        async def trickle():
            for received in events:
                yield received
                await asyncio.sleep(0.01)
            ended.set()

        async def read():
            return [batch async for batch in follower.batches(trickle(), starts.place())]

        async with starts.place():
            reading = asyncio.create_task(read())
            await ended.wait()
            assert starts.behind_by(2) == ["agent"]
        assert await reading == [list(events)]
        assert starts.behind_by(1) == []

    asyncio.run(run())


def test_a_whole_answer_is_one_short_transaction_that_wakes_no_relay(admin, monkeypatch):
    agent, wakeups = served(), []
    for remote_id in "warm", "t":
        say(admin, agent)
        (command,) = claims.claim_due(0).commands
        events = snapshot("working", task=remote_id), artifact("Hi", task=remote_id)
        batch = read_batch(json.dumps([*events, status("completed", task=remote_id)]))
        monkeypatch.setattr(outbox, "announce", wakeups.append)
        count = statements_of(sender._record_answer, command, batch)
    assert count <= 23
    assert set(Task.objects.values_list("lease", "due_at")) == {(None, None)}
    assert wakeups == []


def test_a_batch_pays_little_for_each_further_task_that_it_opens(agent):
    counts = [
        statements_of(
            report, agent, *(status_update("working", "Hi", f"{run}{n}") for n in range(size))
        )
        for run, size in (("warm", 1), ("one", 1), ("many", 11))
    ]
    assert counts[2] - counts[1] <= 10 * 12


def test_tasks_that_a_batch_opens_share_the_conversations_of_their_contexts(agent):
    def opening(task, context):
        return {
            "statusUpdate": status("working", task=task)["statusUpdate"] | {"contextId": context}
        }

    report(agent, opening("a", "old"))
    report(agent, *map(opening, "bcdef", ["old", "new", "new", "", ""]))
    homes = [
        sorted(task.remote_id for task in each.tasks.all()) for each in Conversation.objects.all()
    ]
    assert sorted(homes) == [["a", "b"], ["c", "d"], ["e"], ["f"]]
