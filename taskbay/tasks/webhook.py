"""Events that an agent posts to the webhook of its own accord."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from uuid import UUID

from django.db import transaction

from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.errors import Conflict, Forbidden
from taskbay.idempotency import once
from taskbay.protocol.events import FINISHED, Event, Received, status_of
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import one_line
from taskbay.tasks import files, ledger, push, titles
from taskbay.tasks.changes import Change, changing, changing_all, lock_agent
from taskbay.tasks.commands import mailbox
from taskbay.tasks.ingest import ingest, stop
from taskbay.tasks.models import Conversation, Receipt, Source, Task
from taskbay.tasks.quotas import OverQuota

_WHEREABOUTS = "id", "conversation", "remote_id"


def receive(
    agent: Agent, batch: Sequence[Received], *, key: str = "", request_digest: str = ""
) -> JsonObject:
    """Store a batch, all or nothing, and return the webhook's answer. Raises `Refusal`."""
    if not agent.enabled:
        raise Forbidden("This agent is disabled.", code="disabled")
    try:
        with files.Deposits() as deposits:
            batch = [ledger.deposit(received, deposits) for received in batch]
            # Retention may take a task that this names. Opening it anew locks the agent against it.
            with suppress(Task.DoesNotExist, Conversation.DoesNotExist):
                return _store_once(agent, batch, key, request_digest)
            return _store_once(agent, batch, key, request_digest)
    except OverQuota as refusal:
        _stop(refusal)
        raise


def _stop(refusal: OverQuota) -> None:
    """A task that the refused batch would have opened does not exist."""
    if task := rows.find(Task, refusal.task_id):
        with changing(task.conversation_id) as change:
            stop(change, change.lock_task(task.pk), str(refusal))


def _store_once(
    agent: Agent, batch: Sequence[Received], key: str, request_digest: str
) -> JsonObject:
    @transaction.atomic
    def store_with_receipt() -> Receipt:
        # First, so that a twin of this request waits on the unique index until this one commits.
        receipt = Receipt.objects.create(
            agent=agent, key=key, request_digest=request_digest, answer={}
        )
        receipt.answer = _store(agent, batch)
        receipt.save(update_fields=["answer"])
        return receipt

    if not key:
        with transaction.atomic():
            return _store(agent, batch)
    receipts = Receipt.objects.filter(agent=agent)
    return dict(once(receipts, key, request_digest, store_with_receipt).answer)


def _store(agent: Agent, batch: Sequence[Received]) -> JsonObject:
    remote_ids = dict.fromkeys(received.event.task_id for received in batch)
    named = {"agent": agent.pk, "remote_id": set(remote_ids), "id_reused": False}
    if len(known := rows.select(Task, named, _WHEREABOUTS)) < len(remote_ids):
        lock_agent(agent.pk)
        known = rows.select(Task, named, _WHEREABOUTS)

    task_ids = {task.remote_id: task.pk for task in known}
    homes = {task.remote_id: task.conversation_id for task in known}
    contexts = _contexts(agent, (each.event for each in batch if each.event.task_id not in homes))
    started, by_conversation = [], defaultdict[UUID, list[Received]](list)
    for received in batch:
        event = received.event
        if not (home := homes.get(event.task_id) or contexts.get(event.context_id)):
            title = titles.of_event(event)
            started.append(Conversation(agent=agent, context_id=event.context_id, title=title))
            home = started[-1].pk
            contexts |= {event.context_id: home} if event.context_id else {}
        by_conversation[home].append(received)
        if event.task_id:
            homes[event.task_id] = home

    tasks = {}
    Conversation.objects.bulk_create(started)
    with changing_all(by_conversation, started) as changes:
        # Read before anything reacts to the batch, and after any earlier reply to its tasks.
        cursor = 0 if agent.is_called else mailbox.cursor_of(agent)
        for pk, change in changes.items():
            change.conversation.agent = agent
            for remote_id, run in groupby(by_conversation[pk], lambda each: each.event.task_id):
                if task := _store_run(change, task_ids.get(remote_id), list(run)):
                    tasks[remote_id], task_ids[remote_id] = task, task.pk
    return push.acknowledgement((tasks[each] for each in remote_ids if each), cursor)


def _contexts(agent: Agent, events: Iterable[Event]) -> dict[str, UUID]:
    """The conversations of those contexts that have one. A context of new work seldom does."""
    if not (named := {event.context_id for event in events} - {""}):
        return {}
    by_id, by_alias = (
        agent.conversations.filter(**{f"{name}__in": named}).values_list(name, flat=True)
        for name in ("context_id", "agent_context_id")
    )
    found = {each: agent.conversations.in_context(each) for each in by_id.union(by_alias)}
    return {context_id: each.pk for context_id, each in found.items() if each}


def _store_run(change: Change, task_id: UUID | None, run: list[Received]) -> Task | None:
    first = run[0].event
    if not first.task_id:
        ingest(change, None, run, Source.WEBHOOK)
        return None
    task = change.lock_task(task_id) if task_id else _open_task(change, first)
    _refuse_reopening(task, run)
    if task.followed:
        push.prompt(task)
    else:
        ingest(change, task, run, Source.WEBHOOK)
    return task


def _open_task(change: Change, event: Event) -> Task:
    conversation = change.conversation
    conversation.skill_id = ""
    task = Task.objects.create(
        conversation=conversation,
        agent_id=conversation.agent_id,
        remote_id=event.task_id,
        title=titles.of_event(event),
    )
    change.moved(task)
    return task


def _refuse_reopening(task: Task, run: Sequence[Received]) -> None:
    """A script that reuses an id must not go on to read the answer to its earlier run."""
    finished = task.is_finished
    for status in filter(None, (status_of(received.event) for received in run)):
        if finished and status.state not in FINISHED:
            raise Conflict(
                f"The task {one_line(task.remote_id, 100)} has ended. New work needs a new id.",
                code="finished",
            )
        finished = status.state in FINISHED
