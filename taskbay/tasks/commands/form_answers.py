"""Which form a person may fill in, and the submission that its values make."""

from contextlib import suppress

from taskbay.accounts.models import User
from taskbay.agents.access import may_operate, operable_skills
from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Forbidden
from taskbay.protocol.adk import ToolCall
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.forms import Form
from taskbay.protocol.parts import Part
from taskbay.tasks import tool_results
from taskbay.tasks.commands import questions
from taskbay.tasks.commands.submit import Submission
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.forms import open_form, part_of, start_form
from taskbay.tasks.models import Task

NO_FORM = "This question has no form."


def check_answerable(user: User, task: Task, question_id: str) -> None:
    if not may_operate(user, task.agent, task.skill_id):
        raise Forbidden(f"You may read {task.agent}, but not operate it.")
    questions.check_open(task, question_id)


def asked_form(task: Task) -> Form:
    if not (form := open_form(task)):
        raise Conflict(NO_FORM)
    return form


def awaited_calls(task: Task) -> dict[str, ToolCall]:
    if not (calls := task.question and tool_results.awaited_calls(task.question)):
        raise Conflict("This question waits for no tool's result.")
    return calls


def reply(task: Task, parts: tuple[Part, ...], filled: FilledForm | None = None) -> Submission:
    return Submission(
        agent=task.agent,
        parts=parts,
        question_id=questions.open_id(task),
        structured=True,
        filled_form=filled,
    )


def offered_form(user: User, agent: Agent) -> Form:
    if not operable_skills(user, agent):
        raise Forbidden(f"You may read {agent}, but not operate it.")
    with suppress(Malformed):
        if form := start_form(agent):
            return form
    raise Conflict(f"{agent} offers no start form at present.")


def first_message(
    agent: Agent,
    form: Form,
    values: JsonObject,
    *,
    skill_id: str,
    private: bool | None,
    key: str = "",
) -> Submission:
    return Submission(
        agent=agent,
        parts=(part_of(values),),
        key=key,
        skill_id=skill_id,
        private=private,
        structured=True,
        filled_form=FilledForm.of(form, values),
    )
