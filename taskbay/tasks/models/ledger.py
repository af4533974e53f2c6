from typing import Self

from django.db import models
from django.utils import timezone

from artifacts.models import Blob
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.db.budgets import bytes_in, first_rows
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.protocol import events, exactjson
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.parser import read_event
from taskbay.tasks.models.commands import Command
from taskbay.tasks.models.conversations import Conversation, Task, readable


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
        return first_rows(unread, bytes_in("body", "translation"), most)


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
    body = models.TextField(help_text="The original, unless that is a blob.")
    translation = ExactJSONField(null=True, help_text="The event as A2A, if `body` is not.")
    blob = models.ForeignKey(
        Blob,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="An original with inline bytes. `body` then names the files by their URLs.",
    )

    objects = EventQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="event_once")]

    def __str__(self) -> str:
        return f"Event {self.number}"

    def read(self) -> events.Event:
        if self.translation is not None:
            return read_event(self.translation)
        return read_event(exactjson.load_stored(self.body), Dialect(self.dialect))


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
