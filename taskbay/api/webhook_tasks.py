"""One task as the program that opened it sees it: enough to know whether to go on waiting."""

from typing import Self

from django.http import HttpRequest
from pydantic import BaseModel, Field

from taskbay.api.schema import Id, Output
from taskbay.approvals.proposals import request_in
from taskbay.protocol import extensions
from taskbay.protocol.events import Role, State
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.forms import read_form
from taskbay.protocol.text import one_line
from taskbay.tasks.forms import form_part
from taskbay.tasks.models import Action, Kind, Place, Task
from taskbay.web.links import absolute_url


class TaskName(BaseModel):
    remote_id: str = Field("", alias="remoteId", description="The `taskId` of its events.")


class OwnTask(Output):
    id: Id
    remote_id: str
    conversation_id: Id
    state: str = Field(examples=list(State))
    finished: bool
    withdrawn: bool = Field(description="It is canceled, and the program itself did that.")
    message_id: str | None = Field(description="That of its latest question.")
    continued: bool = Field(description="The program has sent a message since that question.")
    problem: str | None = Field(
        description="Why its question is no approval request or form, or why it was stopped."
    )
    url: str = Field(description="Where a person answers.")

    @classmethod
    def of(cls, task: Task, request: HttpRequest) -> Self:
        said = task.entries.filter(kind=Kind.MESSAGE, role=Role.AGENT).order_by("position")
        question = said.filter(place=Place.QUESTION).only("task", "kind", "key", "position").last()
        approval = task.approvals.filter(question=question).only("task").first()
        cancellations = task.commands.filter(action=Action.CANCEL)
        return cls(
            id=task.pk,
            remote_id=task.remote_id,
            conversation_id=task.conversation_id,
            state=task.state,
            finished=task.is_finished,
            withdrawn=task.state == State.CANCELED and not cancellations.exists(),
            message_id=(question and question.remote_id) or None,
            continued=bool(question and said.filter(position__gt=question.position).exists()),
            problem=task.problem or (None if approval else _fault_in_question(task)),
            url=absolute_url(request, (approval or task.conversation).get_absolute_url()),
        )


def _fault_in_question(task: Task) -> str | None:
    if not (question := task.question):
        return None
    try:
        if not request_in(question, task.agent) and (part := form_part(question.content)):
            if not task.agent.advertises(extensions.FORM):
                raise Malformed(f"The agent does not advertise {extensions.FORM}.")
            read_form(part.data)
    except Malformed as error:
        return one_line(str(error), 1000)
    return None
