"""The inbox's views, as the ids of what one person sees in them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, TextChoices
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.statements import COUNT_LIMIT, counter
from taskbay.agents.models import Agent
from taskbay.approvals.models import REPLY, Approval, Status, count_signed
from taskbay.db.pagination import Key, page_after
from taskbay.errors import Invalid
from taskbay.inbox.models import Assignment, Deadline, Item
from taskbay.tasks.models import Task
from taskbay.tasks.models.conversations import admitted

_MOMENT = "%Y%m%dT%H%M%S.%f"


class View(TextChoices):
    NEEDS_YOU = "", "Needs you"
    MINE = "mine"
    ACTIVE = "active"
    DONE = "done"


@dataclass(frozen=True, slots=True)
class _Cursor:
    """Every page judges what is overdue as the first did, so the clock moves no row across them."""

    as_of: datetime
    key: Key | None = None
    in_overdue: bool = True

    def __str__(self) -> str:
        moment, pk = self.key or (self.as_of, UUID(int=0))
        return f"{moment:{_MOMENT}}_{pk}_{self.as_of:{_MOMENT}}{'_due' * self.in_overdue}"

    @classmethod
    def read(cls, text: str) -> Self:
        if not text:
            return cls(timezone.now())
        try:
            moment, pk, *rest = text.split("_")
            as_of = _read_moment(rest[0]) if rest else timezone.now()
            return cls(as_of, (_read_moment(moment), UUID(pk)), rest[1:] == ["due"])
        except ValueError:
            raise Invalid("That is not a page of this list.") from None


def count(user: User) -> int:
    if count_signed(user):
        return Item.objects.needing(user).filter(of_agents(user))[:COUNT_LIMIT].count()
    return _count_for_no_signer(user)


@counter
def _count_for_no_signer(user: User) -> QuerySet[Item]:
    needed = Item.objects.needing(user, Approval.objects.open_to(user))
    return needed.filter(agent__in=Agent.objects.readable_by(user))


def sources(user: User, view: View) -> Sequence[QuerySet[Any]]:
    """Tasks or items, whose union is the view. Each can use an index of its own."""
    tasks, items = Task.objects.readable_by(user), Item.objects.readable_by(user)
    match view:
        case View.NEEDS_YOU:
            return [items.filter(of_agents(user))]
        case View.ACTIVE:
            return [tasks.unfinished().filter(of_agents(user))]
        case View.DONE:
            return [tasks.filter(of_agents(user), finished_at__isnull=False)]
        case View.MINE:
            own = Assignment.objects.filter(Q(user=user) | Q(stand_in=user))
            held = Q(pk__in=own.values("pk"))
            return [
                tasks.unfinished().filter(held),
                tasks.unfinished().filter(started_by=user),
                items.filter(held | Q(command__user=user), command__isnull=False),
                items.filter(held).exclude(admitted(user)),  # An outsider cannot read its task.
            ]


def of_agents(user: User) -> Q:
    """Grants decide. Naming their agents as well lets the database skip all the others."""
    if user.is_admin:
        return Q()
    return Q(agent__in=list(Agent.objects.readable_by(user).values_list("pk", flat=True)))


def page(
    view: View, among: Sequence[QuerySet[Any]], after: str, size: int
) -> tuple[list[UUID], str]:
    """A page of a view's `sources`, which a caller may have narrowed, and the next one's cursor.

    What is overdue comes first, the longest overdue at the top, and then the rest, newest first.
    """
    cursor, by = _Cursor.read(after), "finished_at" if view is View.DONE else "created_at"
    late = Deadline.objects.filter(due_at__lte=cursor.as_of)
    first: list[Key] = []
    if view is not View.DONE and late.exists():
        if cursor.in_overdue:
            first = _overdue(late.filter(_within(view, among)), cursor.key, size + 1)
        among = [rows.filter(~Exists(late.filter(pk=OuterRef("pk")))) for rows in among]
    ids = [pk for _, pk in first[:size]]
    if len(ids) == size:
        is_last = len(first) == size and not any(rows.exists() for rows in among)
        return ids, "" if is_last else str(_Cursor(cursor.as_of, first[size - 1]))
    key = None if cursor.in_overdue else cursor.key
    rest, last = page_after(key, [rows.only(by) for rows in among], by, size - len(ids))
    return ids + [row.pk for row in rest], str(_Cursor(cursor.as_of, last, False)) if last else ""


def approvals_of(tasks: Collection[UUID], sends: Collection[UUID]) -> dict[UUID, Approval]:
    """The one that each task waits on, or whose outcome each send delivers."""
    related = Approval.objects.filter(
        Q(status=Status.PENDING, task__in=tasks) | Q(command__in=sends),
        ~Q(format=REPLY, command__isnull=False),
    )
    return {each.command_id or each.task_id: each for each in related.defer("summary", "asked")}


def _within(view: View, among: Sequence[QuerySet[Any]]) -> Q:
    """A filter for deadlines. One person's work is little, so Mine is best searched from there."""
    if view is View.MINE:
        return Q(*(Q(pk__in=rows.values("pk")) for rows in among), _connector=Q.OR)
    return Q(*(Exists(rows.filter(pk=OuterRef("pk"))) for rows in among), _connector=Q.OR)


def _overdue(late: QuerySet[Deadline], after: Key | None, size: int) -> list[Key]:
    if after:
        due_at, pk = after
        late = late.filter(Q(due_at__gt=due_at) | Q(pk__gt=pk), due_at__gte=due_at)
    return list(late.order_by("due_at", "pk").values_list("due_at", "pk")[:size])


def _read_moment(text: str) -> datetime:
    return datetime.strptime(text, _MOMENT).replace(tzinfo=UTC)
