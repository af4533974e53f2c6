"""Filling in an agent's forms, with the checks that the console makes."""

from collections.abc import Callable, Collection
from dataclasses import replace
from uuid import UUID

from ninja import Router
from pydantic import Field

from taskbay.agents.models import Agent
from taskbay.api.agents import readable_agent
from taskbay.api.commands import CommandDetail
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.schema import AnyObject, Input, Output, Text
from taskbay.api.scopes import WORK
from taskbay.api.tasks import readable_task
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.forms import Form
from taskbay.protocol.parts import Part
from taskbay.protocol.text import one_line
from taskbay.tasks import tool_results
from taskbay.tasks.commands import form_answers
from taskbay.tasks.commands.submit import Submission, accept, submit_once
from taskbay.tasks.forms import clean_values, part_of
from taskbay.tasks.models import Command, Task
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import idempotency_key

router = Router(tags=["Commands"], auth=WORK, by_alias=True)

_START_FORM = "/agents/{uuid:agent_id}/start-form"
_SENDING = refusals(400, 403, 404, 409, 413, 429) | {"parameters": [IDEMPOTENCY_KEY]}


class FormValues(Input):
    values: AnyObject = Field(description="By the form's names. One left out takes its default.")


class StartValues(FormValues):
    skill_id: Text | None = None
    private: bool | None = Field(None, strict=True, description="Left out, the agent's default.")


class FormAnswer(FormValues):
    question_id: Text = Field(description="The task's `question.id`.")


class ToolResults(Input):
    question_id: Text = Field(description="The task's `question.id`.")
    results: AnyObject = Field(description="An object or a text for each call, by its id.")


class StartForm(Output):
    title: str
    description: str
    json_schema: AnyObject = Field(alias="schema")


@router.get(_START_FORM, response=StartForm, openapi_extra=refusals(403, 404, 409))
def get_start_form(request: ApiRequest, agent_id: UUID) -> StartForm:
    """The form that an agent's card offers for new tasks. Without one, the answer is 409."""
    form = form_answers.offered_form(request.auth, readable_agent(request.auth, agent_id))
    return StartForm(title=form.title, description=form.description, schema=form.schema)


@router.post(_START_FORM, response={202: CommandDetail}, openapi_extra=_SENDING)
def start_with_form(request: ApiRequest, agent_id: UUID, body: StartValues) -> CommandDetail:
    agent = readable_agent(request.auth, agent_id)
    skill_id = body.skill_id or ""

    def message() -> Submission:
        form = form_answers.offered_form(request.auth, agent)
        values = _cleaned(form, body.values)
        return form_answers.first_message(
            agent, form, values, skill_id=skill_id, private=body.private
        )

    return _send(request, agent, [skill_id, body.private, body.values], message)


@router.post("/tasks/{uuid:task_id}/form", response={202: CommandDetail}, openapi_extra=_SENDING)
def answer_form(request: ApiRequest, task_id: UUID, body: FormAnswer) -> CommandDetail:
    """Answer the form in a task's question. Nothing is sent unless every value fits it."""

    def parts(task: Task) -> tuple[Part, ...]:
        return (part_of(_cleaned(form_answers.asked_form(task), body.values)),)

    return _reply(request, task_id, body.question_id, body.values, parts)


@router.post(
    "/tasks/{uuid:task_id}/tool-results", response={202: CommandDetail}, openapi_extra=_SENDING
)
def supply_results(request: ApiRequest, task_id: UUID, body: ToolResults) -> CommandDetail:
    """Give an ADK agent the results of all the long-running tools that it waits for."""

    def parts(task: Task) -> tuple[Part, ...]:
        calls = form_answers.awaited_calls(task)
        _check_known("results", body.results, calls)
        return tool_results.parts_from_json(calls, body.results)

    return _reply(request, task_id, body.question_id, body.results, parts)


def _reply(
    request: ApiRequest,
    task_id: UUID,
    question_id: str,
    given: Json,
    parts: Callable[[Task], tuple[Part, ...]],
) -> CommandDetail:
    task = readable_task(request.auth, task_id)

    def message() -> Submission:
        form_answers.check_answerable(request.auth, task, question_id)
        return form_answers.reply(task, parts(task))

    return _send(request, task.agent, [question_id, given], message)


def _send(
    request: ApiRequest, agent: Agent, given: list[Json], message: Callable[[], Submission]
) -> CommandDetail:
    """A repeat is known by what was given, since its form may have closed or changed by then."""
    asked = Submission(agent=agent, key=idempotency_key(request), identity=[request.path, *given])

    def act() -> Command:
        return accept(request.auth, replace(message(), key=asked.key, identity=asked.identity))

    return CommandDetail.of(submit_once(request.auth, asked, act))


def _cleaned(form: Form, values: JsonObject) -> JsonObject:
    _check_known("values", values, [each.name for each in form.properties])
    return clean_values(form, values)


def _check_known(field: str, given: JsonObject, known: Collection[str]) -> None:
    """A misspelt name would quietly leave its field at the default."""
    for name in given:
        if name not in known:
            raise Invalid(f"{field}.{one_line(name, 100)} is not among what the agent asks for.")
