"""The parts of an agent's message that ask something of a person: forms and approval requests."""

from dataclasses import dataclass, field

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.conversation.viewing import Viewing
from console.structured import results
from console.structured.drawing import Sheet, form_or_reason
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
class Asking:
    """Parts are named by `id()`, since they hold dictionaries and two may be equal."""

    replaced: set[int] = field(default_factory=set)
    notes: dict[int, str] = field(default_factory=dict)
    # What follows the entry's other parts.
    controls: list[SafeString] = field(default_factory=list)


def asking_in(entry: Entry, viewing: Viewing) -> Asking:
    asking = Asking()
    if entry.is_from_user or entry.name == ASIDE:
        return asking
    if parts := request_parts(entry.content):
        _add_request(asking, entry, parts, viewing)
    if not asking.controls:  # Beside an approval, nothing else could be sent.
        _add_form(asking, entry, viewing)
        _add_results(asking, entry, viewing)
    return asking


def _add_request(asking: Asking, entry: Entry, parts: list[Part], viewing: Viewing) -> None:
    if approval := next(iter(entry.approvals.all()), None):
        asking.replaced.update(map(id, parts))
        context = {"approval": approval, "viewing": viewing}
        asking.controls.append(render_to_string("console/approvals/card.html", context))
        return
    try:
        request_in(entry, viewing.agent)
    except Malformed as error:
        note = f"Not an approval request: {one_line(str(error), 1000)}"
    else:
        note = _TOO_EARLY if entry.is_open_question else _PASSED
    asking.notes[id(parts[0])] = note


def _add_form(asking: Asking, entry: Entry, viewing: Viewing) -> None:
    if not (part := form_part(entry.content)):
        return
    form = form_or_reason(entry, part, viewing.agent)
    if isinstance(form, str):
        asking.notes[id(part)] = form
    elif viewing.task:
        asking.notes[id(part)] = "This form can be answered in the conversation."
    else:
        asking.replaced.add(id(part))
        sheet = Sheet.asked_in(entry, "answer_form", form)
        asking.controls.append(sheet.draw(enabled=viewing.may_operate))


def _add_results(asking: Asking, entry: Entry, viewing: Viewing) -> None:
    if entry.is_open_question and not viewing.task and (calls := results.awaited_calls(entry)):
        sheet = Sheet.asked_in(entry, "supply_results", results.form_for(calls))
        asking.controls.append(sheet.draw(enabled=viewing.may_operate))
