"""The parts of an agent's message that ask something of a person: forms, questions and requests."""

from dataclasses import dataclass, field

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.agent_forms.sheets import Sheet, form_or_reason
from console.approvals.review import preview
from console.conversations.timeline import Scope
from console.rendering.parts import PartContext, draw
from taskbay.approvals.proposals import request_in, request_parts
from taskbay.protocol.approvals import Question
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.forms import Form
from taskbay.protocol.parts import DataPart, Part, TextPart, text_of
from taskbay.protocol.text import one_line
from taskbay.tasks import filled_forms, tool_results
from taskbay.tasks.answers import questions_in
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.fold.content import ASIDE
from taskbay.tasks.forms import form_part
from taskbay.tasks.models import Entry

_TOO_EARLY = "Not an approval request: it came before Taskbay could read it as one."
_PASSED = "The agent has since repeated this request, or moved on from it."
_ELSEWHERE = "This form can be answered in the conversation."


@dataclass(slots=True)
class Prompts:
    """Parts are named by `id()`, since they hold dictionaries and two may be equal."""

    replaced: set[int] = field(default_factory=set)
    notes: dict[int, str] = field(default_factory=dict)
    # What follows the entry's other parts.
    controls: list[SafeString] = field(default_factory=list)


def prompts_in(entry: Entry, viewing: Scope) -> Prompts:
    prompts = Prompts()
    if filled := filled_forms.sent_with(entry.command):
        if not viewing.task:  # A task's page has the details, so also the data as it was sent.
            prompts.replaced.update(map(id, entry.content))
        prompts.controls.append(_draw_filled(filled, is_asked=False))
    if entry.is_from_user or entry.name == ASIDE:
        return prompts
    parts = request_parts(entry.content)
    # ADK's long-running tools are shown as they are, with a form of their own.
    if (questions := questions_in(entry)) and not tool_results.awaited_calls(entry):
        prompts.replaced.update(map(id, parts))
        _add_questions(prompts, entry, questions, viewing)
    elif parts:
        _add_request(prompts, entry, parts, viewing)
    if not prompts.controls:  # Beside an approval, nothing else could be sent.
        _add_form(prompts, entry, viewing)
        _add_results(prompts, entry, viewing)
    return prompts


def _add_request(prompts: Prompts, entry: Entry, parts: list[Part], viewing: Scope) -> None:
    if approval := next(iter(entry.its_approvals), None):
        prompts.replaced.update(map(id, parts))
        context = {"approval": approval, "viewing": viewing, **preview(approval)}
        prompts.controls.append(render_to_string("console/approvals/card.html", context))
        return
    try:
        if not request_in(entry, viewing.agent):
            return
    except Malformed as error:
        note = f"Not an approval request: {one_line(str(error), 1000)}"
    else:
        note = _TOO_EARLY if entry.is_open_question else _PASSED
    prompts.notes[id(parts[0])] = note


def _add_questions(
    prompts: Prompts, entry: Entry, questions: list[Question], viewing: Scope
) -> None:
    has_form = len(questions) > 1 or bool(questions[0].schema)
    is_asked = has_form and entry.is_open_question and not viewing.task
    said = text_of(part for part in entry.content if id(part) not in prompts.replaced)
    for question in questions:
        is_label = is_asked and len(questions) > 1
        shown: list[Part] = [] if is_label or question.text in said else [TextPart(question.text)]
        shown += [] if question.data is None else [DataPart(question.data)]
        # These are no parts of the entry, so they have none of a part's controls.
        prompts.controls += [draw(part, PartContext(entry_id=0, index=0)) for part in shown]
    if is_asked:
        prompts.controls.append(
            Sheet.for_questions(entry, questions).draw(enabled=viewing.may_operate)
        )
    elif not (prompts.controls or said):
        prompts.replaced.clear()


def _add_form(prompts: Prompts, entry: Entry, viewing: Scope) -> None:
    if not (part := form_part(entry.content)):
        return
    form = form_or_reason(entry, part, viewing.agent)
    if isinstance(form, Form) and not viewing.task:
        control = Sheet.asked_in(entry, "answer_form", form).draw(enabled=viewing.may_operate)
    elif filled := filled_forms.asked_in(entry, viewing.agent):
        note = form if isinstance(form, str) else _ELSEWHERE
        control = _draw_filled(filled, is_asked=True, note="" if filled.given else note)
    else:
        prompts.notes[id(part)] = str(form)
        return
    prompts.replaced.add(id(part))
    prompts.controls.append(control)


def _draw_filled(filled: FilledForm, *, is_asked: bool, note: str = "") -> SafeString:
    context = {"filled": filled, "is_asked": is_asked, "note": note}
    return render_to_string("console/agent_forms/filled.html", context)


def _add_results(prompts: Prompts, entry: Entry, viewing: Scope) -> None:
    if entry.is_open_question and not viewing.task and (calls := tool_results.awaited_calls(entry)):
        sheet = Sheet.asked_in(entry, "supply_results", tool_results.form_for(calls))
        prompts.controls.append(sheet.draw(enabled=viewing.may_operate))
