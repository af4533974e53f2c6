from typing import Self

from django.db import models
from django.db.models import Q

from taskbay.accounts.models import Team, User


class Level(models.TextChoices):
    READ = "read"
    OPERATE = "operate"


class GrantQuerySet(models.QuerySet["Grant"]):
    def held_by(self, user: User, level: Level = Level.READ) -> Self:
        """The user's grants of at least that level, own or through a team, up to their role."""
        if not (user.may_operate if level is Level.OPERATE else user.is_active):
            return self.none()
        teams = Team.members.through.objects.filter(user=user).values("team")
        held = self.filter(Q(user=user) | Q(team__in=teams))
        return held.filter(level=level) if level is Level.OPERATE else held


class Grant(models.Model):
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="grants")
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="grants")
    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="grants")
    level = models.CharField(max_length=10, choices=Level, default=Level.READ)
    skill_id = models.TextField("skill id", blank=True, help_text="Empty for the whole agent.")

    objects = GrantQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(user__isnull=True, team__isnull=False)
                | Q(user__isnull=False, team__isnull=True),
                name="grant_has_one_holder",
                violation_error_message="A grant goes to either a user or a team.",
            ),
            models.UniqueConstraint(fields=["user", "agent", "skill_id"], name="user_grant_once"),
            models.UniqueConstraint(fields=["team", "agent", "skill_id"], name="team_grant_once"),
        ]

    def __str__(self) -> str:
        scope = f"{self.skill_id} of {self.agent}" if self.skill_id else self.agent
        return f"{self.user or self.team} may {self.level} {scope}"

    def clean(self) -> None:
        if self.skill_id and self.agent_id:
            self.agent.check_skill(self.skill_id)
