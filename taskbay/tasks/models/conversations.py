import uuid
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.expressions import Combinable
from django.urls import reverse
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.statements import built_once
from taskbay.agents.access import covered
from taskbay.agents.models import Agent, Level
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.db.subqueries import ExistsForRow
from taskbay.protocol.events import FINISHED, PAUSED, Event, State
from taskbay.tasks.models.shares import Share

TITLE_LENGTH = 120

_OPEN = Q(finished_at__isnull=True)
_DONE = Q(finished_at__isnull=False)
_STARTED = Q(started_by__isnull=False)


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(covered(user), _open_to(user))

    def operable_by(self, user: User) -> Self:
        return self.filter(covered(user, Level.OPERATE), _open_to(user))

    def in_context(self, context_id: str) -> "Conversation | None":
        """The latest one, since some agents give every conversation the same context."""
        named = Q(context_id=context_id) | Q(agent_context_id=context_id)
        found = self.filter(named) if context_id else self.none()
        return found.order_by("-updated_at").first()


class Conversation(models.Model):
    """An A2A context. Its row is the lock for its tasks, entries and commands: see `changing`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="conversations", db_index=False)
    context_id = ExactTextField(blank=True)
    agent_context_id = ExactTextField(
        blank=True, help_text="What its agent first called it, even if a client chose `context_id`."
    )
    skill_id = models.TextField(blank=True, help_text="Set if all its work went to one skill.")
    title = models.CharField(max_length=TITLE_LENGTH)
    renamed = models.BooleanField(default=False, help_text="A person gave it its title.")
    started_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    private = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Only whoever started it sees it, and those whom it is shared with.",
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    version = models.PositiveBigIntegerField(default=0, help_text="Raised by every change.")
    redrawn = models.PositiveBigIntegerField(
        default=0, help_text="Its version at the last change that did more than append text."
    )
    length = models.PositiveBigIntegerField(default=0, help_text="Its last entry's position.")
    received_bytes = models.PositiveBigIntegerField(default=0, help_text="Outside its tasks.")
    hold = models.CharField(
        max_length=50, blank=True, help_text="The approval that no message may get round."
    )

    objects = ConversationQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["agent", "context_id"], name="conversations_by_context"),
            models.Index(fields=["agent", "agent_context_id"], name="conversations_by_alias"),
            models.Index(fields=["-updated_at", "-id"], name="conversations_by_activity"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])


class Leased(models.Model):
    """Work for the relay. Whoever holds the lease keeps moving `due_at` on; else it falls due."""

    due_at = models.DateTimeField(null=True, editable=False)
    lease = models.UUIDField(null=True, editable=False)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due")
        ]


class TaskQuerySet(models.QuerySet["Task"]):
    def readable_by(self, user: User) -> Self:
        return self.filter(covered(user), admitted(user))

    def operable_by(self, user: User) -> Self:
        return self.filter(covered(user, Level.OPERATE), admitted(user))

    def unfinished(self) -> Self:
        return self.filter(finished_at__isnull=True)

    def waiting(self) -> Self:
        """Paused, with no reply on its way."""
        return self.filter(state__in=sorted(PAUSED), replied=False, forgotten=False)

    def known_as(self, agent: Agent, remote_id: str) -> Self:
        return self.filter(agent=agent, remote_id=remote_id, id_reused=False)


class Task(Leased):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="tasks")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tasks", db_index=False)
    remote_id = ExactTextField()
    id_reused = models.BooleanField(
        default=False, help_text="The agent has since given its id to another task."
    )
    forgotten = models.BooleanField(
        default=False, help_text="Its agent no longer knows it, so nothing can be sent to it."
    )
    context_id = ExactTextField(blank=True)
    skill_id = models.TextField(blank=True)
    title = models.CharField(max_length=TITLE_LENGTH)
    started_by = models.ForeignKey(
        User, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    closed_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now, help_text="When its last event came.")
    heard_at = models.DateTimeField(default=timezone.now, help_text="When its agent last had news.")
    finished_at = models.DateTimeField(null=True)

    # The projection

    state = models.CharField(max_length=70, default=State.SUBMITTED.value)
    turn = models.PositiveIntegerField(default=0, help_text="How often it went on after a pause.")
    question = models.ForeignKey("Entry", models.SET_NULL, null=True, related_name="+")
    replied = models.BooleanField(default=False, help_text="A reply to `question` is on its way.")
    memory = ExactJSONField(default=dict, editable=False)
    event_count = models.PositiveBigIntegerField(default=0)
    received_bytes = models.PositiveBigIntegerField(default=0, help_text="What its quota counts.")
    snapshot_digest = models.CharField(max_length=64, blank=True)
    last_text = ExactJSONField(
        default=list, editable=False, help_text="Its fingerprint, if the last event was mere text."
    )

    # The relay

    followed = models.BooleanField(default=False, help_text="We ask its agent for its events.")
    prompted = models.BooleanField(default=False, help_text="A push came while it was leased.")
    quiet_polls = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True, help_text="Why it cannot be followed, or was stopped.")

    objects = TaskQuerySet.as_manager()

    class Meta(Leased.Meta):
        indexes = [
            *Leased.Meta.indexes,
            models.Index(fields=["-created_at", "-id"], name="tasks_newest"),
            models.Index(fields=["agent", "-created_at", "-id"], name="tasks_by_agent"),
            models.Index(fields=["state", "-created_at", "-id"], name="tasks_by_state"),
            models.Index(fields=["-created_at", "-id"], condition=_OPEN, name="tasks_open"),
            models.Index(
                fields=["agent", "-created_at", "-id"], condition=_OPEN, name="tasks_open_by_agent"
            ),
            models.Index(fields=["-finished_at", "-id"], condition=_DONE, name="tasks_done"),
            models.Index(
                fields=["agent", "-finished_at", "-id"], condition=_DONE, name="tasks_done_by_agent"
            ),
            models.Index(
                fields=["started_by", "-created_at", "-id"],
                condition=_STARTED,
                name="tasks_by_starter",
            ),
            models.Index(
                fields=["started_by", "-created_at", "-id"],
                condition=_STARTED & _OPEN,
                name="tasks_open_by_starter",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "remote_id"], condition=Q(id_reused=False), name="remote_id_once"
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def private(self) -> bool:
        return self.conversation.private

    @property
    def is_finished(self) -> bool:
        return self.state in FINISHED

    @property
    def is_paused(self) -> bool:
        return self.state in PAUSED

    @property
    def is_waiting(self) -> bool:
        return self.is_paused and not (self.replied or self.forgotten)

    @property
    def is_active(self) -> bool:
        return not (self.is_finished or self.is_paused)

    def owns(self, event: Event) -> bool:
        """Its stream may carry events of other tasks too, such as a sub-agent's."""
        return event.task_id in ("", self.remote_id)


