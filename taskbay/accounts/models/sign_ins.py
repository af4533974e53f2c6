"""Sessions, and which of them owe a second factor."""

import uuid
from typing import Self

from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from taskbay.accounts.models.users import Role, User


def has_factor(user: str = "pk") -> models.Exists:
    """For a filter or an annotation: whether the user in that column has a second factor."""
    held = Authenticator.objects.filter(user=models.OuterRef(user))
    return models.Exists(held.exclude(type=Authenticator.Type.RECOVERY_CODES))


class RequiredOf(models.TextChoices):
    OFF = "off", "Nobody"
    ADMINS = "admins"
    EVERYONE = "everyone"


class SignInPolicy(models.Model):
    """At most one row. Without it, nothing is required."""

    second_factor = models.CharField(max_length=10, choices=RequiredOf, default=RequiredOf.OFF)

    def __str__(self) -> str:
        return f"Second factor: {self.second_factor}"


class SignInQuerySet(models.QuerySet["SignIn"]):
    def unexpired(self) -> Self:
        return self.filter(session__expire_date__gt=Now())

    def admitted(self) -> Self:
        """Those that owe no second factor. No other gets any further than giving it."""
        return self.unexpired().filter(~_owes())

    def with_debt(self) -> Self:
        return self.annotate(owes=models.ExpressionWrapper(_owes(), models.BooleanField()))


def _owes() -> models.Q:
    """Its user has a second factor that it has not given, or must have one and has none."""

    def required_of(level: RequiredOf) -> models.Q:
        return models.Q(models.Exists(SignInPolicy.objects.filter(second_factor=level)))

    has_one, is_admin = models.Q(has_factor("user")), models.Q(user__role=Role.ADMIN)
    must = required_of(RequiredOf.EVERYONE) | (is_admin & required_of(RequiredOf.ADMINS))
    return (models.Q(gave_factor=False) & has_one) | (must & ~has_one)


class SignIn(models.Model):
    """Whose a session is. It stays the same when the session's key changes.

    The times are unknown for a session that is older than this table.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    session = models.OneToOneField(Session, models.CASCADE, related_name="sign_in")
    user = models.ForeignKey(User, models.CASCADE, related_name="sign_ins")
    user_agent = models.TextField(blank=True)
    address = models.TextField(blank=True)
    gave_factor = models.BooleanField(default=False)
    created_at = models.DateTimeField(null=True)
    seen_at = models.DateTimeField(null=True)
    # When it last gave a password or a second factor.
    proved_at = models.DateTimeField(null=True)

    objects = SignInQuerySet.as_manager()

    owes: bool  # From `with_debt()`.

    class Meta:
        verbose_name = "session"

    def __str__(self) -> str:
        return str(self.pk)


class WrongCodes(models.Model):
    """How many wrong second-factor codes have been given for a user since the last right one."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = verbose_name_plural = "wrong codes"

    def __str__(self) -> str:
        return str(self.count)
