"""A form as people read it once it takes no input: its labels, with the values that were given."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from taskbay.agents.models import Agent
from taskbay.protocol import exactjson, extensions
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.forms import Control, Form, Property, read_form
from taskbay.protocol.parts import DataPart, Part
from taskbay.tasks.excerpts import LIGHT
from taskbay.tasks.forms import form_part
from taskbay.tasks.models import Command, Entry, Place
from taskbay.tasks.models.commands import UNDELIVERED


class Row(NamedTuple):
    label: str
    value: str | None  # None if its field was left empty.


@dataclass(frozen=True, slots=True)
class FilledForm:
    title: str
    rows: tuple[Row, ...]

    @classmethod
    def of(cls, form: Form, values: JsonObject) -> Self:
        rows = (Row(each.title, _in_words(each, values.get(each.name))) for each in form.properties)
        return cls(form.title, tuple(rows))

    @property
    def given(self) -> list[Row]:
        return [row for row in self.rows if row.value is not None]

    @property
    def summary(self) -> str:
        return ", ".join(f"{row.label}: {row.value}" for row in self.given) or self.title

    def stored(self) -> JsonObject | None:
        """As `Command.filled_form` has it. Nothing if it is heavy, as pages load it unweighed."""
        stored = {"title": self.title, "rows": [list(row) for row in self.rows]}
        return stored if len(exactjson.dumps(stored)) <= LIGHT // 2 else None


def filled_with(form: Form, parts: Sequence[Part]) -> FilledForm | None:
    """Only if a message is the form's values and nothing else, so that this leaves nothing out."""
    match parts:
        case [DataPart(dict() as values)] if values.keys() <= {p.name for p in form.properties}:
            return FilledForm.of(form, values)
    return None


def sent_with(command: Command | None) -> FilledForm | None:
    """The form that a person's message filled in."""
    if not (stored := command and command.filled_form):
        return None
    return FilledForm(stored["title"], tuple(map(Row._make, stored["rows"])))


def asked_in(question: Entry, agent: Agent) -> FilledForm | None:
    """The form of an agent's question, with the values of its answer if it has had one."""
    # A question that was learnt from a task's history has no state.
    asks = question.place == Place.QUESTION and question.name in (State.INPUT_REQUIRED, "")
    if asks and (part := form_part(question.content)) and agent.advertises(extensions.FORM):
        with suppress(Malformed):
            form = read_form(part.data)
            return filled_with(form, _answer_to(question)) or FilledForm.of(form, {})
    return None


def _answer_to(question: Entry) -> Sequence[Part]:
    if question.is_open_question or not question.name:
        return ()
    answers = Entry.objects.filter(
        task=question.task_id, command__answers=True, command__turn=question.turn
    )
    answer = answers.exclude(command__status__in=UNDELIVERED).with_content(LIGHT).last()
    return answer.content if answer else ()


def _in_words(field: Property, value: Json) -> str | None:
    match value:
        case None:
            return None
        case bool():
            return "Yes" if value else "No"
        case str():
            return field.options.get(value, value)
        case list() if field.control is Control.CHOICES:
            return ", ".join(field.options.get(each, each) for each in map(str, value))
    return exactjson.dumps(value)
