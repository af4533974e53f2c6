"""A paused task as an interrupt, which has the id of its question."""

from uuid import UUID

from ag_ui.core import Interrupt
from django.conf import settings

from taskbay.approvals.models import Approval
from taskbay.protocol.events import State
from taskbay.protocol.parts import text_of
from taskbay.protocol.text import printable, rejoin
from taskbay.tasks.answers import questions_in
from taskbay.tasks.commands import questions
from taskbay.tasks.forms import open_form
from taskbay.tasks.models import Task
from taskbay.tasks.summaries import wording_of


def id_of(task: Task) -> str:
    return questions.id_of(task.pk, task.turn)


def task_id_in(interrupt_id: str) -> UUID | None:
    try:
        return UUID(interrupt_id.partition(":")[0])
    except ValueError:
        return None


def link_to(approval: Approval) -> str:
    return f"{settings.TASKBAY_PUBLIC_URL}{approval.get_absolute_url()}"


def interrupt_for(task: Task, approval: Approval | None) -> Interrupt:
    question = printable(rejoin(text_of(task.question.content, "\n\n"))) if task.question else ""
    if approval and not approval.by_rule:
        link = link_to(approval)
        return Interrupt(
            id=id_of(task),
            reason="taskbay:approval",
            message=f"{approval.title}\n\nThis needs a decision in Taskbay: {link}",
            metadata={"approvalId": str(approval.pk), "approvalUrl": link},
        )
    form = open_form(task)
    asked = questions_in(task.question) if task.question else []
    schema = form.schema if form else asked[0].schema if len(asked) == 1 else None
    return Interrupt(
        id=id_of(task),
        reason="auth_required" if task.state == State.AUTH_REQUIRED else "input_required",
        message=(printable(wording_of(task.question)) if asked else question) or None,
        response_schema=schema or None,
    )
