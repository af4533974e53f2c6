"""Stores deliveries in the transaction of their cause, under its conversation's lock."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from taskbay.approvals.models import Approval, Status
from taskbay.background import contained
from taskbay.db import prepared
from taskbay.outgoing import events, sender
from taskbay.outgoing.models import Delivery, Endpoint
from taskbay.protocol.events import FINISHED, PAUSED
from taskbay.tasks.changes import Change


def on_change(change: Change, **_: object) -> None:
    conversation = change.conversation
    if conversation.private:
        if change.privacy_changed:
            Delivery.objects.filter(task__conversation=conversation).delete()
        return
    pauses = list(_pauses(change))
    ended = [m.task for m in change.moves.values() if m.task.is_finished and m.was not in FINISHED]
    if (pauses or ended) and (endpoints := _endpoints_of(conversation.agent_id)):
        with contained(f"Outgoing webhooks for conversation {conversation.pk}"):
            _queue(endpoints, [*map(events.task_paused, pauses), *map(events.task_ended, ended)])


def on_settlement(approval: Approval, **_: object) -> None:
    if approval.status != Status.SUPERSEDED and (endpoints := _endpoints_of(approval.agent_id)):
        with contained(f"Outgoing webhooks for approval {approval.pk}"):
            if not approval.private:
                _queue(endpoints, [events.approval_decided(approval)])


def _pauses(change: Change) -> Iterator[events.Pause]:
    """One may come twice, or again in a later change. Its delivery's key keeps that to one."""
    for question in change.questions:
        if question.task_id and (asking := change.moves.get(question.task_id)):
            yield events.Pause(asking.task, question.turn, question.name, question.created_at)
    # A question whose answer was withdrawn opens again under a new id, though nothing was asked.
    for move in change.moves.values():
        if move.task.is_paused and move.was not in PAUSED:
            yield events.Pause(move.task, move.task.turn, move.task.state, timezone.now())


def _queue(endpoints: list[Endpoint], happened: Iterable[events.Event]) -> None:
    once: dict[tuple[str, str], events.Event] = {}
    for event in happened:
        once.setdefault((event.type, event.key), event)
    deliveries = [
        event.bound_for(endpoint)
        for event in once.values()
        for endpoint in endpoints
        if event.type in endpoint.events
    ]
    for delivery in Delivery.objects.bulk_create(deliveries, ignore_conflicts=True):
        sender.hurry(delivery)


@prepared.select
def _endpoints_of(agent_id: UUID) -> QuerySet[Endpoint]:
    return Endpoint.objects.filter(agent=agent_id, enabled=True).order_by()
