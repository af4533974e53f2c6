"""What a form starts with when it is asked again, so that nobody has to fill it in twice."""

from contextlib import suppress
from dataclasses import dataclass

from taskbay.protocol.events import PAUSED
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.forms import Form, read_form
from taskbay.tasks.commands import questions
from taskbay.tasks.forms import form_part
from taskbay.tasks.models import Action, Entry, Place, Task


@dataclass(frozen=True, slots=True)
class Prefill:
    values: JsonObject
    from_answer: bool = False
    # The id of an unanswered question with the very same form. What was typed there is kept.
    continues: str = ""


def prefill_for(task: Task, question: Entry, form: Form) -> Prefill:
    """The last answer to this form, or to the same form just before it, over the defaults."""
    asked = task.entries.filter(place=Place.QUESTION, name__in=PAUSED)
    previous = asked.filter(position__lt=question.position).last()
    before = _form_like(form, previous) if previous else None
    since = previous if previous and before else question
    replies = task.commands.filter(action=Action.SEND, answers=True, position__gt=since.position)
    if not (reply := replies.order_by("position").last()):
        continues = questions.id_of(task.pk, since.turn) if before == form else ""
        return Prefill(form.defaults, continues=continues)
    given = reply.parts[0].get("data") if reply.structured and not reply.surface_id else None
    if not isinstance(given, dict):
        return Prefill(form.defaults)
    # A default that the agent has changed since is its correction.
    old = before.defaults if before and reply.position < question.position else form.defaults
    corrected = {name: value for name, value in form.defaults.items() if old.get(name) != value}
    return Prefill(given | corrected, from_answer=True)


def _form_like(form: Form, question: Entry) -> Form | None:
    with suppress(Malformed):
        if part := form_part(question.content):
            other = read_form(part.data)
            return other if _fields(other) == _fields(form) else None
    return None


def _fields(form: Form) -> list[object]:
    return [form.title, *((each.name, each.control, *each.options) for each in form.properties)]
