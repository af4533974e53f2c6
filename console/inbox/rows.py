"""The inbox's views, and their rows as one person sees them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, TextChoices
from django.urls import reverse

from console.common.badges import NEEDS_APPROVAL, Look, look_of
from console.common.pagination import Page, page_of_any
from taskbay.accounts.models import User
from taskbay.accounts.statements import COUNT_LIMIT, counter
from taskbay.agents.models import Agent
from taskbay.approvals.models import REPLY, Approval, Status, count_signed
from taskbay.inbox.models import Assignment, Item, Subject
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Command, Conversation, Task
from taskbay.tasks.models.conversations import admitted

# A summary may be Markdown or not, so only bold's marks go: they seldom mean anything else.
_BOLD = re.compile(r"(?<!\S)\*\*([^*\s][^*]*)(?<!\s)\*\*")

_SHOWN_OF_TASK = (
    *("conversation", "title", "state", "turn", "question", "replied", "forgotten"),
    *("created_at", "finished_at"),
)
_UNCERTAIN = Look("Uncertain send", "circle-alert", "danger")


class View(TextChoices):
    NEEDS_YOU = "", "Needs you"
    MINE = "mine"
    ACTIVE = "active"
    DONE = "done"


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


def count(user: User) -> int:
    if count_signed(user):
        return Item.objects.needing(user).filter(of_agents(user))[:COUNT_LIMIT].count()
    return _count_for_no_signer(user)


@counter
def _count_for_no_signer(user: User) -> QuerySet[Item]:
    needed = Item.objects.needing(user, Approval.objects.open_to(user))
    return needed.filter(agent__in=Agent.objects.readable_by(user))


def listing(user: User, view: View, after: str = "") -> Page[Row]:
    by = "finished_at" if view is View.DONE else "created_at"
    page = page_of_any([rows.only(by) for rows in _sources(user, view)], by, after)
    return Page(_rows(user, [each.pk for each in page.items]), page.next)


def listing_of_task(user: User, task_id: UUID) -> Page[Row]:
    readable = Task.objects.readable_by(user).filter(pk=task_id)
    return Page(_rows(user, list(readable.values_list("pk", flat=True))))


def _sources(user: User, view: View) -> Sequence[QuerySet[Any]]:
    tasks, items = Task.objects.readable_by(user), Item.objects.readable_by(user)
    match view:
        case View.NEEDS_YOU:
            return [items.filter(of_agents(user))]
        case View.ACTIVE:
            return [tasks.unfinished().filter(of_agents(user))]
        case View.DONE:
            return [tasks.filter(of_agents(user), finished_at__isnull=False)]
        case View.MINE:
            held = Q(pk__in=Assignment.objects.filter(user=user).values("pk"))
            return [
                tasks.unfinished().filter(held),
                tasks.unfinished().filter(started_by=user),
                items.filter(held | Q(command__user=user), command__isnull=False),
            ]


def of_agents(user: User) -> Q:
    """Grants decide. Naming their agents as well lets the database skip all the others."""
    if user.is_admin:
        return Q()
    return Q(agent__in=list(Agent.objects.readable_by(user).values_list("pk", flat=True)))


def _rows(user: User, ids: list[UUID]) -> list[Row]:
    """A bounded number of queries, however many rows there are."""
    subjects, operable = _subjects(user, ids)
    waits = Item.objects.filter(pk__in=ids).values_list("pk", "summary", "created_at", named=True)
    items = {item.pk: item for item in waits}
    assignments = Assignment.objects.filter(pk__in=ids, user__is_active=True)
    holders = {each.pk: each.user for each in assignments.select_related("user")}
    approvals = _approvals(subjects)
    asking = [each.pk for each in approvals.values() if each.is_pending]
    decidable = set[UUID]()
    if asking:
        decidable = _ids(Approval.objects.decidable_by(user).filter(pk__in=asking), "task")
    around = [subject.conversation_id for subject in subjects.values()]
    readable = _ids(Conversation.objects.readable_by(user).filter(pk__in=around))
    closed = _ids(Task.objects.exclude(admitted(user)).filter(pk__in=ids))

    def row(subject: Subject) -> Row:
        pk = subject.pk
        item, holder, approval = items.get(pk), holders.get(pk), approvals.get(pk)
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
            may_claim=may_handle and not holder and (look is not NEEDS_APPROVAL or pk in decidable),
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


def _approvals(subjects: dict[UUID, Subject]) -> dict[UUID, Approval]:
    """The one that a task waits on, or whose outcome a send delivers."""
    sends = [pk for pk, subject in subjects.items() if isinstance(subject, Command)]
    related = Approval.objects.filter(
        Q(status=Status.PENDING, task__in=subjects) | Q(command__in=sends),
        ~Q(format=REPLY, command__isnull=False),
    )
    return {each.command_id or each.task_id: each for each in related.defer("summary", "asked")}


def _ids(rows: QuerySet[Any], field: str = "pk") -> set[UUID]:
    return set(rows.values_list(field, flat=True))
