from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from taskbay.accounts.models import Team, User

PURPOSE_LENGTH = 300


class ShareQuerySet(models.QuerySet["Share"]):
    def held_by(self, user: User) -> Self:
        teams = Team.members.through.objects.filter(user=user).values("team")
        return self.filter(Q(user=user) | Q(team__in=teams))


class Share(models.Model):
    """Lets a person or a team into a private conversation, as far as their grants go."""

    conversation = models.ForeignKey(
        "Conversation", models.CASCADE, related_name="shares", db_index=False
    )
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="shares")
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="shares")
    purpose = models.CharField(
        max_length=PURPOSE_LENGTH, blank=True, help_text="Set if an admin let themselves in."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = ShareQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user__isnull=True, team__isnull=False)
                | Q(user__isnull=False, team__isnull=True),
                name="share_has_one_holder",
            ),
            models.UniqueConstraint(fields=["conversation", "user"], name="user_share_once"),
            models.UniqueConstraint(fields=["conversation", "team"], name="team_share_once"),
        ]

    def __str__(self) -> str:
        return f"Shared with {self.user or self.team}"
