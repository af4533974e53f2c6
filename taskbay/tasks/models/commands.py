import uuid
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.access import covered
from taskbay.agents.models import Agent, Level
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.tasks.models.conversations import Conversation, Leased, Task, admitted


class Action(models.TextChoices):
    SEND = "send"
    CANCEL = "cancel"
    REPORT = "report"  # Taskbay's own message about invalid A2UI, which answers nothing.


class Delivery(models.TextChoices):
    PENDING = "pending"
    DISPATCHING = "dispatching"
    SUCCEEDED = "succeeded"
    REJECTED = "rejected"  # The agent refused it.
    FAILED = "failed"  # It never left.
    UNCERTAIN = "uncertain"  # It may have arrived, so only a person may repeat it.


class SignOff(models.TextChoices):
    """Of a reply to an agent whose policy wants each one approved."""

    NOT_NEEDED = ""
    AWAITED = "awaited"
    GIVEN = "given"
    FOLLOWS = "follows"  # It was approved with a decision, and waits for that one's task to end.


UNSETTLED = (Delivery.PENDING, Delivery.DISPATCHING)
UNDELIVERED = (Delivery.REJECTED, Delivery.FAILED, Delivery.UNCERTAIN)


class CommandQuerySet(models.QuerySet["Command"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(covered(user), admitted(user))

    def operable_by(self, user: User) -> Self:
        return self.filter(covered(user, Level.OPERATE), admitted(user))

    def unsettled(self) -> Self:
        return self.filter(status__in=UNSETTLED)

    def ahead_of(self, conversation: object, position: object) -> Self:
        """What a message at that position waits for. One whose task has ended holds up nobody."""
        return self.unsettled().filter(
            conversation=conversation, position__lt=position, task__finished_at__isnull=True
        )


class Command(Leased):
    """A message or a cancellation for an agent. Its id is the message's `messageId`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="commands", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="commands")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="commands")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", db_index=False)
    skill_id = models.TextField(blank=True)
    position = models.PositiveBigIntegerField(help_text="Its place in its conversation's order.")
    turn = models.PositiveIntegerField(default=0, help_text="The turn of its task that it is for.")
    answers = models.BooleanField(default=False, help_text="It answers the question of `turn`.")
    created_at = models.DateTimeField(default=timezone.now)

    action = models.CharField(max_length=10, choices=Action, default=Action.SEND)
    parts = ExactJSONField(default=list)
    metadata = ExactJSONField(default=dict)
    structured = models.BooleanField(default=False, help_text="It came from a form or a surface.")
    filled_form = ExactJSONField(null=True, help_text="Its values with their form's labels.")
    surface = models.ForeignKey("Surface", models.SET_NULL, null=True, related_name="+")
    outcome = models.CharField(
        max_length=10, blank=True, help_text="Of the approval that it delivers. It passes a hold."
    )
    rationale = ExactTextField(blank=True)
    sign_off = models.CharField(max_length=10, choices=SignOff, blank=True, default="")

    key = ExactTextField("idempotency key", blank=True)
    request_digest = models.CharField(max_length=64, blank=True)
    repeats = models.OneToOneField(
        "self", models.SET_NULL, null=True, related_name="repetition", help_text="Send again."
    )

    status = models.CharField(max_length=12, choices=Delivery, default=Delivery.PENDING)
    error = models.TextField(blank=True)
    withdrawn = models.BooleanField(default=False, help_text="It failed by a person's choice.")
    attempts = models.PositiveIntegerField(default=0)
    settled_at = models.DateTimeField(null=True)
    effective_version = models.PositiveBigIntegerField(
        null=True, help_text="The conversation's, when it took effect. Its answer begins there."
    )
    cursor = models.PositiveBigIntegerField(null=True, help_text="Its place in a mailbox.")

    objects = CommandQuerySet.as_manager()

    class Meta(Leased.Meta):
        indexes = [
            *Leased.Meta.indexes,
            models.Index(fields=["agent", "cursor"], name="commands_by_cursor"),
            models.Index(fields=["status", "-created_at"], name="commands_by_status"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "key"], condition=~Q(key=""), name="command_key_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_action_display()} to {self.agent}"

    @property
    def author(self) -> User | None:
        """Whose act it is. Whoever has a decision delivered again has not made that decision."""
        command = self
        while command.outcome and command.repeats:
            command = command.repeats
        return command.user

    @property
    def is_message(self) -> bool:
        return self.action != Action.CANCEL

    @property
    def is_undelivered(self) -> bool:
        return self.status in UNDELIVERED

    @property
    def needs_attention(self) -> bool:
        """Nobody can send a report again, so nobody is alerted to one that did not arrive."""
        return self.is_undelivered and self.action != Action.REPORT

    @property
    def awaits_approval(self) -> bool:
        return self.sign_off == SignOff.AWAITED and self.status == Delivery.PENDING

    @property
    def is_withdrawable(self) -> bool:
        return self.status == Delivery.PENDING and self.action == Action.SEND and not self.outcome

    @property
    def last_seen(self) -> int:
        """The turn of the latest question that its sender can have known of."""
        return self.turn if self.answers else self.turn - 1

    @property
    def waits_behind(self) -> "Command | None":
        ahead = Command.objects.ahead_of(self.conversation_id, self.position)
        in_line = self.status == Delivery.PENDING and self.action == Action.SEND and not self.cursor
        return ahead.defer("parts").order_by("position").first() if in_line else None


class Mailbox(models.Model):
    """Numbers the commands of a webhook agent, in the order in which they commit."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    cursor = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "mailboxes"

    def __str__(self) -> str:
        return f"Mailbox of {self.agent}"
