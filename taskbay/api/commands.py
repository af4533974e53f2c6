"""Messages and cancellations on their way to an agent."""

from typing import Literal, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.a2a import PartJson
from taskbay.api.agents import readable_agent
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import WORK
from taskbay.errors import Invalid
from taskbay.protocol.fields import Fields
from taskbay.protocol.parser import read_part
from taskbay.protocol.parts import BrokenPart, Part, TextPart
from taskbay.protocol.text import one_line
from taskbay.tasks.commands import cancellation, submit
from taskbay.tasks.models import Action, Command, Delivery
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import idempotency_key

router = Router(tags=["Commands"], auth=WORK, by_alias=True)

_CONTENTS = ("text", "data", "raw", "url")
_LABELS = ("mediaType", "filename", "metadata")


class NewCommand(Input):
    """A message has `text` or `parts`. A cancellation has only `action` and `taskId`."""

    action: Literal["send", "cancel"] = "send"
    text: str | None = None
    parts: list[PartJson] | None = None
    conversation_id: UUID | None = None
    task_id: UUID | None = None
    skill_id: str | None = None
    private: bool | None = Field(
        None,
        strict=True,
        description="For a conversation's first message. Left out, it is the agent's default.",
    )
    question_id: str | None = Field(
        None,
        min_length=1,
        description="A task's `question.id`. If that question is no longer the open one, the"
        " answer is 409 `answered` and nothing is sent.",
    )


class CommandDetail(Output):
    id: Id
    action: Action
    status: Delivery
    error: str | None
    agent_id: Id
    conversation_id: Id
    task_id: Id | None = Field(description="Null until known, and for a direct message.")
    awaits_approval: bool = Field(description="The agent's policy wants each reply approved.")
    created_at: Time

    @classmethod
    def of(cls, command: Command) -> Self:
        return cls(
            id=command.pk,
            action=Action(command.action),
            status=Delivery(command.status),
            error=command.error or None,
            agent_id=command.agent_id,
            conversation_id=command.conversation_id,
            task_id=command.task_id,
            awaits_approval=command.awaits_approval,
            created_at=command.created_at,
        )


def readable_command(user: User, command_id: UUID) -> Command:
    return get_object_or_404(Command.objects.readable_by(user), pk=command_id)


@router.post(
    "/agents/{uuid:agent_id}/commands",
    response={202: CommandDetail},
    openapi_extra=refusals(400, 403, 404, 409, 413, 429) | {"parameters": [IDEMPOTENCY_KEY]},
)
def submit_command(request: ApiRequest, agent_id: UUID, body: NewCommand) -> CommandDetail:
    """Once accepted, the command is stored and will be delivered. Its `status` says how it went."""
    submission = submit.Submission(
        agent=readable_agent(request.auth, agent_id),
        action=Action(body.action),
        parts=_parts(body),
        conversation_id=body.conversation_id,
        task_id=body.task_id,
        question_id=body.question_id,
        skill_id=body.skill_id or "",
        private=body.private,
        key=idempotency_key(request),
    )
    return CommandDetail.of(submit.submit(request.auth, submission))


@router.get("/commands/{uuid:command_id}", response=CommandDetail, openapi_extra=refusals(404))
def get_command(request: ApiRequest, command_id: UUID) -> CommandDetail:
    return CommandDetail.of(readable_command(request.auth, command_id))


@router.post(
    "/commands/{uuid:command_id}/send-again",
    response={202: CommandDetail},
    openapi_extra=refusals(403, 404, 409, 429),
)
def send_again(request: ApiRequest, command_id: UUID) -> CommandDetail:
    """Repeat a command that is `failed`, `rejected` or `uncertain`, as a new command."""
    return CommandDetail.of(
        submit.send_again(request.auth, readable_command(request.auth, command_id))
    )


@router.post(
    "/commands/{uuid:command_id}/withdraw",
    response=CommandDetail,
    openapi_extra=refusals(403, 404, 409),
)
def withdraw(request: ApiRequest, command_id: UUID) -> CommandDetail:
    """Take back a message that is still `pending`. It becomes `failed`."""
    command = readable_command(request.auth, command_id)
    cancellation.withdraw(request.auth, command)
    return CommandDetail.of(command)


def _parts(body: NewCommand) -> tuple[Part, ...]:
    if body.action == "cancel":
        if body.text or body.parts or not body.task_id:
            raise Invalid("A cancellation has a taskId, and neither text nor parts.")
        return ()
    if bool(body.text) == bool(body.parts):
        raise Invalid("Give either text or parts.")
    if body.text:
        return (TextPart(body.text),)
    return tuple(map(_part, Fields({"parts": body.parts}).children("parts")))


def _part(fields: Fields) -> Part:
    """Stricter than with an agent's parts: a caller is there to be told, and can try again."""
    if sum(name in fields for name in _CONTENTS) != 1:
        raise Invalid(f"{fields.path} must have exactly one of text, data, raw and url.")
    known = *_CONTENTS, *_LABELS
    if unknown := [name for name in fields.value if name in fields and name not in known]:
        where = one_line(fields.locate(unknown[0]), 100)
        raise Invalid(f"{where} is not known. A part may also have {', '.join(_LABELS)}.")
    if "url" in fields:
        fields.require("url", str)
    part = read_part(fields)
    if isinstance(part, BrokenPart):
        raise Invalid(f"{fields.locate('raw')} is not valid base64.")
    return part
