"""Reading tasks, and what can be done about one whose agent is gone or has forgotten it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self
from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.content import MOST_WEIGHT, Artifact, Message, Selection
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Output, Time
from taskbay.api.scopes import WORK
from taskbay.db.reads import snapshot
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parser import read_state
from taskbay.protocol.serializer import present
from taskbay.tasks import push
from taskbay.tasks.commands import cancellation, questions
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Entry, Kind, Task
from taskbay.tasks.models.entries import EntryQuerySet
from taskbay.tasks.summaries import wording_of
from taskbay.web.auth import ApiRequest

router = Router(tags=["Tasks"], auth=WORK, by_alias=True)

QUESTION_LENGTH = 10_000


class TaskFilters(Paging):
    agent_id: UUID | None = Field(None, alias="agentId")
    conversation_id: UUID | None = Field(None, alias="conversationId")
    state: str = Field("", examples=[State.INPUT_REQUIRED])
    mine: bool = Field(False, description="Only those that you started.")


class Question(Output):
    id: str = Field(description="Give it as a command's `questionId`.")
    text: str = Field(description=f"Its first {QUESTION_LENGTH:,} characters.")

    @classmethod
    def of(cls, task: Task) -> Self | None:
        if not task.is_waiting:
            return None
        return cls(id=questions.open_id(task), text=wording_of(task.question)[:QUESTION_LENGTH])


class TaskSummary(Output):
    id: Id
    remote_id: str
    agent_id: Id
    conversation_id: Id
    skill_id: str | None
    title: str
    state: str = Field(examples=list(State))
    question: Question | None = Field(description="What it waits on, unless a reply is on its way.")
    problem: str | None = Field(description="Why the task cannot be followed at the moment.")
    created_at: Time
    updated_at: Time
    finished_at: Time | None

    @classmethod
    def of(cls, task: Task, **content: Any) -> Self:
        return cls(
            id=task.pk,
            remote_id=task.remote_id,
            agent_id=task.agent_id,
            conversation_id=task.conversation_id,
            skill_id=task.skill_id or None,
            title=task.title,
            state=task.state,
            question=Question.of(task),
            problem=task.problem or None,
            created_at=task.created_at,
            updated_at=task.updated_at,
            finished_at=task.finished_at,
            **content,
        )


class TaskDetail(TaskSummary):
    messages: list[Message]
    artifacts: list[Artifact]
    omitted: int = Field(description="Earlier messages and artifacts that did not fit.")


class TaskPage(Page[TaskSummary]):
    pass


def readable_task(user: User, task_id: UUID) -> Task:
    return get_object_or_404(Task.objects.readable_by(user), pk=task_id)


def details_of(
    tasks: Sequence[Task], entries: EntryQuerySet | Selection, writer: PartWriter
) -> list[TaskDetail]:
    """The tasks with their share of `entries`, in as many queries as one task takes."""
    selection = entries if isinstance(entries, Selection) else Selection.of(entries)
    prefetch_related_objects([task for task in tasks if task.is_waiting], _questions(len(tasks)))
    messages, artifacts = defaultdict(list), defaultdict(list)
    for entry in selection.entries:
        if entry.kind == Kind.ARTIFACT:
            artifacts[entry.task_id].append(Artifact.of(entry, writer))
        elif entry.task_id:
            messages[entry.task_id].append(Message.of(entry, writer))
    return [
        TaskDetail.of(
            task,
            messages=messages[task.pk],
            artifacts=artifacts[task.pk],
            omitted=selection.omitted.get(task.pk, 0),
        )
        for task in tasks
    ]


def _questions(tasks: int) -> "Prefetch[str]":
    return Prefetch("question", Entry.objects.with_content(MOST_WEIGHT // (tasks or 1)))


@router.get("/tasks", response=TaskPage, openapi_extra=refusals(400))
def list_tasks(request: ApiRequest, filters: Query[TaskFilters]) -> JsonObject:
    """Newest first, without their content."""
    wanted = present(
        agent=filters.agent_id,
        conversation=filters.conversation_id,
        state=filters.state and read_state(filters.state),
        started_by=filters.mine and request.auth,
    )
    tasks = Task.objects.readable_by(request.auth).filter(**wanted).defer("memory")
    return page_of(tasks.prefetch_related(_questions(filters.limit)), filters, TaskSummary.of)


@router.get("/tasks/{uuid:task_id}", response=TaskDetail, openapi_extra=refusals(404))
def get_task(request: ApiRequest, task_id: UUID) -> TaskDetail:
    with snapshot():
        task = readable_task(request.auth, task_id)
        entries = Entry.objects.filter(task=task)
        return details_of([task], entries, PartWriter(task.conversation_id))[0]


@router.post(
    "/tasks/{uuid:task_id}/close", response=TaskDetail, openapi_extra=refusals(403, 404, 409)
)
def close_task(request: ApiRequest, task_id: UUID) -> TaskDetail:
    """End a task without asking its agent. One that polls the webhook gets a `cancel`."""
    cancellation.close_task(request.auth, readable_task(request.auth, task_id))
    return get_task(request, task_id)


@router.post("/tasks/{uuid:task_id}/check", response={202: None}, openapi_extra=refusals(403, 404))
def check_task(request: ApiRequest, task_id: UUID) -> None:
    """Ask an agent once more for a task that it had forgotten. Any other is left as it is."""
    push.check_again(request.auth, readable_task(request.auth, task_id))
