from typing import Self

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from artifacts.models import Blob
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.db import deltas
from taskbay.db.budgets import bytes_in, first_rows
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.protocol import events, exactjson
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.parser import read_event
from taskbay.tasks.models.commands import Command
from taskbay.tasks.models.conversations import Conversation, Task, readable

# Between an original and its translation, which cannot hold it, when they are stored as one text.
SEPARATOR = "\x02"


class Source(models.TextChoices):
    ANSWER = "answer", "Answer to a command"
    SUBSCRIPTION = "subscription"
    POLL = "poll"
    WEBHOOK = "webhook"
    TASKBAY = "taskbay", "Taskbay itself"


class EventQuerySet(models.QuerySet["Event"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(readable(user))

    def read_after(self, number: int, most: int) -> tuple[list["Event"], bool]:
        """The next few megabytes of a task's events, and whether there are more."""
        unread = self.filter(number__gt=number).order_by("number")
        return first_rows(unread, Coalesce("size", bytes_in("body", "translation")), most)


class Event(models.Model):
    """The ledger: each event as it came. Tasks and entries are a fold over it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="events")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="events", db_index=False)
    number = models.PositiveBigIntegerField(help_text="Counts from 1 within its task.")
    version = models.PositiveBigIntegerField(default=0, help_text="Its conversation's, then.")
    received_at = models.DateTimeField(default=timezone.now)
    source = models.CharField(max_length=12, choices=Source)
    dialect = models.CharField(max_length=20, help_text="How to read `body`.")
    digest = models.CharField("SHA-256 of the original", max_length=64, db_index=True)
    body = models.TextField(help_text="The original, or with `pieces` what is new in it.")
    translation = ExactJSONField(null=True, help_text="The event as A2A, if `body` is not.")
    pieces = ExactJSONField(
        null=True, help_text="For a large snapshot, where in its task's bodies its text is."
    )
    size = models.PositiveBigIntegerField(null=True, help_text="The bytes of that text.")
    filled_size = models.PositiveBigIntegerField(
        null=True, help_text="The bytes of the original, if it is kept with gaps for its files."
    )
    blob = models.ForeignKey(
        Blob,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="From earlier releases: an original with files, which `body` names by URL.",
    )

    objects = EventQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="event_once")]
        indexes = [
            models.Index(
                fields=["task", "number"],
                condition=models.Q(size__isnull=False),
                name="events_in_pieces",
            )
        ]

    def __str__(self) -> str:
        return f"Event {self.number}"

    def read(self) -> events.Event:
        body, translation = self.body, self.translation
        if self.pieces is not None:
            body, _, translated = self.stored().text().rpartition(SEPARATOR)
            translation = exactjson.load_stored(translated) if translated else None
        if translation is not None:
            return read_event(translation)
        return read_event(exactjson.load_stored(body), Dialect(self.dialect))

    def original(self) -> str:
        """The original. With a `filled_size`, it has gaps: see `taskbay.protocol.outlines`."""
        return self.body if self.pieces is None else self.stored().text().rpartition(SEPARATOR)[0]

    def stored(self) -> deltas.Stored:
        """One query at most, for a few times its size at most."""
        pieces = [deltas.Piece(*each) for each in self.pieces]
        others = {piece.number for piece in pieces} - {self.number}
        bodies = Event.objects.filter(task=self.task_id, number__in=others)
        return deltas.Stored(
            pieces, dict(bodies.values_list("number", "body")) | {self.number: self.body}
        )


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(readable(user))


class Attachment(models.Model):
    """The right to download a blob. Only bytes that we received make one."""

    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="attachments")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="attachments")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="attachments")
    filename = models.CharField(max_length=255, blank=True)

    objects = AttachmentQuerySet.as_manager()

    def __str__(self) -> str:
        return self.filename or self.blob_id


class Receipt(models.Model):
    """What a webhook request with an `Idempotency-Key` was answered."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    key = ExactTextField()
    request_digest = models.CharField(max_length=64)
    answer = ExactJSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="receipt_once")]

    def __str__(self) -> str:
        return f"Receipt of {self.agent}"
