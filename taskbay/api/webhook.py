"""The agents' webhook: events in, and replies out to agents that have no card.

These views use no middleware and no session, and do their work on threads that keep their
database connections, since a busy agent calls them hundreds of times a second.
"""

import time
from typing import Literal, Self, TypeAlias
from uuid import UUID

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from taskbay import live
from taskbay.accounts.ratelimit import spend
from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.api import webhook_reports
from taskbay.api.a2a import A2aEvent, MessageJson
from taskbay.api.openapi import AS_AGENT, IDEMPOTENCY_KEY, reference, refusals
from taskbay.api.schema import MAX_COUNTER, Id, Output
from taskbay.api.webhook_tasks import OwnTask, TaskName
from taskbay.approvals.outcomes import sender_of
from taskbay.db.reads import snapshot
from taskbay.db.threads import Pool, viewers
from taskbay.errors import Conflict
from taskbay.protocol import exactjson
from taskbay.protocol.events import MAX_BATCH
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parser import read_batch
from taskbay.protocol.serializer import write_message
from taskbay.tasks import push, webhook
from taskbay.tasks.commands import mailbox, outbox
from taskbay.tasks.models import Action, Command, Mailbox, Task
from taskbay.turns import working_for
from taskbay.web.auth import Unauthenticated, agent_tokens, calling_agent
from taskbay.web.bodies import idempotency_key, json_response
from taskbay.web.lookout import Lookout, token_marks
from taskbay.web.streams import RECHECK_SECONDS, release_request

router = Router(tags=["Webhook"], auth=None, by_alias=True)

MAX_WAIT_SECONDS = 60

_LongPoll: TypeAlias = tuple[UUID, live.Wakeups]

_writers = Pool("webhook", 3)
_WRONG_TOKEN = (
    "The webhook token is missing or wrong, or has been replaced."
    " Send it as a bearer token or in X-A2A-Notification-Token."
)
_BATCH = {"type": "array", "items": reference(A2aEvent), "minItems": 1, "maxItems": MAX_BATCH}
_EVENTS = {
    "required": True,
    "content": {"application/json": {"schema": {"oneOf": [reference(A2aEvent), _BATCH]}}},
}


class ReportedTask(Output):
    id: Id
    remote_id: str
    conversation_id: Id


class Receipt(Output):
    tasks: list[ReportedTask]
    cursor: str = Field(description="As `after`, it reads only the commands that follow this POST.")


class Poll(BaseModel):
    after: int = Field(0, ge=0, le=MAX_COUNTER, description="An earlier `next` or `cursor`.")
    wait: float = Field(
        0, ge=0, allow_inf_nan=False, description=f"Seconds. Cut to {MAX_WAIT_SECONDS}."
    )
    remote_id: str = Field("", alias="remoteId", description="Only this task's commands.")


class Reply(Output):
    id: Id
    action: Action
    remote_id: str
    message: MessageJson | None = Field(description="Null for a cancellation.")
    by: str | None = Field(description="A username, or the like of `Rule “Small refunds”`.")
    outcome: Literal["approved", "rejected", "expired"] | None
    rationale: str | None

    @classmethod
    def of(cls, command: Command) -> Self:
        return cls.model_validate(
            {
                "id": command.pk,
                "action": command.action,
                "remote_id": command.task.remote_id if command.task else "",
                "message": write_message(outbox.message_of(command))
                if command.is_message
                else None,
                "by": sender_of(command),
                "outcome": command.outcome or None,
                "rationale": command.rationale or None,
            }
        )


class Replies(Output):
    items: list[Reply]
    next: str


@router.post(
    "/webhooks/a2a/{uuid:agent_id}",
    response=Receipt,
    openapi_extra=AS_AGENT
    | refusals(400, 403, 409, 413, 429)
    | {"parameters": [IDEMPOTENCY_KEY], "requestBody": _EVENTS},
)
async def report_events(request: HttpRequest, agent_id: UUID) -> HttpResponse:
    """Store one A2A event or an array of them, all or nothing. An unknown task id opens a task."""
    working_for.set(agent_id)
    if report := await webhook_reports.try_together(request, agent_id):
        return json_response(report.answer or await _writers.run(report.store_alone))
    return json_response(await _writers.run(accept, request, agent_id))


