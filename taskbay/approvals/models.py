import uuid
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import Team, User
from taskbay.accounts.statements import built_once, counter
from taskbay.agents.access import covered, holders
from taskbay.agents.models import Agent, Level
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.protocol.requests import OWN
from taskbay.tasks.models import Action, Command, Conversation, Entry, Task
from taskbay.tasks.models.conversations import admitted, insiders

TITLE_LENGTH = 200
MOST_PEOPLE = 5
LONGEST_WAIT_SECONDS = 90 * 86_400

# The format of an approval for a reply that a person wrote.
REPLY = "reply"


class Risk(models.TextChoices):
    UNSTATED = "", "Not stated"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"


class Outcome(models.TextChoices):
    APPROVE = "approve"
    EDIT = "edit", "Edit and approve"
    REJECT = "reject"


class Policy(models.Model):
    """Narrows who may decide, among those who may operate the agent. It binds admins too."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="approval_policy")
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Only its members may decide. They also need a grant to operate the agent.",
    )
    two_people = models.BooleanField(
        "require two people",
        default=False,
        help_text="For every request, whatever risk the agent claims."
        " An edit starts the count again, with its editor as the first.",
    )
    people = models.PositiveSmallIntegerField(
        "or this many",
        default=2,
        blank=True,
        validators=[MinValueValidator(2), MaxValueValidator(MOST_PEOPLE)],
        help_text="It applies only if two people are required.",
    )
    bar_starter = models.BooleanField(
        "bar whoever started the task",
        default=False,
        help_text="They can still cancel it.",
    )
    every_reply = models.BooleanField(
        "approve every reply",
        default=False,
        help_text="Each reply to the agent's questions needs approval too, whatever it answers.",
    )
    escalate_after_seconds = models.PositiveIntegerField(null=True, blank=True)
    escalate_to = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name = "approval policy"
        verbose_name_plural = "approval policies"

    def __str__(self) -> str:
        return f"Approval policy of {self.agent}"

    def clean(self) -> None:
        self.people = self.people or 2

    @property
    def people_needed(self) -> int:
        return self.people if self.two_people else 1

    @property
    def needs(self) -> str:
        words = ("One person", "Two people", "Three people", "Four people", "Five people")
        return words[self.people_needed - 1]

    @classmethod
    def of(cls, agent_id: uuid.UUID) -> "Policy":
        return cls.objects.filter(agent=agent_id).first() or cls(agent_id=agent_id)


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def readable_by(self, user: User) -> Self:
        """One of a private conversation is also for an outsider, while or if they decide on it."""
        return self.filter(_readable(user))

    def pending(self) -> Self:
        return self.filter(status=Status.PENDING)

    def entrusted_to(self, user: User) -> Self:
        """Those on which grants and policy give the user a say, whatever their status."""
        policy = Policy.objects.filter(agent=OuterRef("agent"))
        for_others = policy.filter(team__isnull=False).exclude(team__in=user.teams.all())
        own = Q(Exists(policy.filter(bar_starter=True)), task__started_by=user)
        called = admitted(user) | _needs_outsiders(OuterRef("agent"), OuterRef("conversation"))
        return self.filter(covered(user, Level.OPERATE), ~Exists(for_others), ~own, called)

    def open_to(self, user: User) -> Self:
        """`decidable_by`, for one who has signed nothing that is still pending."""
        return self.pending().filter(expires_at__gt=Now()).entrusted_to(user)

    def signed_by(self, user: User) -> Self:
        return self.pending().filter(
            agent__approval_policy__two_people=True,
            decisions__user=user,
            decisions__revision=F("revision"),
        )

    def decidable_by(self, user: User) -> Self:
        """Those that wait for this user: for their approval, or to finish one that has enough."""
        live = self.open_to(user)
        # The rest is slow to build and to plan, and seldom needed.
        if not count_signed(user):
            return live
        signed = Approval.objects.signed_by(user)
        count = _signers_of_outer().order_by().annotate(count=Func("pk", function="COUNT"))
        counted = Subquery(count.values("count"), output_field=models.IntegerField())
        return live.exclude(pk__in=signed.filter(agent__approval_policy__people__gt=counted))


class Approval(models.Model):
    """An agent's request to act. Its conversation's lock covers it and all that belongs to it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="approvals")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="approvals")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="approvals")
    skill_id = models.TextField(blank=True)
    question = models.ForeignKey(Entry, models.CASCADE, related_name="approvals")

    title = models.CharField(max_length=TITLE_LENGTH)
    summary = ExactTextField(blank=True)
    risk = models.CharField(max_length=10, blank=True, choices=Risk)
    format = models.CharField(
        max_length=20, default="taskbay", help_text="The request format that it was read in."
    )
    asked = ExactJSONField(default=list, help_text="The parts that it was read from.")
    editable = ExactJSONField(default=list, help_text="The calls whose arguments can be edited.")
    reply_on_reject = models.BooleanField(default=False)
    request_digest = models.CharField(max_length=64, help_text="Tells a repeat from a new request.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    revision = models.PositiveIntegerField(default=1, help_text="Its latest revision's number.")
    settled_at = models.DateTimeField(null=True)
    holds = models.BooleanField(default=True, help_text="It holds its conversation.")
    command = models.OneToOneField(
        Command,
        models.SET_NULL,
        null=True,
        related_name="approval",
        help_text="The latest delivery of its outcome.",
    )
    restored_from = models.DateTimeField(
        null=True, help_text="The time of a backup in which it was pending, if that was restored."
    )

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["-created_at", "-id"], name="approvals_newest"),
            models.Index(fields=["status", "expires_at"], name="approvals_by_expiry"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["task"], condition=Q(status="pending"), name="one_live_request_a_task"
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.pk])

    @property
    def private(self) -> bool:
        return self.conversation.private

    @property
    def is_pending(self) -> bool:
        return self.status == Status.PENDING

    @property
    def warning(self) -> str:
        """What a person must know before deciding, if anything."""
        if not (self.is_pending and self.restored_from):
            return ""
        return (
            f"This request was restored from a backup of {self.restored_from:%Y-%m-%d %H:%M} UTC."
            " It may already have been decided, and acted on, since then."
            " Check with the agent before you decide."
        )

    @property
    def args_editable(self) -> bool:
        return self.format == OWN or bool(self.editable)

    @property
    def is_for_reply(self) -> bool:
        """Its `question` is then the entry of that reply."""
        return self.format == REPLY

    @property
    def latest(self) -> "Revision":
        return next(each for each in self.revisions.all() if each.number == self.revision)

    @property
    def is_redeliverable(self) -> bool:
        """A reply is repeated only until the agent asks something else. Progress is no question."""
        command = self.command
        if not (self.holds and command and command.is_undelivered) or self.is_for_reply:
            return False
        later = self.task.entries.asked_after(self.question.turn)
        return command.action == Action.CANCEL or not later.exists()


