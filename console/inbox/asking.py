"""A question in the reading pane, and the answer that is given there."""

from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.http import QueryDict
from django.utils.safestring import SafeString

from console.rendering.parts import PartContext, draw
from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.errors import Forbidden, Invalid
from taskbay.protocol.parts import TextPart
from taskbay.tasks import excerpts
from taskbay.tasks.choices import Asked, asked_in
from taskbay.tasks.commands import questions
from taskbay.tasks.commands.submit import Submission
from taskbay.tasks.models import Task


@dataclass(frozen=True, slots=True)
class Asking:
    id: str
    asked: Asked

    @classmethod
    def find(cls, user: User, pk: UUID) -> Self | None:
        task = Task.objects.readable_by(user).waiting().filter(pk=pk).first()
        return cls(questions.open_id(task), _asked(task, task.turn)) if task else None

    @property
    def name(self) -> str:
        """An agent may reword a question and leave it its id."""
        return f"{self.id}.{self.asked.digest}"

    @property
    def drawn(self) -> list[SafeString]:
        return [draw(TextPart(text), PartContext(entry_id=0, index=0)) for text in self.asked.texts]

    @staticmethod
    def submission(user: User, task: Task, posted: QueryDict) -> Submission:
        """The answer to the question that was `seen`. Raises `Refusal`."""
        if not may_operate(user, task.agent, task.skill_id):
            raise Forbidden(f"You may read {task.agent}, but not operate it.")
        question_id, _, digest = posted.get("seen", "").partition(".")
        asked = _asked(task, questions.read_id(question_id)[1])
        if digest != asked.digest:
            raise questions.refusal(questions.OVERTAKEN)
        numbered = {str(number): each for number, each in enumerate(asked.choices)}
        choice = numbered.get(posted.get("choice", ""))
        if not (choice or asked.takes_text):
            raise Invalid("Answer this question in its conversation.")
        text = posted.get("text", "").replace("\r\n", "\n")
        return Submission(
            agent=task.agent,
            parts=(choice.part if choice else TextPart(text),),
            key=posted.get("key", ""),
            task_id=task.pk,
            question_id=question_id,
            structured=bool(choice),
            filled_form=choice.filled_form if choice else None,
        )


def _asked(task: Task, turn: int) -> Asked:
    """A question too large to be shown whole is left to its conversation."""
    is_heavy = task.entries.filter(pk=task.question_id or 0, weight__gt=excerpts.LIGHT).exists()
    return Asked() if is_heavy else asked_in(task, turn)
