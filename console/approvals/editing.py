"""Each kind of action as a form, and what a person entered there as an edit."""

from console.approvals.reading import as_json
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import (
    ConfirmTools,
    Proposal,
    SendData,
    SendMessage,
    write_action,
)
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.forms import Control, Form, Property
from taskbay.protocol.text import one_line
from taskbay.tasks.forms import Answers, Posted

_MESSAGE = Form(
    properties=(
        Property(name="text", control=Control.LINES, title="Message", required=True),
        Property(name="data", control=Control.LINES, title="Data", description="JSON, or empty."),
    )
)


def editor(action: Proposal, posted: Posted = None) -> Answers:
    match action:
        case SendMessage(text, data):
            values = {"text": text, "data": None if data is None else as_json(data)}
            return Answers(_MESSAGE, values, posted)
        case SendData():
            return Answers(action.pinned, action.values, posted)
        case ConfirmTools(calls):
            boxes = (
                Property(
                    name=call.id,
                    control=Control.BOOLEAN,
                    title=one_line(f"{call.name} {as_json(call.args)}", 200),
                )
                for call in calls
            )
            answers = Answers(
                Form(properties=tuple(boxes)), {c.id: c.confirmed for c in calls}, posted
            )
            for field in answers.fields.values():
                field.disabled = not field.initial
            return answers


def edit_of(action: Proposal, answers: Answers) -> JsonObject | None:
    """The edited action, or None if `answers` has errors."""
    if not answers.is_valid():
        return None
    values = answers.values
    match action:
        case SendMessage():
            try:
                data = exactjson.loads(values.get("data", "").strip() or "null")
            except Malformed as error:
                answers.add_error(list(answers.fields)[1], str(error))
                return None
            return write_action(SendMessage(values["text"], data))
        case SendData(_, proposed):
            # What the agent left unset and the person left alone is no change.
            empty = {name: value for name, value in proposed.items() if value in (None, "")}
            stated = {
                k: v for k, v in values.items() if v is not False or proposed.get(k) is not None
            }
            return {"values": empty | stated}
        case ConfirmTools(calls):
            return write_action(ConfirmTools([call for call in calls if values[call.id]]))
