import uuid
from datetime import datetime

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent
from taskbay.db.due import Due
from taskbay.tasks.models import Task

# The type of the event that an admin sends to try an endpoint. Nobody subscribes to it.
TEST = "webhook.test"
HIDDEN_QUERY = "?…"


class EventType(models.TextChoices):
    TASK_PAUSED = "task.paused", "A task pauses"
    TASK_ENDED = "task.ended", "A task ends"
    APPROVAL_DECIDED = "approval.decided", "An approval is decided"


class Progress(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Endpoint(models.Model):
    """An address that hears of one agent's events."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="outgoing_webhooks")
    origin = models.TextField(help_text="All of its URL that a log may hold.")
    encrypted_url = models.TextField()
    events = models.JSONField(help_text="The types that it gets.")
    enabled = models.BooleanField(default=True)
    gone = models.BooleanField(default=False, help_text="It was turned off by answering 410.")
    encrypted_secret = models.TextField()
    encrypted_old_secret = models.TextField(blank=True)
    old_secret_until = models.DateTimeField(null=True)
    console_url = models.TextField(help_text="Where links lead if TASKBAY_PUBLIC_URL is not set.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]
        verbose_name = "outgoing webhook"

    def __str__(self) -> str:
        return f"{self.origin}, for {self.agent}"

    def get_absolute_url(self) -> str:
        return reverse("outgoing_webhook", args=[self.agent_id, self.pk])

    @property
    def url(self) -> str:
        """Raises `InvalidToken`, as `secrets` does, if it was stored under another key."""
        return cipher().decrypt(self.encrypted_url).decode()

    @property
    def shown_url(self) -> str:
        """Without its query, which is where a receiver's own token goes."""
        try:
            address, _, query = self.url.partition("?")
        except InvalidToken:
            return self.origin + HIDDEN_QUERY
        return address + HIDDEN_QUERY if query else address

    @property
    def overlap_ends_at(self) -> datetime | None:
        """Until when the secret before this one signs too, if it still does."""
        until = self.old_secret_until
        return until if until and until > timezone.now() else None

    @property
    def secrets(self) -> list[str]:
        old = [self.encrypted_old_secret] if self.overlap_ends_at else []
        return [cipher().decrypt(each).decode() for each in (self.encrypted_secret, *old)]

    @property
    def last_tried(self) -> "Delivery | None":
        return self.deliveries.exclude(tried_at=None).order_by("-created_at", "-id").first()

    def link(self, path: str) -> str:
        return f"{settings.TASKBAY_PUBLIC_URL or self.console_url}{path}"


class Delivery(Due):
    """An event on its way to an endpoint, and then its line in the log. Its id is `webhook-id`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # With a constraint, removing an endpoint could fail the commit of an agent's event. A row that
    # is left behind that way is never sent or shown, and is pruned like any other.
    endpoint = models.ForeignKey(
        Endpoint, models.CASCADE, related_name="deliveries", db_constraint=False, db_index=False
    )
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    type = models.CharField(max_length=30)
    key = models.CharField(max_length=50, help_text="Tells its event from others of that type.")
    body = models.TextField(help_text="Exactly what each attempt sends.")
    created_at = models.DateTimeField(default=timezone.now)

    attempts = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True, help_text="When an attempt last ended.")
    status_code = models.PositiveSmallIntegerField(null=True)
    error = models.TextField(blank=True)

    class Meta(Due.Meta):
        indexes = [
            *Due.Meta.indexes,
            models.Index(fields=["endpoint", "-created_at", "-id"], name="deliveries_newest"),
            models.Index(fields=["created_at"], name="deliveries_by_age"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["endpoint", "type", "key"], name="event_sent_once")
        ]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"{self.type} {self.pk}"

    @property
    def progress(self) -> Progress:
        if self.due_at:
            return Progress.PENDING
        return Progress.FAILED if self.error else Progress.DELIVERED
