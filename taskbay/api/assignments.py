"""Who has a task or an uncertain send, and when a task is due."""

from typing import Any, Self
from uuid import UUID

from django.db import transaction
from django.http import Http404
from ninja import Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.commands import readable_command
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page
from taskbay.api.schema import GivenTime, Input, Output, Time
from taskbay.api.scopes import WORK
from taskbay.api.tasks import readable_task
from taskbay.inbox import assignments, deadlines
from taskbay.inbox.models import Assignment, Subject
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest

router = Router(tags=["Tasks"], auth=WORK, by_alias=True)


_TASK, _COMMAND = "/tasks/{uuid:task_id}", "/commands/{uuid:command_id}"
_DONE: dict[str, Any] = {"response": {204: None}, "openapi_extra": refusals(403, 404, 409)}


class NewAssignee(Input):
    username: str | None = Field(max_length=150, description="Null for nobody.")


class NewAssignment(NewAssignee):
    due_at: GivenTime | None = Field(None, description="Null removes it. Left out, it stays.")


class AssignmentDetail(Output):
    username: str | None
    due_at: Time | None
    away: bool = Field(description="Whether that person is away.")
    delegate: str | None = Field(description="Who stands in for them on this task.")

    @classmethod
    def of(cls, subject: Subject) -> Self:
        held = Assignment.objects.filter(pk=subject.pk).first()
        is_finished = isinstance(subject, Task) and subject.is_finished
        is_away = bool(held and held.away and not is_finished)
        return cls(
            username=held.user.username if held else None,
            due_at=None if is_finished else deadlines.due_at(subject),
            away=is_away,
            delegate=held.stand_in.username if held and held.stand_in and is_away else None,
        )


class Assignee(Output):
    username: str
    name: str
    away_until: Time | None


class AssigneePage(Page[Assignee]):
    @classmethod
    def of(cls, user: User, subject: Subject) -> Self:
        people = [
            Assignee(
                username=each.username, name=each.name, away_until=away.until if away else None
            )
            for each, away in assignments.assignees(user, subject)
        ]
        return cls(items=people, next=None)


@router.get(_TASK + "/assignment", response=AssignmentDetail, openapi_extra=refusals(404))
def get_assignment(request: ApiRequest, task_id: UUID) -> AssignmentDetail:
    return AssignmentDetail.of(readable_task(request.auth, task_id))


@router.put(
    _TASK + "/assignment",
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


@router.get(_TASK + "/assignees", response=AssigneePage, openapi_extra=refusals(403, 404))
def list_task_assignees(request: ApiRequest, task_id: UUID) -> AssigneePage:
    """Everyone who could act on it now, on one page."""
    return AssigneePage.of(request.auth, readable_task(request.auth, task_id))


@router.post(_TASK + "/claim", **_DONE)
def claim_task(request: ApiRequest, task_id: UUID) -> None:
    """Unlike an assignment, it gives 409 `claimed` if someone else is assigned."""
    assignments.claim(request.auth, _claimable(request.auth, task_id))


@router.post(_TASK + "/release", **_DONE)
def release_task(request: ApiRequest, task_id: UUID) -> None:
    assignments.release(request.auth, _claimable(request.auth, task_id))


@router.get(_COMMAND + "/assignment", response=AssignmentDetail, openapi_extra=refusals(404))
def get_command_assignment(request: ApiRequest, command_id: UUID) -> AssignmentDetail:
    return AssignmentDetail.of(readable_command(request.auth, command_id))


@router.put(
    _COMMAND + "/assignment", response=AssignmentDetail, openapi_extra=refusals(400, 403, 404, 409)
)
def put_command_assignment(
    request: ApiRequest, command_id: UUID, body: NewAssignee
) -> AssignmentDetail:
    """For an uncertain delivery that is in the inbox."""
    command = readable_command(request.auth, command_id)
    assignments.assign(request.auth, command, body.username or "")
    return AssignmentDetail.of(command)


@router.get(_COMMAND + "/assignees", response=AssigneePage, openapi_extra=refusals(403, 404))
def list_command_assignees(request: ApiRequest, command_id: UUID) -> AssigneePage:
    return AssigneePage.of(request.auth, readable_command(request.auth, command_id))


@router.post(_COMMAND + "/claim", **_DONE)
def claim_command(request: ApiRequest, command_id: UUID) -> None:
    assignments.claim(request.auth, readable_command(request.auth, command_id))


@router.post(_COMMAND + "/release", **_DONE)
def release_command(request: ApiRequest, command_id: UUID) -> None:
    assignments.release(request.auth, readable_command(request.auth, command_id))


@router.post(_COMMAND + "/dismiss", **_DONE)
def dismiss_command(request: ApiRequest, command_id: UUID) -> None:
    """Take an uncertain delivery out of the inbox. It can still be sent again."""
    assignments.dismiss(request.auth, readable_command(request.auth, command_id))


def _claimable(user: User, task_id: UUID) -> Task:
    if not (task := assignments.claimable_task(user, task_id)):
        raise Http404
    return task
