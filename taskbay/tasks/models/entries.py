import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.db import models
from django.db.models import Case, F, OuterRef, Q, Value, When
from django.db.models.expressions import RawSQL
from django.utils import timezone
from django.utils.functional import cached_property  # The only kind that a prefetch recognises.

from taskbay.accounts.models import User
from taskbay.db.budgets import Lines
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.protocol import exactjson
from taskbay.protocol.events import PAUSED, Role
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.extensions import A2UI_TYPES
from taskbay.protocol.parts import DataPart, Part, from_stored, is_file, join_text, to_stored
from taskbay.tasks import excerpts
from taskbay.tasks.models.commands import Command
from taskbay.tasks.models.conversations import Conversation, Task, readable


class Kind(models.TextChoices):
    MESSAGE = "message"
    ARTIFACT = "artifact"
    ACTIVITY = "activity", "A run of steps"
    SURFACE = "surface", "An interface that an agent drew"
    CANCEL = "cancel", "A request to cancel"
    REPORT = "report", "A report of invalid A2UI messages"
    OUTCOME = "outcome", "How a task ended"


class Place(models.TextChoices):
    MAIN = "main", "In the timeline"
    QUESTION = "question", "In the timeline, as what a task paused on"
    STEP = "step", "Folded into an activity"
    DRAWN = "drawn", "Only as what it did to a surface"
    HIDDEN = "hidden", "Nowhere, since it is empty or is said elsewhere"


def is_a2ui(part: Part) -> bool:
    return isinstance(part, DataPart) and part.declared_type in A2UI_TYPES


class EntryQuerySet(models.QuerySet["Entry"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(readable(user))

    def in_timeline(self) -> Self:
        # Given parameters, SQLite passes over `entries_in_timeline` and reads every step.
        return self.filter(place__in=RawSQL("'main', 'question'", []))

    def steps_of(self, activity: "Entry") -> Self:
        return self.filter(
            conversation=activity.conversation_id, within=activity.position, place=Place.STEP
        )

    def asked_after(self, turn: int) -> Self:
        """Questions that a task paused on, unlike those that only its history tells of."""
        return self.filter(place=Place.QUESTION, name__in=PAUSED, turn__gt=turn)

    def messages(self) -> Self:
        """Messages and steps, each said once."""
        return self.filter(kind=Kind.MESSAGE).exclude(place=Place.HIDDEN)

    def artifacts(self) -> Self:
        """The artifacts that their agent still has, even those that repeat a question."""
        return self.filter(kind=Kind.ARTIFACT).exclude(key="")

    def with_content(self, heaviest: int | None = None) -> Self:
        """An entry that weighs more than `heaviest` comes with its excerpt as its content."""
        appended = Lines(Chunk.objects.filter(entry=OuterRef("pk")).values(line=F("parts")))
        if heaviest is None:
            return self.annotate(appended=appended)
        heaviest = max(heaviest, excerpts.LIGHT)
        is_heavy = Q(weight__gt=heaviest, excerpt__isnull=False)
        return self.defer("parts", "excerpt").annotate(
            is_excerpt=is_heavy,
            read_parts=Case(When(is_heavy, then="excerpt"), default="parts"),
            appended=Case(
                When(is_heavy, then=Value("")), default=appended, output_field=models.TextField()
            ),
        )

    def as_said(self, heaviest: int) -> list["Said"]:
        rows = self.with_content(heaviest).values_list(*Said._fields[:-1], "read_parts", "appended")
        return [Said._make((*row[:-2], _joined(row[-2], _lines_of(row[-1])))) for row in rows]


class Entry(models.Model):
    """One thing in a conversation's timeline. `taskbay.tasks.fold` decides what goes where."""

    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="entries", db_index=False
    )
    task = models.ForeignKey(
        Task, models.CASCADE, null=True, related_name="entries", db_index=False
    )
    command = models.OneToOneField(Command, models.CASCADE, null=True, related_name="entry")
    position = models.PositiveBigIntegerField()
    within = models.PositiveBigIntegerField(null=True, help_text="Its activity's position.")
    turn = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    kind = models.CharField(max_length=10, choices=Kind)
    place = models.CharField(max_length=10, choices=Place, default=Place.MAIN)
    role = models.CharField(max_length=10, default=Role.AGENT.value)
    key = ExactTextField(blank=True, help_text="Its kind and its sender's id for it.")
    name = ExactTextField(blank=True, help_text="Of an artifact, a pressed button, or a state.")
    description = ExactTextField(blank=True)

    parts = ExactJSONField(default=list, help_text="What its chunks are appended to.")
    size = models.PositiveBigIntegerField(
        default=0, help_text="Of its content, in UTF-16 code units. Of an activity, in steps."
    )
    checksum = models.PositiveBigIntegerField(default=0)
    streaming = models.BooleanField(default=False)
    listed = models.BooleanField(default=False, help_text="An artifact that a snapshot listed.")
    draws = models.PositiveBigIntegerField(
        null=True, help_text="The position of a surface that its A2UI parts went into."
    )

    cause = models.CharField(max_length=64, blank=True, help_text="Its latest event's digest.")
    version = models.PositiveBigIntegerField(help_text="The conversation's, at its last change.")
    redrawn = models.PositiveBigIntegerField(help_text="Likewise, not counting appended chunks.")

    weight = models.PositiveBigIntegerField(default=0, help_text="About its content's bytes.")
    excerpt = ExactJSONField(null=True, help_text="Its first parts, cut short, if it is heavy.")

    objects = EntryQuerySet.as_manager()

    # Set by `with_content()`. A row for each chunk would take fifty times a token's own bytes.
    appended: str | None = None
    is_excerpt = False
    read_parts: list[JsonObject] | None = None
    # For the receivers of a change: what it wrote or appended has a file in it.
    gained_files = False

    class Meta:
        verbose_name_plural = "entries"
        ordering = ["position"]
        indexes = [
            models.Index(fields=["conversation", "version"], name="entries_by_version"),
            models.Index(fields=["task", "key"], name="entries_by_key"),
            models.Index(
                fields=["conversation", "within", "position"],
                condition=models.Q(place="step"),
                name="steps_by_activity",
            ),
            models.Index(
                fields=["conversation", "position"],
                condition=models.Q(place__in=["main", "question"]),
                name="entries_in_timeline",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "position"], name="position_once")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.position}"

    @property
    def remote_id(self) -> str:
        """The `messageId` or `artifactId`, if it has one."""
        return _remote_id(self.kind, self.key)

    @property
    def is_from_user(self) -> bool:
        return self.role == Role.USER

    @property
    def is_open_question(self) -> bool:
        return bool(self.task and self.task.question_id == self.pk and self.task.is_waiting)

    @property
    def is_current(self) -> bool:
        """Whether it belongs to work that is going on now."""
        return bool(self.task and self.task.is_active and self.task.turn == self.turn)

    @property
    def is_arriving(self) -> bool:
        """Whether the content that was read is still growing, which an excerpt never does."""
        return self.streaming and not self.is_excerpt

    @cached_property
    def its_approvals(self) -> list[Any]:
        """A prefetch into a list, unlike one into `approvals`, builds no query for each entry."""
        return list(self.approvals.all())

    @cached_property
    def content(self) -> tuple[Part, ...]:
        """Its parts, with appended text joined. For many entries, query `with_content()`."""
        first = self.parts if self.read_parts is None else self.read_parts
        if self.appended is None:
            return _joined(first, self.chunks.values_list("parts", flat=True))
        return _joined(first, _lines_of(self.appended))

    def set_parts(self, parts: Sequence[Part]) -> None:
        """Replace its content. The caller saves it, and deletes its chunks."""
        self.parts = [to_stored(part) for part in parts]
        self.weight = excerpts.weigh(parts)
        self.gained_files = any(map(is_file, parts))
        self.set_excerpt(parts)

    def set_excerpt(self, content: Iterable[Part]) -> None:
        is_heavy = self.weight > excerpts.LIGHT
        self.excerpt = list(map(to_stored, excerpts.excerpt_of(content))) if is_heavy else None

    def download_url(self, form: str = "text") -> str:
        """All of its content, as `text` or as `parts`."""
        return _download_url(self.pk, form)

    @property
    def shown_parts(self) -> list[tuple[int, Part]]:
        """Its parts with their indexes, but for those that a surface shows."""
        return [(index, part) for index, part in enumerate(self.content) if not self.is_drawn(part)]

    def is_drawn(self, part: Part) -> bool:
        return bool(self.draws) and is_a2ui(part)


