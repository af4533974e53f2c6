"""A task's own part of the audit log."""

from dataclasses import dataclass

from taskbay.audit.models import Record
from taskbay.tasks.models import Task
from taskbay.tasks.records import ids_of

LENGTH = 100

_PHRASES = {
    "command.send": "sent a message",
    "command.report": "reported an invalid interface",
    "command.cancel": "asked to cancel",
    "command.withdrawn": "withdrew a message",
    "command.claimed": "claimed an uncertain delivery",
    "command.assigned": "assigned an uncertain delivery to {holder}",
    "command.released": "released an uncertain delivery from {holder}",
    "command.dismissed": "dismissed an uncertain delivery",
    "task.claimed": "claimed the task",
    "task.assigned": "assigned the task to {holder}",
    "task.released": "released the task from {holder}",
    "task.due_set": "set the due time",
    "task.due_cleared": "removed the due time",
    "task.escalated": "escalated the question",
    "task.noted": "wrote a note",
    "approval.noted": "wrote a note on “{subject}”",
    "task.closed": "closed the task",
    "approval.requested": "received the request “{subject}”",
    "approval.referred": "added people to “{subject}”, as a rule asks",
    "approval.edited": "edited and approved “{subject}”",
    "approval.expired": "let the request “{subject}” expire",
    "approval.superseded": "withdrew the request “{subject}”",
    "approval.redelivered": "delivered the decision on “{subject}” again",
}


@dataclass(frozen=True, slots=True)
class Line:
    record: Record
    phrase: str

    @property
    def actor(self) -> str:
        is_by_rules = "rules" in self.record.detail
        return self.record.actor or (is_by_rules and self.record.detail.get("by")) or "Taskbay"


def trail_of(task: Task) -> list[Line]:
    """The latest records of the task, its commands and its approvals, newest first."""
    records = Record.objects.filter(subject_id__in=ids_of(task, LENGTH)).order_by("-pk")[:LENGTH]
    # The log does not have the titles of a private task's requests.
    latest = task.approvals.order_by("-created_at").values_list("pk", "title")[:LENGTH]
    titles = {str(pk): title for pk, title in latest}
    return [
        Line(each, _phrase(each, titles.get(each.subject_id, each.subject))) for each in records
    ]


def _phrase(record: Record, subject: str) -> str:
    verb = record.action.partition(".")[2]
    phrase = _PHRASES.get(record.action, verb + " “{subject}”")
    holder = record.detail.get("holder")
    if holder == record.actor:
        phrase = phrase.removesuffix(" from {holder}")
    return phrase.format(holder=holder, subject=subject)
