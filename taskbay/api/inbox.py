"""The inbox's views."""

from typing import Literal
from uuid import UUID

from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging
from taskbay.api.schema import Id, Output, Time
from taskbay.approvals.models import TOOL_LENGTH
from taskbay.db.reads import snapshot
from taskbay.inbox import queries
from taskbay.inbox.filters import NOBODY, Filters
from taskbay.inbox.models import Assignment, Deadline, Item
from taskbay.protocol.text import printable
from taskbay.tasks.models import Command, Task
from taskbay.web.auth import ApiRequest

router = Router(tags=["Inbox"], by_alias=True)


class InboxQuery(Paging):
    view: Literal["needs-you", "mine", "active", "done", ""] = "needs-you"
    agent_id: UUID | None = Field(None, alias="agentId")
    tool: str = Field("", max_length=TOOL_LENGTH, description="One that a request would call.")
    risk: Literal["low", "medium", "high", ""] = ""
    assignee: str = Field("", max_length=150, description=f"A username, or `{NOBODY}`.")


class InboxItem(Output):
    task_id: Id | None = Field(description="Null for an uncertain delivery that has no task.")
    conversation_id: Id
    agent_id: Id
    command_id: Id | None = Field(description="Set if this is an uncertain delivery.")
    approval_id: Id | None = Field(description="What waits, or whose decision it sends.")
    title: str = Field(description="The task's or, if you may not read that, the request's.")
    summary: str | None = Field(description="The first words of what waits.")
    risk: str | None = Field(description="As the agent claims it.")
    assignee: str | None
    waiting_since: Time | None
    due_at: Time | None


class InboxPage(Page[InboxItem]):
    pass


@router.get("/inbox", response=InboxPage, openapi_extra=refusals(400))
def list_inbox(request: ApiRequest, query: Query[InboxQuery]) -> InboxPage:
    """What is overdue comes first, and then the rest, newest first."""
    view = queries.View("" if query.view == "needs-you" else query.view)
    tool, assignee = printable(query.tool), printable(query.assignee)
    filters = Filters(agent=query.agent_id, tool=tool, risk=query.risk, assignee=assignee)
    with snapshot():
        ids, following = filters.page(request.auth, view, query.cursor, query.limit)
        return InboxPage(items=_items(request.auth, ids), next=following or None)


def _items(user: User, ids: list[UUID]) -> list[InboxItem]:
    tasks = Task.objects.only("conversation", "agent").in_bulk(ids)
    sends = Command.objects.only("conversation", "agent", "task").in_bulk(ids)
    readable = Task.objects.readable_by(user)
    named = [*tasks, *(send.task_id for send in sends.values() if send.task_id)]
    titles = dict(readable.filter(pk__in=named).values_list("pk", "title"))
    approvals, waits = queries.approvals_of(tasks, sends), Item.objects.in_bulk(ids)
    held = Assignment.objects.filter(pk__in=ids, user__is_active=True)
    assignees = dict(held.values_list("pk", "user__username"))
    deadlines = Deadline.objects.filter(pk__in=ids, task__finished_at=None)
    due = dict(deadlines.values_list("pk", "due_at"))

    def item(pk: UUID) -> InboxItem:
        send, approval, wait = sends.get(pk), approvals.get(pk), waits.get(pk)
        subject, task_id = (send, send.task_id) if send else (tasks[pk], pk)
        summary = approval.title if approval else wait.summary if wait else ""
        return InboxItem(
            task_id=task_id,
            conversation_id=subject.conversation_id,
            agent_id=subject.agent_id,
            command_id=send.pk if send else None,
            approval_id=approval.pk if approval else None,
            title=titles.get(task_id, summary) if task_id else summary,
            summary=summary or None,
            risk=(approval.risk or None) if approval else None,
            assignee=assignees.get(pk),
            waiting_since=wait.created_at if wait else None,
            due_at=due.get(pk),
        )

    return [item(pk) for pk in ids]
