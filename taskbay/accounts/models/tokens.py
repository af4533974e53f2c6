from typing import Self

from django.db import models
from django.utils import timezone

from taskbay.accounts.models.users import User


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def unexpired(self) -> Self:
        return self.exclude(expires_at__lte=timezone.now())


class ApiToken(models.Model):
    """Acts as its user, within its scopes. Only a hash is kept, so the token is shown once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)
    scopes = models.JSONField(
        null=True, editable=False, help_text="Null for all its user's rights."
    )
    expires_at = models.DateTimeField(null=True, editable=False)

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.label or 'Token'} of {self.user.username}"

    @property
    def rights(self) -> str:
        return "all rights" if self.scopes is None else ", ".join(self.scopes)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class FormKey(models.Model):
    """The key of a form that has issued a token."""

    digest = models.CharField(max_length=64, primary_key=True)

    def __str__(self) -> str:
        return self.digest
