"""Where a form is drawn, and what is said of one that is not."""

from dataclasses import dataclass, field
from typing import Self

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from console.structured.prefill import Prefill, prefill_for
from taskbay.agents.models import Agent
from taskbay.protocol import exactjson, extensions
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.forms import Form, read_form
from taskbay.protocol.parts import DataPart
from taskbay.tasks.commands import questions
from taskbay.tasks.forms import Answers, Posted
from taskbay.tasks.models import Entry, Place


@dataclass(frozen=True, slots=True)
class Sheet:
    """A form on a page: its fields, where it posts, and what it posts besides."""

    element_id: str
    url: str
    answers: Answers
    hidden: dict[str, object] = field(default_factory=dict)
    question_id: str = ""
    prefill: Prefill | None = None

    @classmethod
    def asked_in(cls, question: Entry, route: str, form: Form, posted: Posted = None) -> Self:
        element_id, url = f"{route}-{question.pk}", reverse(route, args=[question.pk])
        assert question.task
        prefill = prefill_for(question.task, question, form)
        answers = Answers(form, prefill.values, posted, auto_id=f"{element_id}-%s")
        question_id = questions.id_of(question.task.pk, question.turn)
        return cls(element_id, url, answers, question_id=question_id, prefill=prefill)

    @classmethod
    def starting(cls, agent: Agent, form: Form, key: object, posted: Posted = None) -> Self:
        answers = Answers(form, form.defaults, posted, auto_id="start-%s")
        # Fields are numbered, so values for an older form would land in the wrong ones.
        edition = exactjson.digest([form.schema, [each.name for each in form.properties]])
        url = reverse("start_with_form", args=[agent.pk])
        return cls("start-form", url, answers, {"key": key, "edition": edition})

    def draw(self, *, enabled: bool = True) -> SafeString:
        context = {"sheet": self, "form": self.answers.form, "enabled": enabled}
        return render_to_string("console/structured/form.html", context)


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
    return form if entry.is_open_question else "This form has been answered, or withdrawn."
