"""What each event says. Every field is short, so a body stays under a few kilobytes."""

import json
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from django.utils import timezone

from taskbay.approvals.models import Approval, Status
from taskbay.db.due import fallback
from taskbay.outgoing.models import TEST, Delivery, Endpoint, EventType
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Task


@dataclass(frozen=True, slots=True)
class Event:
    type: str
    key: str
    time: datetime
    task: Task | None
    path: str
    data: JsonObject

    def bound_for(self, endpoint: Endpoint) -> Delivery:
        """Unsaved."""
        data = {"agentId": str(endpoint.agent_id), **self.data, "url": endpoint.link(self.path)}
        body = {"type": self.type, "timestamp": self.time.isoformat(), "data": data}
        return Delivery(
            endpoint=endpoint,
            task=self.task,
            type=self.type,
            key=self.key,
            body=json.dumps(body, separators=(",", ":")),
            due_at=fallback(),
        )


@dataclass(frozen=True, slots=True)
class Pause:
    """A question. Its task may have gone past it within the same transaction."""

    task: Task
    turn: int
    state: str
    time: datetime


def task_paused(pause: Pause) -> Event:
    task, question_id = pause.task, questions.id_of(pause.task.pk, pause.turn)
    asked = task.approvals.filter(question__turn=pause.turn).order_by("created_at")
    approval_id = asked.values_list("pk", flat=True).last()
    data = _naming(task) | {
        "state": pause.state,
        "questionId": question_id,
        "approvalId": approval_id and str(approval_id),
        "waiting": questions.open_id(task) == question_id,
    }
    path = task.get_absolute_url()
    return Event(EventType.TASK_PAUSED, question_id, pause.time, task, path, data)


def task_ended(task: Task) -> Event:
    closer = task.closed_by
    data = _naming(task) | {"state": task.state, "closedBy": closer and closer.username}
    path = task.get_absolute_url()
    return Event(EventType.TASK_ENDED, str(task.pk), timezone.now(), task, path, data)


def approval_decided(approval: Approval) -> Event:
    # One that expires may have had the first of two approvals, which decided nothing.
    decision = None if approval.status == Status.EXPIRED else approval.decisions.last()
    data = _naming(approval.task) | {
        "title": approval.title,
        "approvalId": str(approval.pk),
        "outcome": approval.status,
        "revision": approval.revision,
        "revisionDigest": approval.latest.digest,
        "by": decision and decision.username,
        "byRule": approval.by_rule,
    }
    time, path = approval.settled_at or timezone.now(), approval.get_absolute_url()
    return Event(EventType.APPROVAL_DECIDED, str(approval.pk), time, approval.task, path, data)


def webhook_test(endpoint: Endpoint) -> Event:
    return Event(TEST, str(uuid4()), timezone.now(), None, endpoint.get_absolute_url(), {})


def _naming(task: Task) -> JsonObject:
    return {
        "conversationId": str(task.conversation_id),
        "taskId": str(task.pk),
        "title": task.title,
    }
