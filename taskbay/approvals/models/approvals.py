import uuid
from collections import defaultdict
from dataclasses import replace
from typing import Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.statements import built_once, counter
from taskbay.agents.access import covered
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models.policies import Policy
from taskbay.approvals.models.say import needs_outsiders, open_to_teams, people_with_say
from taskbay.approvals.rules.models import Requirement
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.db.subqueries import ExistsForRow, FoundIn
from taskbay.protocol.approvals import read_action
from taskbay.protocol.parts import from_stored
from taskbay.protocol.requests import FORMATS, OWN
from taskbay.protocol.requests.base import Result
from taskbay.tasks.models import Action, Command, Conversation, Entry, Task
from taskbay.tasks.models.conversations import admitted

TITLE_LENGTH = 200
TOOL_LENGTH = 200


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


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def readable_by(self, user: User) -> Self:
        """One of a private conversation is also for an outsider, while or if they decide on it."""
        return self.filter(readable_with(user, "pk"))

    def pending(self) -> Self:
        return self.filter(status=Status.PENDING)

    def entrusted_to(self, user: User) -> Self:
        """Those on which grants, policy and rules give the user a say, whatever their status."""
        policy = Policy.objects.filter(agent=OuterRef("agent"))
        required = Requirement.objects.filter(approval=OuterRef("pk"))
        own = Q(ExistsForRow(policy.filter(bar_starter=True)), task__started_by=user)
        in_team = open_to_teams(policy, required, Q(team__in=user.teams.all()))
        called = admitted(user) | needs_outsiders(
            OuterRef("agent"), required, OuterRef("conversation")
        )
        return self.filter(covered(user, Level.OPERATE), in_team, ~own, called)

    def open_to(self, user: User) -> Self:
        """`decidable_by`, for one for whom nothing that is still pending has been signed."""
        return self.pending().filter(expires_at__gt=Now()).entrusted_to(user)

    def signed_for(self, user: User) -> Self:
        """Those signed by the user, or by a teammate where a rule has named a team."""
        signatures = Decision.objects.filter(approval=OuterRef("pk"), revision=OuterRef("revision"))
        teammates = User.objects.filter(pk=OuterRef("user"), teams__members=user)
        of_teams = Requirement.objects.filter(approval=OuterRef("approval"), team__isnull=False)
        for_user = Q(user=user) | Q(Exists(of_teams), Exists(teammates))
        return self.pending().filter(Exists(signatures.filter(for_user)))

    def decidable_by(self, user: User) -> Self:
        """Those that wait for this user: for their approval, or to finish one that has enough."""
        live = self.open_to(user)
        # The rest is slow to build and to plan, and seldom needed.
        if not count_signed(user):
            return live
        return live.exclude(pk__in=_left_to_others(user, Approval.objects.signed_for(user)))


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
    by_rule = models.BooleanField(default=False, help_text="A rule decided it, and no person.")
    referral = models.CharField(
        max_length=300, blank=True, help_text="What kept the rules from deciding it."
    )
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
            models.Index(fields=["risk", "task"], name="approvals_by_risk"),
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
    def agent_gets_reason(self) -> bool:
        """Whether the reason for a rejection would reach the agent. It is recorded either way."""
        if self.is_for_reply:
            return False
        if not self.agent.is_called:  # It collects the reason beside the message.
            return True
        if not self.reply_on_reject:  # A cancellation has no place for one.
            return False
        asked = [from_stored(part) for part in self.asked]
        silent = Result(Status.REJECTED, read_action(self.latest.action), "", asked)
        write = FORMATS[self.format].write_reply
        return write(replace(silent, rationale="A reason")) != write(silent)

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


count_signed = counter(Approval.objects.signed_for)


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


class Tool(models.Model):
    """A tool that a request would call, once however many of its calls do."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="tools", db_index=False)
    name = models.CharField(max_length=TOOL_LENGTH)

    class Meta:
        indexes = [models.Index(fields=["name", "approval"], name="approvals_by_tool")]
        constraints = [models.UniqueConstraint(fields=["approval", "name"], name="tool_once")]

    def __str__(self) -> str:
        return self.name


class Decision(models.Model):
    """The word of a person, or of rules, on one revision. An edit approves the one it makes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="decisions")
    revision = models.PositiveIntegerField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    username = models.CharField(max_length=150, help_text="It outlives the user, or names rules.")
    rules = ExactJSONField(default=list, help_text="Those that made it, as they then were.")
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


def _left_to_others(user: User, approvals: QuerySet[Approval]) -> set[uuid.UUID]:
    """Those that lack approvals, none of which the user could give. It takes four queries."""
    names = "id", "agent", "skill_id", "conversation", "task"
    with_say = people_with_say(*(OuterRef(OuterRef(f"approval__{name}")) for name in names))
    signatures = Decision.objects.filter(
        Exists(with_say.filter(pk=OuterRef("user"))),
        approval__in=approvals,
        revision=F("approval__revision"),
    )
    signed: dict[tuple[uuid.UUID, int | None], set[int]] = defaultdict(set)
    for pk, signer, team in signatures.values_list("approval", "user", "user__teams"):
        signed[pk, team].add(signer)
        signed[pk, None].add(signer)
    policy = (f"agent__approval_policy__{name}" for name in ("team", "two_people", "people"))
    wanted = [
        (pk, team, people if is_several else 1)
        for pk, team, is_several, people in approvals.values_list("pk", *policy)
    ]
    wanted += Requirement.objects.filter(approval__in=approvals).values_list(
        "approval", "team", "people"
    )
    short = [(pk, team) for pk, team, people in wanted if len(signed[pk, team]) < people]
    own = {None, *user.teams.values_list("pk", flat=True)}
    awaited = {pk for pk, team in short if team in own and user.pk not in signed[pk, None]}
    return {pk for pk, _ in short} - awaited


@built_once
def calling(user: User, field: str, column: str = "pk") -> Q:
    """A filter: `field` is that column of a pending request on which the user has a say."""
    return Q(FoundIn(field, Approval.objects.pending().entrusted_to(user), column))


@built_once
def readable_with(user: User, approval: str) -> Q:
    """A filter for work that an outsider may read too, if they may read its `approval`."""
    decided = Decision.objects.filter(approval=OuterRef(approval), user=user)
    as_outsider = calling(user, approval) | Q(ExistsForRow(decided))
    return covered(user) & (admitted(user) | as_outsider)
