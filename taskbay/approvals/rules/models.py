from typing import Any, Self

from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.deletion import Collector
from django.utils import timezone

from taskbay.accounts.models import Team
from taskbay.agents.models import Agent
from taskbay.protocol.exactjson import JsonObject

NAME_LENGTH = 100


class Effect(models.TextChoices):
    APPROVE = "approve"
    REJECT = "reject"
    ASK = "ask", "Ask people"


class RuleQuerySet(models.QuerySet["Rule"]):
    def in_force(self) -> Self:
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


class Rule(models.Model):
    """When a call is like this, then do that. Its agent's lock covers the order of its rules."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="rules")
    position = models.PositiveSmallIntegerField(default=0, help_text="The first is 0.")
    name = models.CharField(max_length=NAME_LENGTH)
    when = models.TextField(help_text="A condition in CEL.")
    then = models.CharField(max_length=10, choices=Effect)
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="+")
    people = models.PositiveSmallIntegerField(default=1)
    expires_at = models.DateTimeField(null=True, blank=True)

    objects = RuleQuerySet.as_manager()

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    @property
    def terms(self) -> JsonObject:
        """The rule as it is now, for a record that must outlast its changes."""
        return {
            "id": self.pk,
            "position": self.position,
            "name": self.name,
            "when": self.when,
            "then": str(self.then),
            "team": self.team.name if self.team else None,
            "people": self.people,
            "expiresAt": self.expires_at and self.expires_at.isoformat(),
        }


def protect_while_pending(
    collector: Collector, field: Any, requirements: QuerySet["Requirement"], using: str
) -> None:
    """Deleting a team must not open a request to everyone, nor history keep a team for ever."""
    if awaited := requirements.filter(approval__status="pending"):
        models.PROTECT(collector, field, awaited, using)
    models.SET_NULL(collector, field, requirements, using)


class Requirement(models.Model):
    """People who must approve a request besides those that its policy wants. It is never lifted."""

    approval = models.ForeignKey("Approval", models.CASCADE, related_name="requirements")
    team = models.ForeignKey(
        Team, protect_while_pending, null=True, related_name="+", help_text="Null for anyone."
    )
    people = models.PositiveSmallIntegerField()
    rule_name = models.CharField(max_length=NAME_LENGTH, help_text="It outlives the rule.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"A pending request's need of {self.team or 'people'}, by the rule {self.rule_name}"
