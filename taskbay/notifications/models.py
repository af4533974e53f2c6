import uuid
from datetime import UTC, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import OuterRef, Q
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import Team, User
from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval, readable_with
from taskbay.db.due import Due
from taskbay.db.subqueries import ExistsForRow
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Command, Conversation, Task


class Topic(models.TextChoices):
    QUESTION = "question", "Questions"
    APPROVAL = "approval", "Approvals"
    EXPIRY = "expiry", "Approvals about to expire"
    ASSIGNMENT = "assignment", "Assignments"
    COVER = "cover", "Work of people who are away"
    OVERDUE = "overdue", "Overdue tasks"
    ESCALATION = "escalation", "Escalations"
    MENTION = "mention", "Mentions"
    SHARE = "share", "Conversations that are shared with you"
    OPENING = "opening", "Admins who open a private conversation of yours"
    FAILURE = "failure", "Failures"
    UNANSWERABLE = "unanswerable", "Agents that nobody else can answer"


class NoticeQuerySet(models.QuerySet["Notice"]):
    def readable_by(self, user: User) -> Self:
        of_work = readable_with(user, "approval")
        readable = self.filter(of_work | Q(topic=Topic.OPENING, assignee=user))
        return readable if user.is_admin else readable.exclude(topic=Topic.UNANSWERABLE)


class Notice(Due):
    """Something that happened, stored with it. A job then works out whom to tell."""

    topic = models.CharField(max_length=12, choices=Topic)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    skill_id = models.TextField(blank=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    turn = models.PositiveIntegerField(default=0, help_text="Its task's, at the time.")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="+")
    approval = models.ForeignKey(Approval, models.CASCADE, null=True, related_name="+")
    assignee = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", db_index=False)
    actor = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", db_index=False, help_text="Its cause."
    )
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = NoticeQuerySet.as_manager()

    class Meta(Due.Meta):
        indexes = [
            *Due.Meta.indexes,
            models.Index(fields=["agent", "topic", "created_at"], name="notices_by_agent"),
        ]

    def __str__(self) -> str:
        return f"Notice {self.pk}"

    def get_absolute_url(self) -> str:
        """A page that is open to everyone who may read the notice."""
        if self.topic == Topic.UNANSWERABLE:
            return reverse("agent_access", args=[self.agent_id])
        if self.topic == Topic.OPENING:
            return reverse("sharing", args=[self.conversation_id])
        if self.approval:
            return self.approval.get_absolute_url()
        is_on_its_page = self.topic in (Topic.MENTION, Topic.OVERDUE)
        if self.task_id and (is_on_its_page or self.conversation.skill_id != self.skill_id):
            return reverse("task", args=[self.task_id])
        url = self.conversation.get_absolute_url()
        if self.task_id and self.topic in (Topic.QUESTION, Topic.ESCALATION):
            return f"{url}?question={questions.id_of(self.task_id, self.turn)}"
        is_given = self.topic in (Topic.ASSIGNMENT, Topic.COVER)
        is_to_answer = self.task_id and is_given and not self.command_id
        return f"{url}?task={self.task_id}" if is_to_answer else url


class NotificationQuerySet(models.QuerySet["Notification"]):
    def readable_by(self, user: User) -> Self:
        notice = Notice.objects.readable_by(user).filter(pk=OuterRef("notice"))
        return self.filter(ExistsForRow(notice), user=user)

    def unread(self) -> Self:
        return self.filter(read_at__isnull=True)


class Notification(models.Model):
    """A notice in one person's list."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    notice = models.ForeignKey(Notice, models.CASCADE, related_name="notifications")
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True)

    objects = NotificationQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["user", "-created_at", "-id"], name="notifications_newest"),
            models.Index(fields=["user", "read_at"], name="notifications_unread"),
        ]

    def __str__(self) -> str:
        return f"{self.notice} to {self.user}"


class Preference(models.Model):
    """The topics that a person has turned off. Without a row, they get everything."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    unlisted = models.JSONField(default=list, help_text="Not in the console.")
    unsent = models.JSONField(default=list, help_text="Not by email, nor to their channels.")
    digest_at = models.TimeField(null=True, help_text="If set, they get one message a day, then.")
    zone = models.CharField(max_length=64, default="UTC", help_text="That of `digest_at`.")

    def __str__(self) -> str:
        return f"Preferences of {self.user}"

    def next_digest(self) -> datetime | None:
        """Not one that is about to leave, which might miss what is stored now."""
        if self.digest_at is None:
            return None
        soonest = (timezone.now() + timedelta(seconds=10)).astimezone(ZoneInfo(self.zone))
        day = soonest.date() + timedelta(days=soonest.time() >= self.digest_at)
        return datetime.combine(day, self.digest_at, soonest.tzinfo).astimezone(UTC)


class Channel(models.Model):
    """A destination outside Taskbay: an agent's team channel, or one person's own."""

    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="channels")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="channels")
    service = models.CharField(max_length=10)
    host = models.CharField(max_length=255, help_text="All of its URL that is ever shown again.")
    encrypted_url = models.TextField()
    console_url = models.TextField(help_text="Where links lead if TASKBAY_PUBLIC_URL is not set.")
    created_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Of the latest try.")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(agent__isnull=True, user__isnull=False)
                | Q(agent__isnull=False, user__isnull=True),
                name="channel_has_one_owner",
            )
        ]

    def __str__(self) -> str:
        return f"{self.service} at {self.host}, for {self.agent or self.user}"


class Dispatch(Due):
    """A notice on its way to a channel or, without one, to a person's email address."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="dispatches")
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    leaves_at = models.DateTimeField(
        default=timezone.now,
        help_text="When its message is to leave, or last did. Those of one message share it.",
    )
    in_digest = models.BooleanField(default=False)

    class Meta(Due.Meta):
        indexes = [
            *Due.Meta.indexes,
            models.Index(fields=["in_digest", "leaves_at"], name="dispatches_by_message"),
        ]
        verbose_name_plural = "dispatches"

    def __str__(self) -> str:
        return f"{self.notice} to {self.channel or self.user}"
