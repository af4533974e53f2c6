import uuid
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval
from taskbay.tasks.models import Conversation, Task

# How often a relay says that its socket is open.
HEARTBEAT = timedelta(seconds=10)


class Installation(models.Model):
    """The Slack app, of which there is at most one."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    team_id = models.TextField()
    team_name = models.TextField()
    enterprise_id = models.TextField(blank=True)
    encrypted_bot_token = models.TextField()
    encrypted_app_token = models.TextField()
    console_url = models.TextField(help_text="Where links lead if TASKBAY_PUBLIC_URL is not set.")

    heard_at = models.DateTimeField(null=True, help_text="When a relay last had an open socket.")
    error = models.TextField(blank=True, help_text="Why a relay last failed to open one.")

    lease = models.UUIDField(null=True, help_text="Held by the one job that is sending.")
    free_at = models.DateTimeField(default=timezone.now, help_text="When the next job may send.")

    class Meta:
        verbose_name = "Slack app"

    def __str__(self) -> str:
        return self.team_name

    @property
    def is_connected(self) -> bool:
        return bool(self.heard_at and timezone.now() - self.heard_at < 3 * HEARTBEAT)

    def url_of(self, path: str) -> str:
        return f"{settings.TASKBAY_PUBLIC_URL or self.console_url}{path}"

    def is_home_of(self, team_id: str) -> bool:
        """A shared channel also has people from other organisations, whose ids prove nothing."""
        return bool(team_id) and team_id in (self.team_id, self.enterprise_id)


class Route(models.Model):
    """Where an agent's requests go."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    installation = models.ForeignKey(Installation, models.CASCADE, related_name="routes")
    channel = models.TextField()
    shows_content = models.BooleanField(default=False)
    error = models.TextField(blank=True, help_text="Why the last message did not arrive.")

    def __str__(self) -> str:
        return f"Slack channel of {self.agent}"


class Account(models.Model):
    """A Slack account that acts as a user."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    installation = models.ForeignKey(Installation, models.CASCADE, related_name="accounts")
    slack_id = models.CharField(max_length=50, unique=True)
    slack_name = models.CharField(max_length=100)
    linked_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Slack account of {self.user}"


class LinkCode(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Code for linking {self.user}"


class MessageQuerySet(models.QuerySet["Message"]):
    def due(self) -> Self:
        return self.filter(due_at__lte=timezone.now())

    def outdate(self) -> int:
        version = F("version") + 1
        return self.update(version=version, due_at=timezone.now(), attempts=0, is_open=True)


class Message(models.Model):
    """An approval or a question in Slack. It holds no content: that is read when it is sent."""

    # Buttons carry it, and a store that was restored would give a number out again.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    # It outlives a pruned task, since its conversation may yet become private.
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+")
    approval = models.OneToOneField(Approval, models.SET_NULL, null=True, related_name="+")
    turn = models.PositiveIntegerField(null=True, help_text="Of its question, if it is for one.")

    channel = models.TextField()
    ts = models.TextField(blank=True, help_text="Slack's id for it, once it is posted.")
    digest = models.CharField(
        max_length=64, blank=True, help_text="Of what Slack is known to show."
    )
    is_open = models.BooleanField(default=True, help_text="It is not known to be dealt with.")

    version = models.PositiveBigIntegerField(default=0, help_text="Raised when it is outdated.")
    due_at = models.DateTimeField(null=True, default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)

    objects = MessageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="slack_due"),
            models.Index(fields=["channel"], condition=Q(is_open=True), name="slack_open"),
        ]

    def __str__(self) -> str:
        return f"Slack message {self.pk}"

    @property
    def route(self) -> Route | None:
        """Its agent's, unless that now leads to another channel."""
        return Route.objects.filter(agent=self.conversation.agent_id, channel=self.channel).first()