count_signed = counter(Approval.objects.signed_by)


class Revision(models.Model):
    """An action as the agent proposed it, which is number 1, or as a person edited it."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    action = ExactJSONField()
    digest = models.CharField(max_length=64)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["approval", "number"], name="revision_once")]

    def __str__(self) -> str:
        return f"Revision {self.number}"


class Decision(models.Model):
    """One person's word on one revision. An edit approves the revision that it makes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="decisions")
    revision = models.PositiveIntegerField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    username = models.CharField(max_length=150, help_text="It outlives the user.")
    outcome = models.CharField(max_length=10, choices=Outcome)
    rationale = ExactTextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    key = ExactTextField("idempotency key", blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "key"], condition=~Q(key=""), name="decision_key_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_outcome_display()}, by {self.username}"


def entrusted(approval: Approval) -> QuerySet[User]:
    """Everyone with a say on an approval: `entrusted_to`, the other way round."""
    work = approval.agent_id, approval.skill_id, approval.conversation_id, approval.task_id
    return _entrusted(*work)


def signers(approval: Approval) -> QuerySet[User]:
    """Those who approved its latest revision. A person who has since lost their say is left out."""
    return entrusted(approval).filter(_has_signed(approval.pk, approval.revision))


def has_enough_signers(approval: Approval) -> bool:
    """A change of grants or policy can bring this about. A person must then still finish it."""
    return signers(approval).count() >= Policy.of(approval.agent_id).people_needed


def deciders(approval: Approval) -> QuerySet[User]:
    """Everyone whom an approval waits for: `decidable_by`, the other way round."""
    if has_enough_signers(approval):
        return entrusted(approval)
    return entrusted(approval).filter(~_has_signed(approval.pk, approval.revision))


def _signers_of_outer() -> QuerySet[User]:
    """`signers`, as a subquery of a query for approvals."""
    names = "pk", "revision", "agent", "skill_id", "conversation", "task"
    pk, revision, agent, skill_id, conversation, task = (OuterRef(OuterRef(n)) for n in names)
    return _entrusted(agent, skill_id, conversation, task).filter(_has_signed(pk, revision))


def _entrusted(
    agent: uuid.UUID | OuterRef,
    skill_id: str | OuterRef,
    conversation: uuid.UUID | OuterRef,
    task: uuid.UUID | OuterRef,
) -> QuerySet[User]:
    policy = Policy.objects.filter(agent=agent)
    for_team = policy.filter(team__isnull=False)
    for_own_team = policy.filter(team__members=OuterRef("pk"))
    started = Task.objects.filter(pk=task, started_by=OuterRef("pk"))
    return holders(agent, skill_id, Level.OPERATE).filter(
        ~Exists(for_team) | Exists(for_own_team),
        ~Exists(policy.filter(bar_starter=True)) | ~Exists(started),
        insiders(conversation) | _needs_outsiders(agent, conversation),
    )


def _needs_outsiders(agent: uuid.UUID | OuterRef, conversation: uuid.UUID | OuterRef) -> Q:
    """Whether a private conversation's owner cannot settle its approval alone."""
    owner = Conversation.objects.filter(pk=conversation)
    for_owner = owner.filter(started_by__teams=F("agent__approval_policy__team"))
    policy = Policy.objects.filter(agent=agent)
    return Q(Exists(policy.filter(Q(two_people=True) | Q(bar_starter=True)))) | Q(
        Exists(policy.filter(team__isnull=False)), ~Exists(for_owner)
    )


@built_once
def _readable(user: User) -> Q:
    called = Approval.objects.pending().entrusted_to(user).filter(pk=OuterRef("pk"))
    decided = Decision.objects.filter(approval=OuterRef("pk"), user=user)
    return covered(user) & (admitted(user) | Q(Exists(called)) | Q(Exists(decided)))


def _has_signed(approval: uuid.UUID | OuterRef, revision: int | OuterRef) -> Exists:
    made = Decision.objects.filter(approval=approval, revision=revision, user=OuterRef("pk"))
    return Exists(made.exclude(outcome=Outcome.REJECT))
