"""What an agent may propose, and how far a person may edit it."""

from collections.abc import Sequence
from dataclasses import replace

from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol import adk, approvals, exactjson, extensions
from taskbay.protocol.approvals import Call, ConfirmTools, Proposal, Request, SendData
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.text import one_line
from taskbay.tasks.forms import clean_values
from taskbay.tasks.models import Entry


def request_parts(parts: Sequence[Part]) -> list[Part]:
    """The parts that make up a message's one request, whether or not that is valid."""
    typed = (part for part in parts if part.declared_type == extensions.APPROVAL_TYPE)
    data: list[Part] = [part for part in typed if isinstance(part, DataPart)]
    return [part for part in parts if adk.is_confirmation(part)] or data[:1]


def request_in(question: Entry, agent: Agent) -> Request | None:
    """The request in a question, if it has one. Raises `Malformed`, saying why it is none."""
    parts = request_parts(question.content)
    if not parts:
        return None
    if question.name != State.INPUT_REQUIRED:
        raise Malformed("It must be in the message of an input-required status.")
    first = parts[0]
    if adk.is_confirmation(first) or not isinstance(first, DataPart):
        return approvals.read_confirmations(parts)
    if not agent.advertises(extensions.APPROVAL):
        raise Malformed(f"The agent does not advertise {extensions.APPROVAL}.")
    request = approvals.read_request(first.data)
    if isinstance(request.action, SendData):
        _check_values(request.action)
    return request


def edited(current: Proposal, changes: JsonObject) -> Proposal:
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
            return _unticked(current, action)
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


def _unticked(current: ConfirmTools, action: ConfirmTools) -> ConfirmTools:
    """A call that is left out counts as unticked."""
    known = {_identify(call): call for call in current.calls}
    for call in action.calls:
        was = known.get(_identify(call))
        if not was or (call.confirmed and not was.confirmed):
            raise Malformed("An edit can only untick calls.")
    ticked = {call.id for call in action.calls if call.confirmed}
    return ConfirmTools([replace(call, confirmed=call.id in ticked) for call in current.calls])


def _identify(call: Call) -> str:
    return exactjson.canonical([call.id, call.name, call.args])
