"""One owner's backlog holds up nobody else."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from taskbay.db.threads import Pool
from taskbay.notifications import services
from taskbay.protocol import transport
from taskbay.protocol.parser import read_batch
from taskbay.tasks.models import Source, Task
from taskbay.tasks.relay import claims, follower, loop, sender
from taskbay.turns import Lanes, working_for
from tests.approvals.requests import say, served
from tests.console.pages import add_task
from tests.support.waiting import PATIENCE, wait_for
from tests.tasks.events import artifact, snapshot


def test_a_round_of_commands_has_a_share_for_each_agent(admin):
    busy, quiet = served(), served()
    for _ in range(3 * claims.COMMANDS_A_ROUND):
        say(admin, busy)
    last = say(admin, quiet)
    claimed = claims.claim_due(0).commands
    assert last in claimed[:2]
    assert len(claimed) <= claims.COMMANDS_A_ROUND


@pytest.mark.django_db
def test_a_round_of_polls_has_a_share_for_each_agent_that_is_not_busy():
    crowded, quiet = served(), served()
    for agent in [crowded] * 8 + [quiet]:
        last = add_task(agent, "Polled", due_at=timezone.now())
    assert last in claims.claim_due(4).tasks
    Task.objects.update(due_at=timezone.now())
    assert claims.claim_due(4, busy=[crowded.pk]).tasks == [last]


@pytest.mark.django_db
def test_a_full_relay_still_follows_an_agent_that_has_little():
    *crowded, quiet = served(), served(), served()
    *_, last = (add_task(agent, "Polled", due_at=timezone.now()) for agent in (*crowded, quiet))
    running = {n: loop.Work(crowded[n % 2].pk, None) for n in range(loop.MAX_TASKS)}
    assert claims.claim_due(*loop._room_beside(running)).tasks == [last]


def test_a_silent_name_server_holds_up_no_other_host(monkeypatch):
    look_up, thaw = socket.getaddrinfo, threading.Event()

    def silent_for_one(host, *arguments, **options):
        if host == "silent.invalid":
            thaw.wait(2 * PATIENCE)
        return look_up("127.0.0.1", *arguments, **options)

    async def resolve():
        stuck = [asyncio.create_task(transport._resolve("silent.invalid")) for _ in range(100)]
        await asyncio.sleep(0)
        try:
            assert await asyncio.wait_for(transport._resolve("localhost"), PATIENCE)
            stuck.pop().cancel()
        finally:
            thaw.set()
        return await asyncio.gather(*stuck)

    monkeypatch.setattr(socket, "getaddrinfo", silent_for_one)
    assert asyncio.run(resolve()) == [["127.0.0.1"]] * 99


def test_a_destination_that_trickles_gives_its_lane_back(scripted_agent, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(services, "SEND_SECONDS", 0.2)
    remote = scripted_agent(lambda call: call.trickle(b" ", "application/json"))
    for complaint in "did not answer within", "has not finished answering":
        with pytest.raises(services.Undelivered, match=complaint):
            services.read_url(remote.url).send("Title", "link")
    wait_for(lambda: len(remote.calls) == 1)


def test_a_pool_serves_a_newcomer_before_a_backlog():
    pool, order = Pool("test", 1), []

    async def call(owner):
        working_for.set(owner)
        await pool.run(order.append, owner)

    @async_to_sync
    async def run():
        await asyncio.gather(*map(call, ["busy"] * 20 + ["quiet"]))

    run()
    assert (order.index("quiet"), len(order)) == (1, 21)


class Stuck:
    """Lanes in which the first job of the owner `stuck` runs until the block ends."""

    def __init__(self, width):
        self.lanes, self.done = Lanes(width), []
        self._begun, self._freed = threading.Event(), threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def run(self, owner, name):
        self.lanes.run(owner, self._note, name)

    def __enter__(self):
        self._first = self._thread.submit(self.lanes.run, "stuck", self._hang)
        self._begun.wait()
        return self

    def __exit__(self, *_):
        self._freed.set()
        self._first.result()

    def _hang(self):
        self._begun.set()
        self._freed.wait()

    def _note(self, name):
        if name == "fails":
            raise OSError
        self.done.append(name)


def test_a_stuck_owner_takes_one_lane_and_its_jobs_follow_once_each():
    with Stuck(width=2) as stuck:
        for name in "first", "fails", "second", "first":
            stuck.run("stuck", name)
        stuck.run("other", "other")
        assert stuck.done == ["other"]
    assert stuck.done == ["other", "first", "second"]


def test_owners_take_turns_at_full_lanes():
    with Stuck(width=1) as stuck:
        for name in "stuck 1", "a 1", "a 2", "a 3", "b 1":
            stuck.run(name.split()[0], name)
        assert stuck.done == []
    assert stuck.done == ["a 1", "b 1", "stuck 1", "a 2", "a 3"]


def test_a_stream_that_is_always_writing_keeps_its_lease(admin):
    say(admin, served())
    (command,) = claims.claim_due(0).commands
    task = sender._record_answer(command, read_batch(json.dumps(snapshot("working"))))
    Task.objects.update(due_at=timezone.now())  # Each renewal has found it locked.
    follower.record(task, read_batch(json.dumps(artifact("More"))), Source.ANSWER)
    assert claims.claim_due(1).tasks == []
