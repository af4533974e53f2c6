"""Finding work that began elsewhere and waits on a person. From then on, the relay follows it."""

from collections.abc import Sequence
from contextlib import suppress

from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.agents.registry import connector_for, note_error
from taskbay.protocol.connectors.base import Events
from taskbay.protocol.events import PAUSED, Received, Snapshot
from taskbay.protocol.transport import AgentError, UnknownTask, deadline
from taskbay.tasks import titles
from taskbay.tasks.changes import changing, lock_agent
from taskbay.tasks.fold.content import key_of
from taskbay.tasks.ingest import ingest
from taskbay.tasks.models import Conversation, Delivery, Entry, Source, Task

# New tasks that one search takes in. The rest are left to the next.
MOST_NEW = 50
TIMEOUT_SECONDS = 30


def discover(agent: Agent) -> None:
    try:
        connector = connector_for(agent)
        listed = _waiting(_all_of(connector.list_waiting())) if connector.can_list else []
        ids = [each.task_id for each in listed]
        known = set(agent.tasks.filter(remote_id__in=ids).values_list("remote_id", flat=True))
        new = (each for each in listed if each.task_id not in known and _is_new(agent, each))
        for _, found in zip(range(MOST_NEW), new, strict=False):
            with suppress(UnknownTask):
                _take_in(agent, _all_of(connector.get(found.task_id)))
    except AgentError as error:
        note_error(agent, f"Its waiting work could not be listed. {error}")


@async_to_sync
async def _all_of(events: Events) -> list[Received]:
    async with deadline(TIMEOUT_SECONDS, "It"):
        return [received async for received in events]


def _waiting(batch: Sequence[Received]) -> list[Snapshot]:
    """A server may ignore the state that it was asked for."""
    snapshots = (each.event for each in batch if isinstance(each.event, Snapshot))
    return [snapshot for snapshot in snapshots if snapshot.status.state in PAUSED]


def _is_new(agent: Agent, found: Snapshot) -> bool:
    """A thread has no id for a task, so ours may know the same pause under another."""
    conversation = agent.conversations.in_context(found.context_id)
    assert agent.connector_class
    if not conversation or agent.connector_class.can_overlap:
        return True
    question = found.status.message
    asked = Entry.objects.filter(conversation=conversation, key=question and key_of(question))
    return not (conversation.tasks.unfinished().exists() or asked.exists())


def _home_of(agent: Agent, found: Snapshot) -> Conversation | None:
    """A message whose answer was lost may have started it, and that may be a private one."""
    sent = {message.message_id for message in found.history}
    doubtful = agent.commands.filter(status=Delivery.UNCERTAIN, task=None)
    homes = [home for pk, home in doubtful.values_list("pk", "conversation") if str(pk) in sent]
    known = agent.conversations.in_context(found.context_id)
    return known or agent.conversations.filter(pk__in=homes).first()


@transaction.atomic
def _take_in(agent: Agent, batch: Sequence[Received]) -> None:
    lock_agent(agent.pk)
    # The answer to a message that is on its way may yet name this task.
    if agent.commands.filter(status=Delivery.DISPATCHING, task=None).exists():
        return
    for found in _waiting(batch)[:1]:
        if agent.tasks.filter(remote_id=found.task_id).exists() or not _is_new(agent, found):
            return
        title = titles.of_event(found)
        conversation = _home_of(agent, found) or Conversation.objects.create(
            agent=agent, context_id=found.context_id, title=title
        )
        with changing(conversation.pk) as change:
            change.conversation.skill_id = ""
            # It may be what became of a task that was closed here, whose starter a policy bars.
            last = conversation.tasks.order_by("created_at").last()
            task = Task.objects.create(
                conversation=change.conversation,
                agent=agent,
                remote_id=found.task_id,
                title=title,
                started_by_id=last.started_by_id if last else None,
                followed=True,
                due_at=timezone.now(),
            )
            change.moved(task)
            ingest(change, task, batch, Source.POLL)
