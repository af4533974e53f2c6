import uuid
from datetime import UTC, datetime
from typing import Self, TypeAlias

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils import timezone

from taskbay.accounts.models import Team, User
from taskbay.agents.access import covered
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models import Approval, ApprovalQuerySet, calling
from taskbay.db.subqueries import ExistsForRow
from taskbay.tasks.models import Command, Conversation, Task
from taskbay.tasks.models.conversations import admitted

SUMMARY_LENGTH = 200

# The times that a person may choose.
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)

# What a person can take on: a task, or a send that may not have arrived.
Subject: TypeAlias = Task | Command


class ItemQuerySet(models.QuerySet["Item"]):
    def readable_by(self, user: User) -> Self:
        """An outsider who must decide on a private task's request has its row too."""
        return self.filter(covered(user), admitted(user) | calling(user, "task", "task"))

    def needing(self, user: User, decidable: ApprovalQuerySet | None = None) -> Self:
        """Those that the user can deal with, and that nobody else has or are escalated."""
        decidable = Approval.objects.decidable_by(user) if decidable is None else decidable
        taken = Assignment.objects.attended().filter(pk=OuterRef("pk"))
        approvals = Approval.objects.pending().filter(task=OuterRef("task"))
        return self.filter(
            covered(user, Level.OPERATE),
            ~ExistsForRow(taken.exclude(user=user).exclude(stand_in=user)) | is_escalated(),
            Q(~ExistsForRow(approvals), admitted(user))
            | Q(ExistsForRow(decidable.filter(task=OuterRef("task")))),
        )


class Item(models.Model):
    """A subject for as long as it waits on a person. `items` keeps these rows."""

    id = models.UUIDField(primary_key=True, help_text="Its subject's.")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="+")
    # A copy of its subject's, like the next two. The row goes with its subject.
    conversation = models.ForeignKey(
        Conversation,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    skill_id = models.TextField(blank=True)
    summary = models.CharField(max_length=SUMMARY_LENGTH, help_text="Its first words.")
    created_at = models.DateTimeField(default=timezone.now, help_text="When the wait began.")

    objects = ItemQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["-created_at", "-id"], name="items_newest"),
            models.Index(fields=["agent", "-created_at", "-id"], name="items_by_agent"),
        ]

    def __str__(self) -> str:
        return f"Waiting: {self.task or self.command}"


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def attended(self) -> Self:
        """Those whose holder is there, or has a stand-in."""
        return self.filter(Q(away=False) | Q(stand_in__is_active=True), user__is_active=True)


class Assignment(models.Model):
    """Who has a subject. It lasts through a task's later questions, and after its end."""

    id = models.UUIDField(primary_key=True, help_text="Its subject's.")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # `assignments` keeps these two, so that a count need not follow delegates and their grants.
    away = models.BooleanField(default=False, db_index=True, help_text="Its holder is.")
    stand_in = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    objects = AssignmentQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.user} has {self.task or self.command}"


class Deadline(models.Model):
    """When an open task is due."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField()
    announced = models.BooleanField(default=False, help_text="People know that it has passed.")

    class Meta:
        indexes = [
            models.Index(fields=["due_at", "task"], name="deadlines_earliest"),
            models.Index(fields=["due_at"], condition=Q(announced=False), name="deadlines_ahead"),
        ]

    def __str__(self) -> str:
        return f"{self.task} is due"


class Escalation(models.Model):
    """It outlives the item, which leaves with a reply and comes back if that fails."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    since = models.DateTimeField(help_text="When the wait began, which tells it from the others.")
    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "since"], name="escalation_once")]

    def __str__(self) -> str:
        return f"{self.task} went to {self.team}"


class AbsenceQuerySet(models.QuerySet["Absence"]):
    def current(self) -> Self:
        return self.filter(until__gt=Now())


class Absence(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    until = models.DateTimeField()
    delegate = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    objects = AbsenceQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.user} is away"


class NoteQuerySet(models.QuerySet["Note"]):
    def readable_by(self, user: User) -> Self:
        task = Task.objects.readable_by(user).filter(pk=OuterRef("task"))
        approval = Approval.objects.readable_by(user).filter(pk=OuterRef("approval"))
        return self.filter(ExistsForRow(task) | ExistsForRow(approval))


class Note(models.Model):
    """It is no entry of the timeline, so no history, transcript or export can carry it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    approval = models.ForeignKey(Approval, models.CASCADE, null=True, related_name="+")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    username = models.CharField(max_length=150, help_text="It outlives the author.")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    objects = NoteQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Note by {self.username}"


def is_escalated() -> Exists:
    """A filter for items."""
    return ExistsForRow(
        Escalation.objects.filter(task=OuterRef("pk"), since=OuterRef("created_at"))
    )


def naming(subject: Subject) -> dict[str, object]:
    """The fields by which an item or an assignment names its subject."""
    return {"id": subject.pk, "task" if isinstance(subject, Task) else "command": subject}