@router.get(
    "/webhooks/a2a/{uuid:agent_id}/commands",
    response=Replies,
    openapi_extra=AS_AGENT | refusals(400, 409, 429),
)
async def collect_commands(request: HttpRequest, agent_id: UUID, poll: Query[Poll]) -> Replies:
    """People's replies and cancellations, as a long poll. The same cursor can be read again."""
    deadline = time.monotonic() + min(poll.wait, MAX_WAIT_SECONDS)
    replies = await viewers.run(_first_look, request, agent_id, poll)
    if replies.items or not poll.wait:
        return replies
    await release_request()
    async with live.listen(mailbox.group_of(agent_id)) as wakeups:
        with _lookout.watching((agent_id, wakeups), wakeups.set):
            while not replies.items and (left := deadline - time.monotonic()) > 0:
                await wakeups.next(left)
                replies = await viewers.run(_look_again, request, agent_id, poll)
    return replies


@router.get(
    "/webhooks/a2a/{uuid:agent_id}/task",
    response=OwnTask,
    openapi_extra=AS_AGENT | refusals(400, 404, 409, 429),
)
async def get_own_task(request: HttpRequest, agent_id: UUID, name: Query[TaskName]) -> OwnTask:
    """The state of one of the program's tasks, with a link for people and without its content."""
    return await viewers.run(_own_task, request, agent_id, name.remote_id)


def _own_task(request: HttpRequest, agent_id: UUID, remote_id: str) -> OwnTask:
    agent = _polling_agent(request, agent_id)
    _spend(agent_id)
    with snapshot():
        return OwnTask.of(get_object_or_404(Task.objects.known_as(agent, remote_id)), request)


def _marks_of(polls: list[_LongPoll]) -> dict[_LongPoll, object]:
    ids = {agent_id for agent_id, _ in polls}
    tokens = token_marks(ids)
    cursors = dict(Mailbox.objects.filter(agent__in=ids).values_list("agent", "cursor"))
    return {poll: (tokens.get(poll[0]), cursors.get(poll[0])) for poll in polls}


_lookout = Lookout(_marks_of, RECHECK_SECONDS)


def accept(request: HttpRequest, agent_id: UUID) -> JsonObject:
    """Store a POST that bears the agent's own token, or the push token of one of its tasks."""
    if agent := calling_agent(request, agent_id):
        key = idempotency_key(request)
        text = _text(request, agent_id)
        digest = webhook_reports.request_digest(text, key)
        batch, extensions = read_batch(text), request.headers.get("A2A-Extensions", "")
        registry.advertise(agent, extensions.replace(",", " ").split())
        return webhook.receive(agent, batch, key=key, request_digest=digest)
    for token in agent_tokens(request):
        if command := push.command_for(agent_id, token):
            return push.receive_push(command, read_batch(_text(request, agent_id)))
    raise Unauthenticated(_WRONG_TOKEN)


def _text(request: HttpRequest, agent_id: UUID) -> str:
    """`request.body` would keep one more copy of a large file for as long as the request lasts."""
    _spend(agent_id)
    body = request.read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
    if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise RequestDataTooBig
    return exactjson.decode(body)


def _spend(agent_id: UUID) -> None:
    spend(
        webhook_reports.rate_key(agent_id), settings.TASKBAY_WEBHOOKS_PER_MINUTE, "webhook requests"
    )


def _first_look(request: HttpRequest, agent_id: UUID, poll: Poll) -> Replies:
    agent = _polling_agent(request, agent_id)
    _spend(agent_id)
    return _collect(agent, poll)


def _look_again(request: HttpRequest, agent_id: UUID, poll: Poll) -> Replies:
    """The token is checked anew, since it may have been rotated during the wait."""
    return _collect(_polling_agent(request, agent_id), poll)


def _polling_agent(request: HttpRequest, agent_id: UUID) -> Agent:
    if not (agent := calling_agent(request, agent_id)):
        raise Unauthenticated(_WRONG_TOKEN)
    if agent.is_called:
        raise Conflict("This agent has a card, so Taskbay sends it its commands over A2A.")
    return agent


def _collect(agent: Agent, poll: Poll) -> Replies:
    commands, cursor = mailbox.collect(agent, poll.after, poll.remote_id)
    return Replies(items=[Reply.of(command) for command in commands], next=str(cursor))
