"""Each kind of action as a form, and what a person entered there as an edit."""

from collections.abc import Collection
from dataclasses import replace

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from console.approvals import fields
from console.approvals.diff import as_json
from taskbay.approvals.decisions import Verdict
from taskbay.approvals.models import Outcome
from taskbay.errors import Invalid
from taskbay.protocol import exactjson, schemas
from taskbay.protocol.approvals import (
    ConfirmTools,
    Proposal,
    SendData,
    SendMessage,
    SendReply,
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


def verdict_in(posted: QueryDict) -> Verdict:
    """All but an edit's action. Raises `Invalid`."""
    if not (choice := Choice(posted)).is_valid():
        raise Invalid("Choose whether to approve, edit or reject.")
    return Verdict(**choice.cleaned_data, rationale=reason_in(posted))


def reason_in(posted: QueryDict) -> str:
    """Raises `Invalid`."""
    reason = posted.get("rationale", "").replace("\r\n", "\n").strip()
    if posted.get("outcome") == Outcome.REJECT and not reason:
        raise Invalid("Give a reason for rejecting this.", code="no_reason")
    return reason


def editor(action: Proposal, posted: Posted = None, editable: Collection[str] = ()) -> Answers:
    match action:
        case SendMessage(text, data):
            answers = Answers(_MESSAGE, {"text": text, "data": write_data(data)}, posted)
            answers.fields[DATA_FIELD].validators.append(_validate_data)
            return answers
        case SendData():
            return Answers(action.pinned, action.values, posted)
        case ConfirmTools():
            return _tools_editor(action, posted, editable)
        case SendReply():
            return Answers(Form(properties=()), {}, posted)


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
        case ConfirmTools():
            return write_action(_edited_tools(action, answers))
        case SendReply():
            return write_action(action)


def write_data(data: Json) -> str:
    return "" if data is None else as_json(data)


def read_data(text: str | None) -> Json:
    """Raises `Malformed`."""
    return exactjson.loads((text or "").strip() or "null")


def _tools_editor(action: ConfirmTools, posted: Posted, editable: Collection[str]) -> Answers:
    """A box for each call, followed by any arguments that can be edited, and then any questions."""
    properties: list[Property] = []
    values: JsonObject = {}
    for index, call in enumerate(action.calls):
        own = fields.of_call(call) if call.id in editable and call.confirmed else []
        title = call.name if own else f"{call.name} {as_json(call.args)}"
        box = Property(
            name=_box(index), control=Control.BOOLEAN, title=one_line(title, 200), key=_box(index)
        )
        properties += [box, *own]
        values |= {box.name: call.confirmed} | schemas.flatten(own, {call.id: call.args})
    for question in action.questions:
        properties += (own := fields.of_question(question))
        values |= schemas.flatten(own, {question.id: question.answer})
    answers = Answers(Form(properties=tuple(properties)), values, posted)
    for index, call in enumerate(action.calls):
        answers.fields[_box(index)].disabled = not call.confirmed
    return answers


def _edited_tools(action: ConfirmTools, answers: Answers) -> ConfirmTools:
    values = answers.values

    def entered(own: list[Property], key: str, was: Json) -> Json:
        offered = [each for each in own if each.key in answers.fields]
        return schemas.nest(offered, values, {key: was})[key]

    return ConfirmTools(
        [
            replace(call, args=entered(fields.of_call(call), call.id, call.args))
            for index, call in enumerate(action.calls)
            if values[_box(index)]
        ],
        [
            replace(each, answer=entered(fields.of_question(each), each.id, each.answer))
            for each in action.questions
        ],
    )


def _box(index: int) -> str:
    return f"field-{index}"


def _validate_data(text: str) -> None:
    try:
        read_data(text)
    except Malformed as error:
        raise ValidationError(str(error)) from None
