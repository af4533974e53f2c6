"""Answering with a form. One with errors comes back as it was filled in."""

from uuid import UUID

from django.forms import NullBooleanField
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from console.agent_forms.sheets import Sheet
from console.common.guards import SignedInRequest, action
from console.conversations.actions import sent
from taskbay.agents.models import Agent
from taskbay.errors import Conflict
from taskbay.protocol.parts import DataPart, Part
from taskbay.tasks import answers, tool_results
from taskbay.tasks.commands import form_answers, questions
from taskbay.tasks.commands.submit import submit
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.forms import part_of
from taskbay.tasks.models import Entry, Task


@action
def answer(request: SignedInRequest, pk: int) -> HttpResponse:
    question, task = _open_question(request, pk)
    sheet = Sheet.asked_in(question, "answer_form", form_answers.asked_form(task), request.POST)
    if not sheet.answers.is_valid():
        return HttpResponse(sheet.draw())
    return _reply(request, task, (part_of(sheet.answers.values),))


@action
def answer_questions(request: SignedInRequest, pk: int) -> HttpResponse:
    question, task = _open_question(request, pk)
    if not (asked := answers.questions_in(question)):
        raise Conflict(form_answers.NO_FORM)
    sheet = Sheet.for_questions(question, asked, request.POST)
    if not sheet.answers.is_valid():
        return HttpResponse(sheet.draw())
    part = answers.part_from(asked, sheet.answers)
    filled = FilledForm.of(sheet.answers.form, sheet.answers.values)
    return _reply(request, task, (part,), filled if isinstance(part, DataPart) else None)


@action
def supply(request: SignedInRequest, pk: int) -> HttpResponse:
    question, task = _open_question(request, pk)
    calls = form_answers.awaited_calls(task)
    sheet = Sheet.asked_in(question, "supply_results", tool_results.form_for(calls), request.POST)
    parts = tool_results.parts_of(calls, sheet.answers) if sheet.answers.is_valid() else ()
    if sheet.answers.errors:
        return HttpResponse(sheet.draw())
    return _reply(request, task, parts)


@action
def start(request: SignedInRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.readable_by(request.user), pk=pk)
    form = form_answers.offered_form(request.user, agent)
    key = request.POST.get("key", "")
    sheet = Sheet.starting(agent, form, key, request.POST)
    if request.POST.get("edition") != sheet.hidden["edition"]:
        raise Conflict(f"{agent} has changed this form. Reload the page to see the new one.")
    if not sheet.answers.is_valid():
        return HttpResponse(sheet.draw())
    submission = form_answers.first_message(
        agent,
        form,
        sheet.answers.values,
        key=key,
        skill_id=request.POST.get("skill", ""),
        private=NullBooleanField().clean(request.POST.get("private")),
    )
    return sent(request, submit(request.user, submission), None)


def _open_question(request: SignedInRequest, pk: int) -> tuple[Entry, Task]:
    entries = Entry.objects.readable_by(request.user).select_related("task__agent")
    question = get_object_or_404(entries, pk=pk)
    if not (task := question.task):
        raise questions.refusal(questions.UNKNOWN)
    seen = request.POST.get("question") or questions.id_of(task.pk, question.turn)
    form_answers.check_answerable(request.user, task, seen)
    if task.question_id != question.pk:
        raise questions.refusal(questions.OVERTAKEN)
    return question, task


def _reply(
    request: SignedInRequest, task: Task, parts: tuple[Part, ...], filled: FilledForm | None = None
) -> HttpResponse:
    submission = form_answers.reply(task, parts, filled)
    return sent(request, submit(request.user, submission), task.conversation_id)
