"""A question away from its conversation: its words, and the answers that one press can give."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from taskbay.protocol import adk, exactjson, extensions, requests, schemas
from taskbay.protocol.approvals import Question
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Json, Malformed
from taskbay.protocol.forms import Control, Form, read_form
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.tasks import answers
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.forms import Answers, form_part, part_of
from taskbay.tasks.models import Entry, Place, Task

_YES_AND_NO = [(True, "Yes"), (False, "No"), ("true", "Yes"), ("false", "No")]


@dataclass(frozen=True, slots=True)
class Choice:
    label: str
    part: Part
    filled_form: FilledForm | None
    value: str = ""  # What is sent, if the label says something else.

    @property
    def wording(self) -> str:
        return f"{self.label}\nSent as: {self.value}" if self.value else self.label


@dataclass(frozen=True, slots=True)
class Asked:
    """It has choices, or takes text, only if `texts` are all that the agent showed with them."""

    texts: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    takes_text: bool = False

    @property
    def digest(self) -> str:
        return exactjson.digest([self.texts, [each.wording for each in self.choices]])[:16]


def asked_in(task: Task, turn: int) -> Asked:
    if task.turn == turn and task.question:
        entry: Entry | None = task.question
    else:
        entry = task.entries.filter(place=Place.QUESTION, turn=turn).last()
    # A request to sign in may hold a link that is meant for one person.
    if not entry or entry.name != State.INPUT_REQUIRED:
        return Asked()
    parts = entry.content
    texts = [part.text for part in parts if isinstance(part, TextPart)]
    questions = answers.questions_in(entry)
    form, read = _form_in(task, entry, questions)
    for question in questions:
        texts += [question.text, "" if question.data is None else schemas.spell(question.data)]
    choices = list(_choices(form, questions)) if form else []
    if form and not questions:
        texts += [form.title, form.description]
    if form and choices:
        (sole,) = form.properties
        texts += ["" if sole.title == "Answer" else sole.title, sole.description]
    has_more = entry.draws or any(not isinstance(p, TextPart) and p not in read for p in parts)
    said = list(dict.fromkeys(filter(None, texts)))
    is_free = not form or (len(questions) == 1 and not questions[0].schema)
    return Asked(said) if has_more else Asked(said, choices, takes_text=is_free)


def _form_in(task: Task, entry: Entry, questions: list[Question]) -> tuple[Form | None, list[Part]]:
    """The form that the console offers for it, and the parts that this stands for."""
    parts = entry.content
    if any(map(adk.awaits_result, parts)):
        return None, []
    if questions and (found := requests.find_request(parts)):
        return answers.form_for(questions), list(found.parts)
    if task.agent.advertises(extensions.FORM) and (part := form_part(parts)):
        with suppress(Malformed):
            return read_form(part.data), [part]
    return None, []


def _choices(form: Form, questions: list[Question]) -> Iterator[Choice]:
    if len(form.properties) != 1:
        return
    (sole,) = form.properties
    options: list[tuple[Json, str]] = []
    if sole.control is Control.CHOICE:
        options = list(sole.options.items())
    elif sole.control is Control.BOOLEAN:
        options = [(True, "Yes"), (False, "No")]
    for value, label in options:
        given = Answers.of_json(form, {sole.name: value})
        if given.is_valid():
            part = answers.part_from(questions, given) if questions else part_of(given.values)
            filled = FilledForm.of(form, given.values) if isinstance(part, DataPart) else None
            is_clear = value == label or (value, label) in _YES_AND_NO
            yield Choice(label, part, filled, "" if is_clear else value)
