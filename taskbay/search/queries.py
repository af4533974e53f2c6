"""A query in, a page of tasks and conversations out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Case, Q, When
from django.db.models.functions import Coalesce

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.protocol.events import Role
from taskbay.search import engines
from taskbay.search.audiences import audiences_with
from taskbay.search.index import UNSEEN
from taskbay.search.models import Document
from taskbay.search.terms import excerpt, wanted_by
from taskbay.tasks.models import Conversation, Task

PAGE_SIZE = 25
LONGEST_QUERY = 500
NEWEST = 2**62
_BATCH = 100
# One task may match in thousands of steps. A page ends after this many, however short it is.
_MOST_MATCHES = 1000

_HOLDER = "file__holder__entry"
_TASK = Coalesce("task", "entry__task", f"{_HOLDER}__task")
_CONVERSATION = Coalesce("conversation", "entry__conversation", "file__holder__conversation")
_IS_MARKDOWN = Coalesce(
    "file__is_markdown", Case(When(Q(entry=None) | Q(entry__role=Role.USER), then=False))
)


@dataclass(frozen=True, slots=True)
class Hit:
    """A task, or a conversation: for its own title, or a message that belongs to no task."""

    subject: Task | Conversation
    position: int | None
    excerpt: tuple[str, str, str]  # As it was written, with any marks.
    filename: str = ""  # Of the file that the excerpt is from.
    text: str = ""  # All that the excerpt is from.
    is_markdown: bool | None = False  # None for an agent's text, where the content decides.


@dataclass(frozen=True, slots=True)
class Results:
    items: list[Hit]
    next: int | None = None


def find(user: User, query: str, before: int = NEWEST) -> Results:
    """What the user may read that has every word of the query, most recently indexed first."""
    wanted = wanted_by(query)
    newest: dict[UUID, int] = {}
    last = None
    for seen, (pk, subject_id) in enumerate(_matches(user, wanted, before)):
        if seen == _MOST_MATCHES or (len(newest) == PAGE_SIZE and subject_id not in newest):
            return Results(_hits(list(newest.values()), wanted), last)
        newest.setdefault(subject_id, pk)
        last = pk
    return Results(_hits(list(newest.values()), wanted))


def _matches(user: User, wanted: Sequence[str], before: int) -> Iterator[tuple[int, UUID]]:
    readable = Agent.objects.readable_by(user).values_list("pk", flat=True)
    agents = None if user.is_admin else list(readable)
    if not wanted or agents == []:
        return
    shown = Document.objects.readable_by(user).order_by("-pk")
    shown = shown.exclude(entry__place__in=UNSEEN).exclude(**{f"{_HOLDER}__place__in": UNSEEN})
    audiences = audiences_with(user)
    while ids := engines.newest_with(wanted, agents, before, _BATCH, audiences):
        yield from shown.filter(pk__in=ids).values_list("pk", Coalesce(_TASK, _CONVERSATION))
        before = ids[-1]


def _hits(ids: list[int], wanted: list[str]) -> list[Hit]:
    documents = Document.objects.filter(pk__in=ids).order_by("-pk")
    rows = list(
        documents.values_list(
            _TASK,
            _CONVERSATION,
            Coalesce("entry__position", "file__holder__position"),
            "text",
            "file__name",
            _IS_MARKDOWN,
        )
    )
    tasks = Task.objects.select_related("agent").defer("memory", "agent__card_json")
    conversations = Conversation.objects.select_related("agent").defer("agent__card_json")
    subjects: dict[UUID, Task | Conversation] = {
        **tasks.in_bulk([row[0] for row in rows if row[0]]),
        **conversations.in_bulk([row[1] for row in rows if not row[0]]),
    }
    return [
        Hit(
            subjects[task_id or conversation_id],
            position,
            excerpt(text, wanted),
            filename or "",
            text,
            is_markdown,
        )
        for task_id, conversation_id, position, text, filename, is_markdown in rows
    ]
