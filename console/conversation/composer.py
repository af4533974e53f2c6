"""The box in which a person writes to an agent."""

import uuid
from typing import Any

from django import forms

from taskbay.accounts.models import User
from taskbay.agents.access import operable_skills
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol.cards import Skill
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import TextPart
from taskbay.tasks.models import Conversation
from taskbay.tasks.submit import Submission


class Composer(forms.Form):
    text = forms.CharField(required=False, strip=False)
    key = forms.CharField(max_length=100, initial=uuid.uuid4)
    skill = forms.CharField(required=False, strip=False)
    conversation = forms.UUIDField(required=False)
    # A task, and the turn of the question that the person saw.
    reply_to = forms.RegexField(r"^[0-9a-f-]{36}(:\d{1,9})?\Z", required=False)

    def __init__(
        self, user: User, agent: Agent, conversation: Conversation | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.user, self.agent, self.continues = user, agent, conversation

    @property
    def skills(self) -> list[Skill]:
        """The skills that a new conversation can be routed to. The empty id is the whole agent."""
        if self.continues or not self.agent.advertises(SKILL_ROUTING):
            return []
        allowed = operable_skills(self.user, self.agent)
        offered = [Skill(id="", name="Any skill"), *self.agent.card.skills]
        return [skill for skill in offered if not allowed.isdisjoint({"", skill.id})]

    def clean_reply_to(self) -> tuple[uuid.UUID | None, int | None]:
        task, _, turn = self.cleaned_data["reply_to"].partition(":")
        return forms.UUIDField(required=False).clean(task), int(turn) if turn else None

    def submission(self) -> Submission:
        """Raises `Invalid`."""
        if not self.is_valid():
            raise Invalid(" ".join(str(each) for errors in self.errors.values() for each in errors))
        values = self.cleaned_data
        task_id, turn = values["reply_to"]
        return Submission(
            agent=self.agent,
            # Browsers send each line break as CRLF.
            parts=(TextPart(values["text"].replace("\r\n", "\n")),),
            key=values["key"],
            skill_id=values["skill"],
            conversation_id=values["conversation"],
            task_id=task_id,
            answers_turn=turn,
        )
