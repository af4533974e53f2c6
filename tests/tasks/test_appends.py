import itertools
import json
import random
import threading
import uuid
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from taskbay.protocol.parser import read_batch
from taskbay.tasks import appends, excerpts, quotas
from taskbay.tasks.appends import Append, Appender
from taskbay.tasks.changes import changing, group_of
from taskbay.tasks.fold.timeline import Memory
from taskbay.tasks.ingest import ingest
from taskbay.tasks.models import Conversation, Quota, Receipt, Source, Task
from tests.support.waiting import PATIENCE
from tests.tasks.events import artifact, message, report, shown, status, thought

names = map(str, itertools.count())


def streaming(agent, **ids):
    name = next(names)
    begun = artifact("Begun.", task=name, append=True)
    begun["artifactUpdate"] |= ids
    return report(agent, begun)


def append(task, *texts):
    events = [artifact(text, task=task.remote_id, append=True) for text in texts]
    return Append.of(task, read_batch(json.dumps(events)), Source.WEBHOOK)


def statements_of(appender, batch):
    with CaptureQueriesContext(connection) as queries:
        assert all(appender.commit(batch))
    return len(queries)


def test_forty_streams_take_as_many_statements_as_one(agent):
    appender, tasks = Appender(), [streaming(agent) for _ in range(40)]
    appender.commit([append(task, " One.") for task in tasks])
    alone = statements_of(appender, [append(tasks[0], " Two.")])
    assert statements_of(appender, [append(task, " Two.") for task in tasks[1:]]) == alone
    assert {text for task in tasks for text in shown(task)} == {"Begun. One. Two."}


def test_tokens_in_statuses_are_appends_too(agent):
    def token(task, number):
        event = status("working", f" w{number}", id=str(number), utterance="u", task=task)
        return json.dumps([event])

    tasks = [report(agent, *(json.loads(token(n, each))[0] for each in (1, 2))) for n in "ab"]

    def commit(number):
        batches = [(task, read_batch(token(task.remote_id, number))) for task in tasks]
        return appender.commit([Append.of(*each, Source.WEBHOOK) for each in batches])

    appender = Appender()
    assert commit(3) == [True, True]
    assert commit(3) == [False, False]  # A repeated id, which `ingest` knows what to do with.
    assert [shown(task) for task in tasks] == [[" w1 w2 w3"]] * 2


def test_one_commit_is_one_wake_up(agent, monkeypatch):
    tasks, sent = [streaming(agent), streaming(agent)], []
    monkeypatch.setattr(appends, "announce_all", lambda groups: sent.append(set(groups)))
    Appender().commit([append(task, "More") for task in tasks])
    assert sent == [{group_of(task.conversation_id) for task in tasks}]


def test_two_tasks_of_a_conversation_and_two_appends_of_a_task_share_a_commit(agent):
    one, two = (streaming(agent, contextId="same") for _ in range(2))
    appender, before = Appender(), Conversation.objects.get().version
    for _ in range(2):
        assert all(appender.commit([append(one, "a"), append(two, "b"), append(one, "c")]))
    assert (shown(one), shown(two)) == (["Begun.acac"], ["Begun.bb"])
    assert Conversation.objects.get().version == before + 2


def test_what_was_written_in_between_is_not_overwritten(agent):
    appender, task = Appender(), streaming(agent)
    appender.commit([append(task, "1")])
    report(agent, artifact("2", task=task.remote_id, append=True))
    assert appender.commit([append(task, "3")]) == [True]
    report(agent, status("completed", task=task.remote_id))
    assert appender.commit([append(task, "4")]) == [False]
    assert (shown(task), task.events.count()) == (["Begun.123"], 5)


def lose_lease(task):
    Task.objects.filter(pk=task.pk).update(lease=uuid.uuid4())


def fill_quota(task):
    Task.objects.filter(pk=task.pk).update(received_bytes=Quota.of(task.agent_id).task_mb << 20)


def grow_heavy(task):
    task.entries.update(weight=excerpts.LIGHT)


def delete(task):
    Conversation.objects.filter(pk=task.conversation_id).delete()


def break_fold(task):
    Task.objects.filter(pk=task.pk).update(memory=task.memory | {"drafts": {"said": 99}})


@pytest.mark.parametrize("trouble", [lose_lease, fill_quota, grow_heavy, delete, break_fold])
def test_one_that_cannot_be_appended_is_left_whole_and_spares_the_others(agent, trouble):
    first, troubled, last = (streaming(agent) for _ in range(3))
    trouble(troubled)
    stored = Appender().commit([append(task, "More") for task in (first, troubled, last)])
    assert stored == [True, False, True]
    assert troubled.events.count() <= 1
    assert shown(first) == shown(last) == ["Begun.More"]


def test_appends_are_charged_as_any_other_events(agent):
    appender, tasks = Appender(), [streaming(agent) for _ in range(3)]
    for _ in range(3):
        assert all(appender.commit([append(task, "x" * 10_000) for task in tasks]))
    charged = Quota.of(agent.pk).used_bytes
    quotas.recount()
    assert charged == Quota.of(agent.pk).used_bytes == 3 * 2 * quotas.BLOCK


def test_a_stream_that_keeps_writing_keeps_its_lease(agent):
    task = streaming(agent)
    task.lease, task.due_at = uuid.uuid4(), timezone.now() + timedelta(seconds=1)
    task.save()
    assert Appender().commit([append(task, "More")]) == [True]
    assert Task.objects.get().due_at > task.due_at + timedelta(seconds=5)


