"""A form on a page: where it posts, what it starts with, and what is said if it is not drawn."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from taskbay.agents.models import Agent
from taskbay.protocol import exactjson, extensions
from taskbay.protocol.approvals import Question
from taskbay.protocol.events import PAUSED, State
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.forms import Control, Form, read_form
from taskbay.protocol.parts import DataPart
from taskbay.tasks.answers import form_for
from taskbay.tasks.commands import questions
from taskbay.tasks.forms import Answers, Posted, form_part
from taskbay.tasks.models import Action, Entry, Place, Task


@dataclass(frozen=True, slots=True)
class Prefill:
    """What a form starts with when it is asked again, so that nobody fills it in twice."""

    values: JsonObject
    from_answer: bool = False
    # The id of an unanswered question with the very same form. What was typed there is kept.
    continues: str = ""


@dataclass(frozen=True, slots=True)
class Sheet:
    """A form on a page: its fields, where it posts, and what it posts besides."""

    element_id: str
    url: str
    answers: Answers
    hidden: dict[str, object] = field(default_factory=dict)
    question_id: str = ""
    prefill: Prefill | None = None
    has_buttons: bool = False  # Its one field is a choice, which a press both makes and sends.

    @classmethod
    def asked_in(cls, question: Entry, route: str, form: Form, posted: Posted = None) -> Self:
        element_id, url = f"{route}-{question.pk}", reverse(route, args=[question.pk])
        assert question.task
        prefill = prefill_for(question.task, question, form)
        answers = Answers(form, prefill.values, posted, auto_id=f"{element_id}-%s")
        question_id = questions.id_of(question.task.pk, question.turn)
        return cls(element_id, url, answers, question_id=question_id, prefill=prefill)

    @classmethod
    def for_questions(cls, entry: Entry, asked: Sequence[Question], posted: Posted = None) -> Self:
        element_id, form = f"answer-{entry.pk}", form_for(asked)
        assert entry.task
        return cls(
            element_id,
            reverse("answer_questions", args=[entry.pk]),
            Answers(form, form.defaults, posted, auto_id=f"{element_id}-%s"),
            question_id=questions.id_of(entry.task.pk, entry.turn),
            has_buttons=[each.control for each in form.properties] == [Control.CHOICE],
        )

    @classmethod
    def starting(cls, agent: Agent, form: Form, key: object, posted: Posted = None) -> Self:
        answers = Answers(form, form.defaults, posted, auto_id="start-%s")
        # Fields are numbered, so values for an older form would land in the wrong ones.
        edition = exactjson.digest([form.schema, [each.name for each in form.properties]])
        url = reverse("start_with_form", args=[agent.pk])
        return cls("start-form", url, answers, {"key": key, "edition": edition})

    def draw(self, *, enabled: bool = True) -> SafeString:
        context = {"sheet": self, "form": self.answers.form, "enabled": enabled}
        name = "choices" if self.has_buttons else "form"
        return render_to_string(f"console/agent_forms/{name}.html", context)


def form_or_reason(entry: Entry, part: DataPart, agent: Agent) -> Form | str:
    """The form in a part, or else why the part is ordinary data."""
    if not agent.advertises(extensions.FORM):
        return f"Not shown as a form: the agent does not advertise {extensions.FORM}."
    try:
        form = read_form(part.data)
    except Malformed as error:
        return f"Not shown as a form: {error}"
    # A question that was learnt from a task's history has no state.
    if entry.place != Place.QUESTION or entry.name not in (State.INPUT_REQUIRED, ""):
        return "Not shown as a form: it must be in the message of an input-required status."
    return form if entry.is_open_question else "This form is no longer open."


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
