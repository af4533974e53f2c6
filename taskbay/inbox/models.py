from typing import Self, TypeAlias

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.statements import built_once
from taskbay.agents.access import covered
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models import Approval, ApprovalQuerySet
from taskbay.tasks.models import Command, Task
from taskbay.tasks.models.conversations import admitted

SUMMARY_LENGTH = 200

# What a person can take on: a task, or a send that may not have arrived.
Subject: TypeAlias = Task | Command


class ItemQuerySet(models.QuerySet["Item"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(covered(user), _admitted(user) | Q(Exists(_request_for(user))))

    def needing(self, user: User, decidable: ApprovalQuerySet | None = None) -> Self:
        """Those that the user can deal with, and that nobody else has."""
        decidable = Approval.objects.decidable_by(user) if decidable is None else decidable
        taken = Assignment.objects.filter(pk=OuterRef("pk"), user__is_active=True)
        approvals = Approval.objects.pending().filter(task=OuterRef("task"))
        return self.filter(
            covered(user, Level.OPERATE),
            ~Exists(taken.exclude(user=user)),
            Q(~Exists(approvals), _admitted(user))
            | Q(Exists(decidable.filter(task=OuterRef("task")))),
        )


class Item(models.Model):
    """A subject for as long as it waits on a person. `items` keeps these rows."""

    id = models.UUIDField(primary_key=True, help_text="Its subject's.")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="+")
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


class Assignment(models.Model):
    """Who has a subject. It lasts through a task's later questions, and after its end."""

    id = models.UUIDField(primary_key=True, help_text="Its subject's.")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    command = models.ForeignKey(Command, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.user} has {self.task or self.command}"


@built_once
def _admitted(user: User) -> Q:
    task = Task.objects.filter(admitted(user), pk=OuterRef("task"))
    command = Command.objects.filter(admitted(user), pk=OuterRef("command"))
    return Q(Exists(task)) | Q(Exists(command))


@built_once
def _request_for(user: User) -> ApprovalQuerySet:
    """It brings a private task into the inbox of an outsider who must decide."""
    return Approval.objects.pending().entrusted_to(user).filter(task=OuterRef("task"))


def naming(subject: Subject) -> dict[str, object]:
    """The fields by which an item or an assignment names its subject."""
    return {"id": subject.pk, "task" if isinstance(subject, Task) else "command": subject}
