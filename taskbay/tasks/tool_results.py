"""Supplying the results of an ADK agent's long-running tools, as a form with a field for each."""

from contextlib import suppress

from taskbay.protocol import adk, exactjson
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.forms import MAX_PROPERTIES, Control, Form, Property
from taskbay.protocol.parts import Part
from taskbay.protocol.text import one_line
from taskbay.tasks.forms import Answers
from taskbay.tasks.models import Entry

_HELP = 'A JSON object, or text, which is sent as {"result": "…"}.'


def awaited_calls(question: Entry) -> dict[str, adk.ToolCall]:
    """By id. A question with a confirmation has none, since only its approval answers it."""
    parts = question.content
    if question.name == State.INPUT_REQUIRED and not any(map(adk.is_confirmation, parts)):
        with suppress(Malformed):
            calls = [adk.read_call(part) for part in parts if adk.awaits_result(part)]
            return {call.id: call for call in calls} if len(calls) <= MAX_PROPERTIES else {}
    return {}


def form_for(calls: dict[str, adk.ToolCall]) -> Form:
    properties = (
        Property(
            name=call.id,
            control=Control.LINES,
            title=f"Result of {one_line(call.name, 80)}"
            + (f" (call {number})" if len(calls) > 1 else ""),
            description=_HELP,
            required=True,
        )
        for number, call in enumerate(calls.values(), 1)
    )
    return Form(submit_label="Send result", properties=tuple(properties))


def parts_of(calls: dict[str, adk.ToolCall], answers: Answers) -> tuple[Part, ...]:
    """Of valid answers. A result that cannot be read becomes an error on its field."""
    parts = []
    for name, each in answers.properties.items():
        call = calls[each.name]
        try:
            response = adk.response_of(answers.cleaned_data[name])
            parts.append(adk.result_part(call.id, call.name, response))
        except Malformed as error:
            answers.add_error(name, str(error))
    return tuple(parts)


def parts_from_json(calls: dict[str, adk.ToolCall], results: JsonObject) -> tuple[Part, ...]:
    """As if each had been typed into its field. Raises `Invalid`."""
    typed = {
        name: value if isinstance(value, str | None) else exactjson.dumps(value)
        for name, value in results.items()
    }
    answers = Answers.of_json(form_for(calls), typed)
    parts = parts_of(calls, answers) if answers.is_valid() else ()
    if answers.errors:
        raise answers.refusal()
    return parts
