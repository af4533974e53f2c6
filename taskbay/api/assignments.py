"""Who has a task, and when it is due."""

from typing import Self
from uuid import UUID

from django.db import transaction
from ninja import Router
from pydantic import Field

from taskbay.api.openapi import refusals
from taskbay.api.schema import GivenTime, Input, Output, Time
from taskbay.api.tasks import readable_task
from taskbay.inbox import assignments, deadlines
from taskbay.inbox.models import Assignment
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest

router = Router(tags=["Tasks"], by_alias=True)


class NewAssignment(Input):
    username: str | None = Field(max_length=150, description="Null for nobody.")
    due_at: GivenTime | None = Field(None, description="Null removes it. Left out, it stays.")


class AssignmentDetail(Output):
    username: str | None
    due_at: Time | None
    away: bool = Field(description="Whether that person is away.")
    delegate: str | None = Field(description="Who stands in for them on this task.")

    @classmethod
    def of(cls, task: Task) -> Self:
        held = Assignment.objects.filter(pk=task.pk).first()
        is_away = bool(held and held.away and not task.is_finished)
        return cls(
            username=held.user.username if held else None,
            due_at=None if task.is_finished else deadlines.due_at(task),
            away=is_away,
            delegate=held.stand_in.username if held and held.stand_in and is_away else None,
        )


@router.get(
    "/tasks/{uuid:task_id}/assignment", response=AssignmentDetail, openapi_extra=refusals(404)
)
def get_assignment(request: ApiRequest, task_id: UUID) -> AssignmentDetail:
    return AssignmentDetail.of(readable_task(request.auth, task_id))


@router.put(
    "/tasks/{uuid:task_id}/assignment",
    response=AssignmentDetail,
    openapi_extra=refusals(400, 403, 404, 409),
)
def put_assignment(request: ApiRequest, task_id: UUID, body: NewAssignment) -> AssignmentDetail:
    """The person must be one who could act on the task."""
    task = readable_task(request.auth, task_id)
    with transaction.atomic():
        assignments.assign(request.auth, task, body.username or "")
        if "due_at" in body.model_fields_set:
            assignments.set_due(request.auth, task, body.due_at)
    return AssignmentDetail.of(task)
