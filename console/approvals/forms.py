"""Each kind of action as a form, and what a person entered there as an edit."""

from django import forms
from django.core.exceptions import ValidationError

from console.approvals.diff import as_json
from taskbay.approvals.models import Outcome
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import (
    ConfirmTools,
    Proposal,
    SendData,
    SendMessage,
    write_action,
)
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.forms import Control, Form, Property
from taskbay.protocol.text import one_line
from taskbay.tasks.forms import Answers, Posted

_MESSAGE = Form(
    properties=(
        Property(name="text", control=Control.LINES, title="Message", required=True),
        Property(name="data", control=Control.LINES, title="Data", description="JSON, or empty."),
    )
)
DATA_FIELD = "field-1"


class Choice(forms.Form):
    outcome = forms.TypedChoiceField(choices=Outcome.choices, coerce=Outcome)
    revision = forms.IntegerField()
    key = forms.CharField(required=False)


def editor(action: Proposal, posted: Posted = None) -> Answers:
    match action:
        case SendMessage(text, data):
            answers = Answers(_MESSAGE, {"text": text, "data": write_data(data)}, posted)
            answers.fields[DATA_FIELD].validators.append(_validate_data)
            return answers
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
            return write_action(SendMessage(values["text"], read_data(values.get("data"))))
        case SendData(_, proposed):
            # What the agent left unset and the person left alone is no change.
            empty = {name: value for name, value in proposed.items() if value in (None, "")}
            stated = {
                k: v for k, v in values.items() if v is not False or proposed.get(k) is not None
            }
            return {"values": empty | stated}
        case ConfirmTools(calls):
            return write_action(ConfirmTools([call for call in calls if values[call.id]]))


def write_data(data: Json) -> str:
    return "" if data is None else as_json(data)


def read_data(text: str | None) -> Json:
    """Raises `Malformed`."""
    return exactjson.loads((text or "").strip() or "null")


def _validate_data(text: str) -> None:
    try:
        read_data(text)
    except Malformed as error:
        raise ValidationError(str(error)) from None
