from typing import Self

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from taskbay.accounts.models.teams import Team
from taskbay.accounts.models.users import Role, User


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def usable(self) -> Self:
        return self.filter(
            expires_at__gt=timezone.now(), invited_by__role=Role.ADMIN, invited_by__is_active=True
        )


class Invitation(models.Model):
    """It lets one person make an account, and goes when they do. Only a hash of it is kept."""

    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    teams = models.ManyToManyField(Team, related_name="+", blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField()

    objects = InvitationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("email"),
                condition=~models.Q(email=""),
                name="invitation_once",
                violation_error_message="That address has an invitation already. Renew that one.",
            )
        ]

    def __str__(self) -> str:
        return f"Invitation for {self.email}" if self.email else f"Invitation {self.pk}"

    @property
    def is_usable(self) -> bool:
        return self.expires_at > timezone.now() and self.invited_by.is_admin
