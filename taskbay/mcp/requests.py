"""An MCP client's questions and requests for approval. Each is one task of a webhook agent."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, TypeAlias, cast
from uuid import UUID, uuid4

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from pydantic import Field

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.api.schema import Id
from taskbay.approvals.models import Revision
from taskbay.approvals.outcomes import sender_of
from taskbay.errors import Forbidden, Invalid, NotFound, Refusal
from taskbay.mcp.tools import LONGEST_TEXT, Result, words_of
from taskbay.protocol import exactjson
from taskbay.protocol.events import Role, State
from taskbay.protocol.extensions import APPROVAL, APPROVAL_TYPE, FORM, FORM_TYPE
from taskbay.protocol.parser import read_batch
from taskbay.protocol.parts import DataPart, Part, TextPart, from_stored
from taskbay.protocol.serializer import write_part
from taskbay.tasks import webhook
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import mailbox
from taskbay.tasks.ingest import record_state
from taskbay.tasks.models import Action, Command, Task
from taskbay.web.auth import token_holder
from taskbay.web.links import absolute_url

Status: TypeAlias = Literal["waiting", "answered", "approved", "rejected", "expired", "canceled"]

# Collecting an answer ends its task, which must not happen to a script's that has the same token.
_PREFIX = "mcp-"
_CHOICE = "answer"
_EXTENSIONS = {APPROVAL_TYPE: APPROVAL, FORM_TYPE: FORM}
_NEXT_STEPS: dict[Status, str] = {
    "waiting": "Nobody has answered yet. Call get_answer with this id. Do not ask again.",
    "answered": "`text` is the person's answer. It approves nothing.",
    "approved": "Do exactly what `text` says, once.",
    "rejected": "Do not do it. `text` is the reason.",
    "expired": "Nobody decided in time. Do not do it.",
    "canceled": "It ended without an answer. Do not take that for a yes.",
}
_EDITED = "What you proposed was not approved, but an edit of it. Do only what `text` says, once."
_TOO_LONG = "`text` is cut short, so do not act on it. Ask for a shorter one."


class Answer(Result):
    id: Id
    status: Status
    text: str | None = Field(description="The answer, the approved text, or a rejection's reason.")
    by: str | None = Field(description="A username, or the rule that decided.")
    edited: bool = Field(description="Whether a person changed what you proposed.")
    next_step: str = Field(description="Taskbay's own advice.")
    url: str = Field(description="Where people answer.")


def question(text: str, choices: Sequence[str]) -> list[Part]:
    if not choices:
        return [TextPart(text)]
    field = {"type": "string", "title": "Answer", "enum": list(dict.fromkeys(choices))}
    schema = {"type": "object", "required": [_CHOICE], "properties": {_CHOICE: field}}
    return [TextPart(text), DataPart({"schema": schema}, media_type=FORM_TYPE)]


def proposal(title: str, text: str) -> list[Part]:
    request = {"title": title, "action": {"kind": "send_message", "text": text}}
    return [DataPart(request, media_type=APPROVAL_TYPE)]


def post(request: HttpRequest, state: State, parts: list[Part], follows: UUID | None) -> Task:
    """Open a task that says this, as a POST to the webhook would."""
    agent, remote_id = _agent(request), f"{_PREFIX}{uuid4()}"
    context_id = find(request, follows).context_id if follows else remote_id
    registry.advertise(agent, (_EXTENSIONS.get(part.declared_type, "") for part in parts))
    _report(agent, remote_id, context_id, state, parts)
    return Task.objects.known_as(agent, remote_id).get()


def withdraw(task: Task) -> None:
    why = TextPart("The MCP client left before it could be answered.")
    with suppress(Refusal):
        if Task.objects.unfinished().filter(pk=task.pk).exists():
            _report(task.agent, task.remote_id, task.context_id, State.CANCELED, [why])


def find(request: HttpRequest, task_id: UUID) -> Task:
    task = _agent(request).tasks.filter(pk=task_id).first()
    if not (task and task.remote_id.startswith(_PREFIX)):
        raise NotFound("This token has made no such request, or it has been deleted.")
    return task


def collect(request: HttpRequest, task_id: UUID) -> Answer:
    task = find(request, task_id)
    # Nobody can answer a disabled agent, and collecting would fail an answer that it has already.
    if not (task.agent.enabled or task.is_finished):
        raise Forbidden(f"This agent is disabled, so {task.pk} has no answer yet.", code="disabled")
    replies = [] if task.is_paused else _hand_over(task)
    status, text = _reading(replies) if replies else (_without_reply(task), None)
    edited = status == "approved" and _is_edited(replies[0])
    next_step = _EDITED if edited else _NEXT_STEPS[status]
    if text and len(text) > LONGEST_TEXT:
        text, next_step = text[:LONGEST_TEXT], _TOO_LONG
    return Answer(
        id=task.pk,
        status=status,
        text=text,
        by=", ".join(dict.fromkeys(filter(None, map(sender_of, replies)))) or None,
        edited=edited,
        next_step=next_step,
        url=link_to(request, task),
    )


def link_to(request: HttpRequest, task: Task) -> str:
    """Its conversation, since nobody can answer on a task's own page."""
    return absolute_url(request, reverse("conversation", args=[task.conversation_id]))


def _agent(request: HttpRequest) -> Agent:
    return cast(Agent, token_holder(request))


def _report(agent: Agent, remote_id: str, context_id: str, state: State, parts: list[Part]) -> None:
    message = {"role": Role.AGENT.value, "parts": list(map(write_part, parts))}
    status = {"state": state.value, "message": message}
    event = {"statusUpdate": {"taskId": remote_id, "contextId": context_id, "status": status}}
    webhook.receive(agent, read_batch(exactjson.dumps(event)))


@transaction.atomic
def _hand_over(task: Task) -> list[Command]:
    """The replies that count. The task ends in the same commit, so no later cancel overrules."""
    commands, _ = mailbox.collect(task.agent, 0, task.remote_id)
    cancels = [each for each in commands if each.action == Action.CANCEL]
    replies = cancels[:1] or [each for each in commands if each.action == Action.SEND]
    if replies and not task.is_finished:
        with changing(task.conversation_id) as change:
            if not (locked := change.lock_task(task.pk)).is_finished:
                record_state(change, locked, State.COMPLETED)
            elif locked.state == State.CANCELED and not cancels:
                return _hand_over(locked)
    return replies[:1] if replies and replies[0].outcome else replies


def _without_reply(task: Task) -> Status:
    if task.state == State.COMPLETED and not task.commands.exists():
        raise Invalid("That is the id of a report, which asks nothing.")
    return "canceled" if task.is_finished else "waiting"


def _is_edited(decision: Command) -> bool:
    """One person may have undone the edit of another."""
    approved = decision.metadata["approval"]
    proposed = Revision.objects.filter(approval=approved["requestId"], number=1)
    return not proposed.filter(digest=approved["revisionDigest"]).exists()


def _reading(replies: list[Command]) -> tuple[Status, str | None]:
    """People may have added to their answer, or corrected it, before it was collected."""
    command = replies[0]
    if command.outcome in ("rejected", "expired"):
        return cast(Status, command.outcome), command.rationale or None
    if command.action == Action.CANCEL:
        return "canceled", None
    text = "\n\n".join(_words(from_stored(part)) for each in replies for part in each.parts)
    return "approved" if command.outcome else "answered", text


def _words(part: Part) -> str:
    match part:
        case DataPart(data={"answer": str(choice), **others}) if not others:
            return choice
    return words_of(part)
