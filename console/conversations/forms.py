"""The composer, in which a person writes to an agent, and the filters of the lists."""

import mimetypes
import re
import uuid
from pathlib import PurePath
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Model, QuerySet
from django.http import QueryDict

from taskbay.accounts.models import User
from taskbay.agents.access import operable_skills
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol import exactjson
from taskbay.protocol.cards import Skill
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import DataPart, Part, RawPart, TextPart
from taskbay.tasks.commands.inputs import MAX_PARTS, input_modes
from taskbay.tasks.commands.submit import Submission
from taskbay.tasks.models import Conversation
from taskbay.timeline.badges import CONVERSATION_LOOKS, LOOKS
from taskbay.timeline.states import could_be_in

FORMATS = {"text": "Text", "markdown": "Markdown", "json": "JSON"}
# Browsers take a file's type from the system, and Windows gives Excel's for any CSV.
_TYPES = {".csv": "text/csv", ".md": "text/markdown"}
# All that a browser escapes in the name of an upload. It leaves a percent sign as it is.
_ESCAPED = re.compile("%22|%0D|%0A")
_NAME_LENGTH = 255

M = TypeVar("M", bound=Model)


class Composer(forms.Form):
    max_bytes = exactjson.MAX_BYTES
    max_files = MAX_PARTS - 1

    text = forms.CharField(required=False, strip=False)
    format = forms.ChoiceField(choices=list(FORMATS.items()), required=False)
    key = forms.CharField(max_length=100, initial=uuid.uuid4)
    skill = forms.CharField(required=False, strip=False)
    conversation = forms.UUIDField(required=False)
    private = forms.NullBooleanField(required=False)
    # The id of the question that the person saw, or that of a task which was asking `:none`.
    reply_to = forms.RegexField(r"^[0-9a-f-]{36}(:\d{1,9}|:none)?\Z", required=False)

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

    @property
    def input_modes(self) -> tuple[str, ...]:
        return input_modes(self.agent, self.continues.skill_id if self.continues else "")

    def clean_reply_to(self) -> tuple[uuid.UUID | None, str | None]:
        target = self.cleaned_data["reply_to"]
        task, _, turn = target.partition(":")
        question_id = {"": None, "none": ""}.get(turn, target)
        return forms.UUIDField(required=False).clean(task), question_id

    def submission(self) -> Submission:
        """Raises `Invalid`."""
        if not self.is_valid():
            raise Invalid(" ".join(str(each) for errors in self.errors.values() for each in errors))
        values = self.cleaned_data
        task_id, question_id = values["reply_to"]
        # Browsers send each line break as CRLF.
        text = values["text"].replace("\r\n", "\n")
        written = [_written(text, values["format"])] if text.strip() else []
        return Submission(
            agent=self.agent,
            parts=(*written, *self._attachments()),
            key=values["key"],
            skill_id=values["skill"],
            conversation_id=values["conversation"],
            private=values["private"],
            task_id=task_id,
            question_id=question_id,
        )

    def _attachments(self) -> list[RawPart]:
        """An upload's header cannot carry every name, so the page sends the names as fields too."""
        if not (files := self.files.getlist("files") if self.files else []):
            return []
        names = cast(QueryDict, self.data).getlist("filenames")
        if len(names) != len(files):
            names = [_ESCAPED.sub(lambda it: unquote(it[0]), file.name or "") for file in files]
        return [
            _attached(file, name[:_NAME_LENGTH]) for file, name in zip(files, names, strict=True)
        ]


class Filters(forms.Form):
    """Narrows a list of anything that has `agent`, `state` and `started_by`."""

    looks = LOOKS

    agent = forms.ChoiceField(
        required=False,
        widget=forms.Select({"aria-label": "Agent"}),
        error_messages={"invalid_choice": "There is no such agent."},
    )
    state = forms.ChoiceField(
        required=False,
        widget=forms.Select({"aria-label": "State"}),
        error_messages={"invalid_choice": "There is no such state."},
    )
    mine = forms.BooleanField(required=False, label="Started by me")

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__(query)
        self.user = user
        agents = Agent.objects.readable_by(user).listed(query.get("agent", ""))
        self.agents = list(agents.values_list("pk", "name"))
        choices = [("", "All agents"), *self.agents]
        cast(forms.ChoiceField, self.fields["agent"]).choices = choices
        states = [(str(state), look.label) for state, look in self.looks.items()]
        cast(forms.ChoiceField, self.fields["state"]).choices = [("", "Any state"), *states]

    def narrow(self, rows: QuerySet[M]) -> QuerySet[M]:
        if not self.is_valid():
            return rows.none()
        wanted = {
            "agent": self.cleaned_data["agent"],
            "state": self.cleaned_data["state"],
            "started_by": self.cleaned_data["mine"] and self.user,
        }
        return rows.filter(**{name: value for name, value in wanted.items() if value})


class ConversationFilters(Filters):
    looks = CONVERSATION_LOOKS

    def narrow(self, rows: QuerySet[M]) -> QuerySet[M]:
        state = self.is_valid() and self.cleaned_data["state"]
        return super().narrow(rows.filter(could_be_in(state)) if state else rows)


def _written(text: str, format: str) -> Part:
    if format != "json":
        return TextPart(text, media_type="text/markdown" if format == "markdown" else "")
    try:
        return DataPart(exactjson.loads(text), media_type="application/json")
    except exactjson.Malformed as error:
        raise Invalid(str(error)) from None


def _attached(file: "UploadedFile[bytes]", name: str) -> RawPart:
    unknown = "application/octet-stream"
    media_type = _TYPES.get(PurePath(name).suffix.lower(), file.content_type or unknown)
    if media_type == unknown:
        media_type = mimetypes.guess_type(name)[0] or unknown
    return RawPart(file.read(), media_type=media_type, filename=name)
