"""What an agent may propose, and how far a person may edit it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from taskbay.agents.models import Agent
from taskbay.approvals.models import TOOL_LENGTH
from taskbay.errors import Invalid
from taskbay.protocol import approvals, exactjson
from taskbay.protocol.approvals import (
    Call,
    ConfirmTools,
    Proposal,
    Question,
    Request,
    SendData,
    SendReply,
)
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.parts import Part
from taskbay.protocol.requests import find_request
from taskbay.protocol.text import one_line
from taskbay.tasks import answers
from taskbay.tasks.forms import clean_values
from taskbay.tasks.models import Entry

# Of one request, that are indexed and that rules judge.
MOST_CALLS = 100


def request_parts(parts: Sequence[Part]) -> list[Part]:
    found = find_request(parts)
    return found.parts if found else []


def request_in(question: Entry, agent: Agent) -> Request | None:
    """The request in a question, if it has one. Raises `Malformed`, saying why it is none."""
    if not (found := find_request(question.content)):
        return None
    if not (request := found.read(agent.card)).needs_approval:
        return None
    if question.name != State.INPUT_REQUIRED:
        raise Malformed("It must be in the message of an input-required status.")
    if isinstance(request.action, SendData):
        _check_values(request.action)
    return request


def tool_names(action: Proposal) -> list[str]:
    """Each once, as `Tool` stores them."""
    calls = action.calls if isinstance(action, ConfirmTools) else []
    return list(dict.fromkeys(one_line(call.name, TOOL_LENGTH) for call in calls))[:MOST_CALLS]


def edited(current: Proposal, changes: JsonObject, *, editable: Collection[str] = ()) -> Proposal:
    """The action as a person changed it. Raises `Malformed` if they may not change it so."""
    pinned = {"form": current.form} if isinstance(current, SendData) else {}
    given = {"kind": current.kind, **pinned, **changes}
    if given["kind"] != current.kind:
        raise Malformed(f"action.kind must stay {current.kind}.")
    approvals.check_length(given)
    match current, approvals.read_action(given):
        case SendData(), SendData() as action:
            if exactjson.canonical(action.form) != exactjson.canonical(current.form):
                raise Malformed("action.form is pinned. Only action.values can be edited.")
            _check_values(action)
            return replace(current, values=action.values)
        case ConfirmTools(), ConfirmTools() as action:
            calls = _edited_calls(current.calls, action.calls, editable)
            return ConfirmTools(calls, _answered(current.questions, action.questions))
        case SendReply(), _:
            raise Malformed("A reply cannot be edited. Reject it, and write another.")
        case _, action:
            return action


def _check_values(action: SendData) -> None:
    """They are sent as they stand, so nothing is coerced, added or dropped."""
    form = action.pinned
    properties = {each.name: each for each in form.properties}
    for name, value in action.values.items():
        path = f"action.values.{one_line(name, 100)}"
        if name not in properties:
            raise Malformed(f"{path} is not a property of the form.")
        if value is not None and not properties[name].has_type(value):
            raise Malformed(f"{path} must be of type {form.schema['properties'][name]['type']}.")
    try:
        clean_values(form, action.values, defaults=False)
    except Invalid as error:
        raise Malformed(f"action.values do not fit the form. {error}") from None


def _edited_calls(current: list[Call], edit: list[Call], editable: Collection[str]) -> list[Call]:
    """A call that is left out counts as unticked."""

    def fixed(call: Call) -> str:
        return exactjson.canonical([call.id, call.name, None if call.id in editable else call.args])

    known = {fixed(call): call for call in current}
    for call in edit:
        was = known.get(fixed(call))
        if not was or (call.confirmed and not was.confirmed):
            more = " and change their arguments" if call.id in editable else ""
            raise Malformed(f"An edit can only untick calls{more}.")
    ticked = {call.id: call for call in edit if call.confirmed}
    if len(ticked) < sum(call.confirmed for call in edit):
        raise Malformed("An edit names each call once.")
    return [ticked.get(call.id) or replace(call, confirmed=False) for call in current]


def _answered(current: list[Question], edit: list[Question]) -> list[Question]:
    """Only the answers are taken from an edit. A question that is left out keeps its answer."""
    given = {each.id: each.answer for each in edit}
    if not given.keys() <= {each.id for each in current}:
        raise Malformed("action.questions has a question that the agent did not ask.")

    def answer(question: Question) -> Json:
        value = given.get(question.id, question.answer)
        is_same = exactjson.canonical(value) == exactjson.canonical(question.answer)
        return value if is_same or value is None else answers.checked(question, value)

    return [replace(each, answer=answer(each)) for each in current]
