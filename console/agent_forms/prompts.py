"""The parts of an agent's message that ask something of a person: forms and approval requests."""

from dataclasses import dataclass, field

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.agent_forms import results
from console.agent_forms.sheets import Sheet, form_or_reason
from console.conversations.timeline import Scope
from taskbay.approvals.proposals import request_in, request_parts
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.parts import Part
from taskbay.protocol.text import one_line
from taskbay.tasks.fold.content import ASIDE
from taskbay.tasks.forms import form_part
from taskbay.tasks.models import Entry

_TOO_EARLY = "Not an approval request: it came before the agent advertised the extension."
_PASSED = "The agent has since repeated this request, or moved on from it."


@dataclass(slots=True)
class Prompts:
    """Parts are named by `id()`, since they hold dictionaries and two may be equal."""

    replaced: set[int] = field(default_factory=set)
    notes: dict[int, str] = field(default_factory=dict)
    # What follows the entry's other parts.
    controls: list[SafeString] = field(default_factory=list)


def prompts_in(entry: Entry, viewing: Scope) -> Prompts:
    prompts = Prompts()
    if entry.is_from_user or entry.name == ASIDE:
        return prompts
    if parts := request_parts(entry.content):
        _add_request(prompts, entry, parts, viewing)
    if not prompts.controls:  # Beside an approval, nothing else could be sent.
        _add_form(prompts, entry, viewing)
        _add_results(prompts, entry, viewing)
    return prompts


def _add_request(prompts: Prompts, entry: Entry, parts: list[Part], viewing: Scope) -> None:
    if approval := next(iter(entry.approvals.all()), None):
        prompts.replaced.update(map(id, parts))
        context = {"approval": approval, "viewing": viewing}
        prompts.controls.append(render_to_string("console/approvals/card.html", context))
        return
    try:
        request_in(entry, viewing.agent)
    except Malformed as error:
        note = f"Not an approval request: {one_line(str(error), 1000)}"
    else:
        note = _TOO_EARLY if entry.is_open_question else _PASSED
    prompts.notes[id(parts[0])] = note


def _add_form(prompts: Prompts, entry: Entry, viewing: Scope) -> None:
    if not (part := form_part(entry.content)):
        return
    form = form_or_reason(entry, part, viewing.agent)
    if isinstance(form, str):
        prompts.notes[id(part)] = form
    elif viewing.task:
        prompts.notes[id(part)] = "This form can be answered in the conversation."
    else:
        prompts.replaced.add(id(part))
        sheet = Sheet.asked_in(entry, "answer_form", form)
        prompts.controls.append(sheet.draw(enabled=viewing.may_operate))


def _add_results(prompts: Prompts, entry: Entry, viewing: Scope) -> None:
    if entry.is_open_question and not viewing.task and (calls := results.awaited_calls(entry)):
        sheet = Sheet.asked_in(entry, "supply_results", results.form_for(calls))
        prompts.controls.append(sheet.draw(enabled=viewing.may_operate))