class Said(NamedTuple):
    """A message or an artifact, for those who read thousands: a model costs twice as much."""

    pk: int
    task_id: UUID | None
    command_id: UUID | None
    created_at: datetime
    kind: str
    place: str
    role: str
    key: str
    name: str
    description: str
    draws: int | None
    is_excerpt: bool
    content: tuple[Part, ...]

    @property
    def remote_id(self) -> str:
        return _remote_id(self.kind, self.key)

    def download_url(self, form: str = "text") -> str:
        return _download_url(self.pk, form)

    def is_drawn(self, part: Part) -> bool:
        return bool(self.draws) and is_a2ui(part)


class Chunk(models.Model):
    """Parts appended to an entry. They have their own row so that nothing is written twice."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="chunks", db_index=False)
    version = models.PositiveBigIntegerField()
    parts = ExactJSONField()

    class Meta:
        ordering = ["version", "id"]
        indexes = [models.Index(fields=["entry", "version"], name="chunks_by_version")]

    def __str__(self) -> str:
        return f"Chunk at version {self.version}"


def _remote_id(kind: str, key: str) -> str:
    prefix, _, remote_id = key.partition(":")
    return remote_id if prefix == kind else ""


def _download_url(pk: int, form: str) -> str:
    return f"/api/entries/{pk}/{form}"


def _lines_of(appended: str) -> Iterable[list[JsonObject]]:
    lines = re.finditer(".+", appended) if appended else ()
    return (exactjson.load_stored(line[0]) for line in lines)


def _joined(first: list[JsonObject], chunks: Iterable[list[JsonObject]]) -> tuple[Part, ...]:
    appended = chain.from_iterable(chunks)
    if (second := next(appended, None)) is None:
        return tuple(map(from_stored, first))
    parts = map(from_stored, chain(first, [second], appended))
    stretches = iter(lambda: join_text(islice(parts, 1000)), ())
    return join_text(chain.from_iterable(stretches))
