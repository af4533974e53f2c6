"""Narrowing a view of the inbox by agent, tool, risk and assignee."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from taskbay.accounts.models import User
from taskbay.approvals.models import Approval, Tool
from taskbay.db.subqueries import ExistsForRow
from taskbay.inbox import queries
from taskbay.inbox.models import Assignment, Item
from taskbay.inbox.queries import View
from taskbay.tasks.models import Task

NOBODY = ":none"  # No username has a colon.

_FEW = 3000
_RECENT_REQUESTS = 1000
_MOST_CHOICES = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    agent: UUID | None = None
    tool: str = ""
    risk: str = ""
    assignee: str = ""  # A username, or `NOBODY`.

    def page(self, user: User, view: View, after: str, size: int) -> tuple[list[UUID], str]:
        """`queries.page`, of the rows that pass every filter."""
        return queries.page(view, self._narrow(queries.sources(user, view)), after, size)

    def _narrow(self, sources: Sequence[QuerySet[Any]]) -> Sequence[QuerySet[Any]]:
        if self == Filters():
            return sources
        common = self._held() & (Q(agent=self.agent) if self.agent else Q())
        return [rows.filter(common, self._asking(rows)) for rows in sources]

    def _held(self) -> Q:
        held = Assignment.objects.filter(user__is_active=True)
        if self.assignee == NOBODY:
            return ~Q(Exists(held.filter(pk=OuterRef("pk"))))
        return _named_by(held.filter(user__username=self.assignee), "pk") if self.assignee else Q()

    def _asking(self, rows: QuerySet[Any]) -> Q:
        """What waits goes by the request in its row, and any other task by all that it made."""
        if not (self.tool or self.risk):
            return Q()
        requests = Approval.objects.filter(risk=self.risk) if self.risk else Approval.objects.all()
        if self.tool:
            requests = requests.filter(_named_by(Tool.objects.filter(name=self.tool), "approval"))
        if rows.model is not Item:
            return _named_by(requests, "task")
        sends = Item.objects.exclude(command=None).values("command")
        delivering = requests.filter(command__in=sends).values("command")
        return _named_by(requests.pending(), "task") | Q(command__in=delivering)


def tools_for(user: User) -> list[str]:
    """The tools of the waiting and the recent requests that the user may read."""
    newest = Approval.objects.readable_by(user).order_by("-created_at", "-id")
    ids = {
        pk
        for requests in (newest.pending(), newest)
        for pk in requests.values_list("pk", flat=True)[:_RECENT_REQUESTS]
    }
    names = Tool.objects.filter(approval__in=ids).values_list("name", flat=True)
    return list(names.order_by("name").distinct()[:_MOST_CHOICES])


def assignees_for(user: User) -> QuerySet[User]:
    """The user, and whoever has or had something that the user may read."""
    task = Task.objects.readable_by(user).filter(pk=OuterRef("pk"))
    item = Item.objects.readable_by(user).filter(pk=OuterRef("pk"))
    held = Assignment.objects.filter(ExistsForRow(task) | ExistsForRow(item), user=OuterRef("pk"))
    people = User.objects.filter(Q(pk=user.pk) | Q(Exists(held)), is_active=True)
    return people.order_by("username")[:_MOST_CHOICES]


def _named_by(others: QuerySet[Any], field: str) -> Q:
    """A few matches are looked up by their ids. With many, the view's own order soon finds some."""
    if others[:_FEW].count() < _FEW:
        return Q(pk__in=others.values(field))
    return Q(Exists(others.filter(**{field: OuterRef("pk")})))
