import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from taskbay.accounts.models import Team
from taskbay.agents.models import Agent

MOST_PEOPLE = 5
LONGEST_WAIT_SECONDS = 90 * 86_400
PEOPLE = ("One person", "Two people", "Three people", "Four people", "Five people")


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
        return PEOPLE[self.people_needed - 1]

    @classmethod
    def of(cls, agent_id: uuid.UUID) -> "Policy":
        return cls.objects.filter(agent=agent_id).first() or cls(agent_id=agent_id)