@built_once
def readable(user: User) -> Q:
    """For rows that belong to a task or, failing that, to a conversation."""
    task = Task.objects.filter(covered(user), pk=OuterRef("task"))
    conversation = Conversation.objects.filter(covered(user), pk=OuterRef("conversation"))
    return (Q(ExistsForRow(task)) | Q(ExistsForRow(conversation), task=None)) & admitted(user)


@built_once
def admitted(user: User, conversation: str = "conversation") -> Q:
    """A filter for any model with a conversation: the rows that privacy does not keep from them."""
    return Q(ExistsForRow(Conversation.objects.filter(_open_to(user), pk=OuterRef(conversation))))


def insiders(conversation_id: uuid.UUID | Combinable) -> Q:
    """A filter for users: `admitted`, the other way round."""
    own = Conversation.objects.filter(Q(private=False) | Q(started_by=OuterRef("pk")))
    shares = Share.objects.filter(Q(user=OuterRef("pk")) | Q(team__members=OuterRef("pk")))
    return Q(Exists(own.filter(pk=conversation_id))) | Q(
        Exists(shares.filter(conversation=conversation_id))
    )


@built_once
def _open_to(user: User) -> Q:
    shared = Share.objects.held_by(user).values("conversation")
    return Q(private=False) | Q(started_by=user) | Q(pk__in=shared)