def test_an_append_under_a_tasks_next_lease_is_known_to_be_stored(agent):
    appender, task = Appender(), streaming(agent)
    for text in "AB":
        task.lease = uuid.uuid4()
        Task.objects.update(lease=task.lease)
        assert appender.commit([append(task, text)]) == [True]
    assert shown(task) == ["Begun.AB"]


def test_a_commit_that_fails_halfway_writes_and_remembers_nothing(agent, monkeypatch):
    appender, task = Appender(), streaming(agent)
    appender.commit([append(task, "1")])
    with monkeypatch.context() as patch:
        patch.setattr(Receipt.objects, "bulk_create", lambda _: 1 / 0)
        assert appender.commit([append(task, "lost")]) == [False]
    assert appender.commit([append(task, "2")]) == [True]
    assert (shown(task), task.events.count()) == (["Begun.12"], 3)


def test_a_commit_whose_answer_is_lost_is_not_repeated(transactional_db, agent, monkeypatch):
    task, commit = streaming(agent), connection.commit

    def commit_unheard():
        monkeypatch.undo()
        commit()
        raise OperationalError("The server closed the connection.")

    monkeypatch.setattr(connection, "commit", commit_unheard)
    assert Appender().commit([append(task, "Once")]) == [True]
    assert shown(task) == ["Begun.Once"]


def test_a_locked_conversation_holds_up_no_other(transactional_db, agent):
    held, free = streaming(agent), streaming(agent)
    is_locked, is_done = threading.Event(), threading.Event()

    def hold():
        with changing(held.conversation_id):
            is_locked.set()
            if connection.features.has_select_for_update:  # SQLite has one lock for all.
                is_done.wait(PATIENCE)
        connection.close()

    (holder := threading.Thread(target=hold)).start()
    is_locked.wait(PATIENCE)
    stored = Appender().commit([append(held, "More"), append(free, "More")])
    is_done.set()
    holder.join()
    assert stored == [not connection.features.has_select_for_update, True]


def test_a_renewal_of_leases_is_waited_for(transactional_db, agent):
    task, is_locked, is_asked = streaming(agent), threading.Event(), threading.Event()

    def renew():
        with transaction.atomic():
            Task.objects.update(due_at=None)
            is_locked.set()
            is_asked.wait(0.1)
        connection.close()

    (renewal := threading.Thread(target=renew)).start()
    is_locked.wait(PATIENCE)
    stored = Appender().commit([append(task, "More")])
    is_asked.set()
    renewal.join()
    assert stored == [True]


WAYS = {
    "chunks": lambda part, _: artifact(part, append=True),
    "tokens": lambda part, id: status("working", part, id=id, utterance="u"),
    "pieces": lambda part, id: status("working", part, id=id),
    "messages": lambda part, id: {"message": message(part, id=id)},
}
ODD_PARTS = ["ha", "haha", "", "\ud83d", "\ude00", "é\\\x00", "A whole line.", thought("Hm")]
ODD_EVENTS = [status("working"), status("input-required", "Go?"), artifact("New", id="b")]


def stream_of(way, chance):
    """Mostly plain tokens, sent in one way."""

    def rarely(odd, usual):
        return chance.choice(odd) if chance.random() < 0.1 else usual

    def event(number):
        part, id = rarely(ODD_PARTS, " ha"), rarely([None, "m\\1", "m\\5"], f"m\\{number}")
        return rarely([*ODD_EVENTS, *(each(part, id) for each in WAYS.values())], way(part, id))

    numbers = itertools.count()
    return [[event(next(numbers)) for _ in range(chance.randint(1, 2))] for _ in range(20)]


def project(agent, batches, appender=None):
    conversation = Conversation.objects.create(agent=agent, title="Stream")
    task = Task.objects.create(conversation=conversation, agent=agent, remote_id="t")
    shared_commits = 0
    for batch in (read_batch(json.dumps(each)) for each in batches):
        text = appender and Append.of(task, batch, Source.ANSWER)
        if text and appender.commit([text]) == [True]:
            shared_commits += 1
        else:
            with changing(conversation.pk) as change:
                ingest(change, change.lock_task(task.pk), batch, Source.ANSWER)
        task.refresh_from_db()
    conversation.refresh_from_db()

    def values(row, *ignored):
        names = {each.name for each in row._meta.concrete_fields if not each.is_relation}
        return {name: getattr(row, name) for name in names - {"id", *ignored} if "_at" not in name}

    projection = [
        *(values(task, "memory"), Memory(**task.memory), values(conversation, "redrawn")),
        *(values(event) for event in task.events.order_by("number")),
        *((values(entry), entry.content) for entry in task.entries.all()),
    ]
    transaction.set_rollback(True)
    return shared_commits, *projection


@pytest.mark.parametrize("way", WAYS)
def test_a_shared_commit_leaves_what_ingest_would(agent, way, caplog):
    for seed in range(5):
        batches = stream_of(WAYS[way], random.Random(seed))
        shared_commits, *shared = transaction.atomic(project)(agent, batches, Appender())
        _, *alone = transaction.atomic(project)(agent, batches)
        assert shared == alone
        assert shared_commits > 0
    assert not caplog.records
