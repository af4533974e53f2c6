"""The inbox's rows, as one person sees them."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from console.common.pagination import PAGE_SIZE, Page
from taskbay.accounts.models import User
from taskbay.approvals.models import Approval
from taskbay.errors import Invalid
from taskbay.inbox import queries
from taskbay.inbox.filters import Filters
from taskbay.inbox.models import Assignment, Deadline, Escalation, Item, Subject
from taskbay.inbox.queries import View as View
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Command, Conversation, Task
from taskbay.tasks.models.conversations import admitted
from taskbay.timeline.badges import NEEDS_APPROVAL, Look, look_of

# A summary may be Markdown or not, so only bold's marks go: they seldom mean anything else.
_BOLD = re.compile(r"(?<!\S)\*\*([^*\s][^*]*)(?<!\s)\*\*")

_SHOWN_OF_TASK = (
    *("conversation", "title", "state", "turn", "question", "replied", "forgotten"),
    *("created_at", "finished_at"),
)
_UNCERTAIN = Look("Uncertain delivery", "circle-alert", "danger")


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    id: UUID
    url: str
    title: str
    agent: str
    summary: str
    look: Look
    risk: str
    since: datetime
    is_waiting: bool
    is_send: bool
    holder: str
    is_mine: bool
    may_handle: bool
    may_claim: bool
    is_away: bool = False  # Its holder is.
    stand_in: str = ""
    is_taken: bool = False  # Somebody else is seeing to it.
    due_at: datetime | None = None
    is_overdue: bool = False
    escalated_to: str = ""
    approval: UUID | None = None
    may_decide: bool = False


def listing(user: User, view: View, after: str = "", filters: Filters | None = None) -> Page[Row]:
    try:
        ids, following = (filters or Filters()).page(user, view, after, PAGE_SIZE)
    except Invalid as refusal:
        raise BadRequest(str(refusal)) from None
    return Page(_rows(user, ids), following)


def listing_of_task(user: User, task_id: UUID) -> Page[Row]:
    readable = Task.objects.readable_by(user).filter(pk=task_id)
    return Page(_rows(user, list(readable.values_list("pk", flat=True))))


def find(user: User, pk: UUID) -> Row | None:
    """The row of a task, or of anything else that waits."""
    readable = Item.objects.readable_by(user), Task.objects.readable_by(user)
    return _rows(user, [pk])[0] if any(each.filter(pk=pk).exists() for each in readable) else None


def _rows(user: User, ids: list[UUID]) -> list[Row]:
    """A bounded number of queries, however many rows there are."""
    subjects, operable = _subjects(user, ids)
    waits = Item.objects.filter(pk__in=ids).values_list("pk", "summary", "created_at", named=True)
    items = {item.pk: item for item in waits}
    assignments = Assignment.objects.filter(pk__in=ids, user__is_active=True)
    held = assignments.select_related("user", "stand_in").in_bulk()
    deadlines = dict(Deadline.objects.filter(pk__in=ids).values_list("pk", "due_at"))
    escalations = Escalation.objects.filter(task__in=ids).values_list("task", "since", "team__name")
    teams = {(task, since): team or "a deleted team" for task, since, team in escalations}
    sends = [pk for pk, subject in subjects.items() if isinstance(subject, Command)]
    approvals = queries.approvals_of(subjects, sends)
    asking = [each.pk for each in approvals.values() if each.is_pending]
    decidable = set[UUID]()
    if asking:
        decidable = _ids(Approval.objects.decidable_by(user).filter(pk__in=asking), "task")
    around = [subject.conversation_id for subject in subjects.values()]
    readable = _ids(Conversation.objects.readable_by(user).filter(pk__in=around))
    closed = set[UUID]()
    if not readable.issuperset(around):
        closed = _ids(Task.objects.exclude(admitted(user)).filter(pk__in=ids))

    def row(subject: Subject) -> Row:
        pk = subject.pk
        item, assignment, approval = items.get(pk), held.get(pk), approvals.get(pk)
        task = subject if isinstance(subject, Task) else subject.task
        if isinstance(subject, Command):
            look, since, is_open = _UNCERTAIN, subject.created_at, True
        else:
            look = NEEDS_APPROVAL if approval else look_of(subject.state)
            since, is_open = subject.finished_at or subject.created_at, not subject.is_finished
        # A grant on a skill may cover a subject, and not the conversation around it.
        url = reverse("conversation", args=[subject.conversation_id])
        if task is subject and task.is_waiting:
            url += f"?question={questions.open_id(task)}"  # The composer then answers this one.
        title = (task or subject.conversation).title
        if subject.conversation_id not in readable:
            url = (task or subject.agent).get_absolute_url()
            title = str(task or subject)
        if pk in closed:  # The user is here only to decide, and sees nothing but the request.
            title = approval.title if approval else ""
        may_handle = is_open and pk in operable
        holder = assignment.user if assignment else None
        is_away = bool(assignment and assignment.away and is_open)
        attendant = assignment.stand_in if assignment and is_away else holder
        attendant = attendant if attendant and attendant.is_active else None
        is_free = not holder or (is_away and holder != user and attendant in (None, user))
        escalated_to = teams.get((pk, item.created_at), "") if item else ""
        due_at = deadlines.get(pk) if is_open else None
        return Row(
            id=pk,
            url=approval.get_absolute_url() if approval else url,
            title=title,
            agent=subject.agent.name,
            summary=approval.title if approval else _BOLD.sub(r"\1", item.summary) if item else "",
            look=look,
            risk=approval.risk if approval else "",
            since=item.created_at if item else since,
            is_waiting=bool(item),
            is_send=isinstance(subject, Command),
            holder=str(holder or ""),
            is_mine=holder == user,
            may_handle=may_handle,
            may_claim=is_free and (pk in decidable if look is NEEDS_APPROVAL else may_handle),
            is_away=is_away,
            stand_in=("you" if attendant == user else str(attendant or "")) if is_away else "",
            is_taken=bool(attendant) and user not in (holder, attendant) and not escalated_to,
            due_at=due_at,
            is_overdue=bool(due_at and due_at <= timezone.now()),
            escalated_to=escalated_to,
            approval=approval.pk if approval else None,
            may_decide=pk in decidable,
        )

    return [row(subjects[pk]) for pk in ids if pk in subjects]


def _subjects(user: User, ids: list[UUID]) -> tuple[dict[UUID, Subject], set[UUID]]:
    """With the ids of those that the user may operate."""
    tasks = Task.objects.select_related("agent").only(*_SHOWN_OF_TASK, "agent__name")
    subjects: dict[UUID, Subject] = {**tasks.in_bulk(ids)}
    operable = _ids(Task.objects.operable_by(user).filter(pk__in=ids))
    if sends := [pk for pk in ids if pk not in subjects]:
        commands = Command.objects.select_related("agent", "conversation", "task")
        commands = commands.defer("parts", "metadata", "agent__card_json", "task__memory")
        subjects.update(commands.in_bulk(sends))
        operable |= _ids(Command.objects.operable_by(user).filter(pk__in=sends))
    return subjects, operable


def _ids(rows: QuerySet[Any], field: str = "pk") -> set[UUID]:
    return set(rows.values_list(field, flat=True))
