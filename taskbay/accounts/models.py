import uuid
from typing import Any, ClassVar, Self

from allauth.mfa.models import Authenticator
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from taskbay.errors import Forbidden
from taskbay.protocol.text import printable


class Role(models.TextChoices):
    """A ceiling on what grants can give. Admins need no grant."""

    ADMIN = "admin"
    OPERATOR = "operator"
    VIEWER = "viewer"


class Scope(models.TextChoices):
    """What an API token may be used for. None of them includes another."""

    READ = "read", "Read: conversations, tasks, approvals and files"
    SEND = "send", "Send: start work, answer, cancel, assign and write notes"
    DECIDE = "decide", "Decide: approve, edit and reject"
    ADMIN = "admin", "Admin: change your account, and whatever else your role lets you set up"


def folded(username: str) -> str:
    """The same in any case. A database's own comparison may know the cases of ASCII alone."""
    return AbstractBaseUser.normalize_username(printable(username)).casefold()


class UserManager(BaseUserManager["User"]):
    def named(self, username: str) -> models.QuerySet["User"]:
        return self.filter(folded_username=folded(username))

    def get_by_natural_key(self, username: str | None) -> "User":
        return self.named(username or "").get()


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    folded_username = models.TextField(unique=True, editable=False)
    name = models.CharField(max_length=150, blank=True)
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField("active", default=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    # The API token that the user has come with, whose scopes narrow what they may do.
    token: "ApiToken | None" = None

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def __str__(self) -> str:
        return self.name or self.username

    def save(self, **options: Any) -> None:
        self.folded_username = folded(self.username)
        if "username" in (fields := options.get("update_fields") or ()):
            options["update_fields"] = {*fields, "folded_username"}
        super().save(**options)

    def clean(self) -> None:
        super().clean()
        if User.objects.named(self.username).exclude(pk=self.pk).exists():
            raise ValidationError("That username is taken.")

    @property
    def is_admin(self) -> bool:
        return self.is_active and self.role == Role.ADMIN

    @property
    def may_operate(self) -> bool:
        return self.is_active and self.role != Role.VIEWER

    @property
    def may_administer(self) -> bool:
        return self.is_admin and self.has_scope(Scope.ADMIN)

    def has_scope(self, scope: str) -> bool:
        return not self.token or self.token.scopes is None or scope in self.token.scopes

    def require_scope(self, scope: str) -> None:
        if not self.has_scope(scope):
            raise Forbidden(f"This token lacks the scope `{scope}`.", code="insufficient_scope")

    # Django admin asks these three. The role is the whole answer.

    @property
    def is_staff(self) -> bool:
        return self.is_admin

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_admin

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_admin


class Team(models.Model):
    name = models.CharField(max_length=150, unique=True)
    members = models.ManyToManyField(User, related_name="teams", blank=True)
    sso_group = models.CharField(
        "single sign-on group",
        max_length=255,
        blank=True,
        help_text="If set, people who use single sign-on join and leave with this group.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Identity(models.Model):
    """Who a user is at an OpenID Connect provider."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=255, help_text="The iss claim.")
    subject = models.CharField(max_length=255, help_text="The sub claim.")

    class Meta:
        verbose_name = "single sign-on identity"
        verbose_name_plural = "single sign-on identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_once")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def unexpired(self) -> Self:
        return self.exclude(expires_at__lte=timezone.now())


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
