"""How a task or a sent message stands, in a size that a model can read."""

from typing import Any, Literal, TypeAlias
from uuid import UUID

from pydantic import Field

from taskbay.api.schema import Id, Output
from taskbay.api.tasks import Question
from taskbay.approvals.models import Approval
from taskbay.db.reads import snapshot
from taskbay.errors import NotFound
from taskbay.mcp.tools import LONGEST_TEXT, Result, words_of
from taskbay.protocol.events import Role, State
from taskbay.tasks import excerpts
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Command, Delivery, Entry, Kind, Place, Task
from taskbay.tasks.models.entries import EntryQuerySet
from taskbay.web.auth import ApiRequest
from taskbay.web.links import absolute_url

Status: TypeAlias = Literal[
    "working", "needs_answer", "needs_approval", "completed", "failed", "canceled", "uncertain"
]

MOST_MESSAGES = 20

_ENDINGS: dict[str, Status] = {State.COMPLETED: "completed", State.CANCELED: "canceled"}


class Message(Output):
    author: Literal["person", "agent"]
    name: str | None = Field(description="Of an artifact.")
    text: str
    download: str | None = Field(description="Set if `text` is cut short: where all of it is.")


class Progress(Result):
    id: Id = Field(description="Give it to get_task.")
    status: Status = Field(description="`uncertain`: it may have arrived, so do not send it again.")
    task_id: Id | None = Field(description="Null until known, and if the agent opens no task.")
    conversation_id: Id
    agent_id: Id
    title: str | None = None
    state: str | None = Field(None, description="As A2A spells it.")
    question: Question | None = Field(None, description="Give its id to send_message.")
    problem: str | None
    url: str = Field(description="Where your user can read it, answer or decide.")
    messages: list[Message] = Field(description="The latest, without steps of progress.")
    omitted: int = Field(description="Earlier messages that did not fit.")


def progress_of(request: ApiRequest, subject_id: UUID) -> Progress:
    """Of a task or, until it is known what became of that, of a command."""
    with snapshot():
        commands = Command.objects.readable_by(request.auth).defer("parts")
        command = commands.filter(pk=subject_id).first()
        if command and not (command.task_id and command.status == Delivery.SUCCEEDED):
            return _of_command(request, command)
        task_id = command.task_id if command and command.task_id else subject_id
        if not (task := Task.objects.readable_by(request.auth).filter(pk=task_id).first()):
            raise NotFound("There is no such task that you may read.")
        return _of_task(request, task)


def _of_task(request: ApiRequest, task: Task) -> Progress:
    approval = Approval.objects.readable_by(request.auth).pending().filter(task=task).first()
    status: Status = "needs_approval" if approval else "working"
    if task.is_finished or task.forgotten:
        status = _ENDINGS.get(task.state, "failed")
    elif task.is_waiting and not approval:
        status = "needs_answer"
    return Progress(
        id=task.pk,
        status=status,
        task_id=task.pk,
        conversation_id=task.conversation_id,
        agent_id=task.agent_id,
        title=task.title,
        state=task.state,
        question=Question.of(task),
        problem=task.problem or None,
        url=absolute_url(request, (approval or task).get_absolute_url()),
        **_latest(Entry.objects.filter(task=task), task.conversation_id),
    )


def _of_command(request: ApiRequest, command: Command) -> Progress:
    replies = Entry.objects.none()
    status: Status = "needs_approval" if command.awaits_approval else "working"
    if command.is_undelivered:
        status = "uncertain" if command.status == Delivery.UNCERTAIN else "failed"
    elif command.status == Delivery.SUCCEEDED:  # The agent answered with a message and no task.
        status = "completed"
        direct = command.conversation.entries.filter(task=None, role=Role.AGENT)
        replies = direct.filter(version=command.effective_version or 0)
    return Progress(
        id=command.pk,
        status=status,
        task_id=command.task_id,
        conversation_id=command.conversation_id,
        agent_id=command.agent_id,
        problem=command.error or None,
        url=absolute_url(request, command.conversation.get_absolute_url()),
        **_latest(replies, command.conversation_id),
    )


def _latest(entries: EntryQuerySet, conversation_id: UUID) -> dict[str, Any]:
    said = (entries.messages() | entries.artifacts()).exclude(place=Place.STEP)
    newest = list(said.order_by("-position").values_list("pk", flat=True)[:MOST_MESSAGES])
    writer, room, messages = PartWriter(conversation_id), LONGEST_TEXT, list[Message]()
    for entry in reversed(said.filter(pk__in=newest).as_said(excerpts.LIGHT)):
        text = "\n\n".join(words_of(writer.masked(entry, part)) for part in entry.content)
        is_cut = entry.is_excerpt or len(text) > room
        message = Message(
            author="person" if entry.role == Role.USER else "agent",
            name=entry.name[:200] or None if entry.kind == Kind.ARTIFACT else None,
            text=text[:room],
            download=entry.download_url() if is_cut else None,
        )
        messages.insert(0, message)
        if (room := room - len(text)) <= 0:
            break
    return {"messages": messages, "omitted": said.count() - len(messages)}
