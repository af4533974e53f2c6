import uuid
from collections import Counter
from collections.abc import Collection
from typing import Any, ClassVar, Self

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.functions import Lower, Now
from django.utils import timezone

from taskbay.accounts import names, removal
from taskbay.audit.log import record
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


class UserQuerySet(models.QuerySet["User"]):
    def delete(self) -> tuple[int, dict[str, int]]:
        """One at a time, so that each keeps their history."""
        deleted = Counter[str]()
        with transaction.atomic():
            for user in self.all():
                deleted.update(user.delete()[1])
        return deleted.total(), dict(deleted)

    delete.queryset_only = True  # type: ignore[attr-defined]
    delete.alters_data = True  # type: ignore[attr-defined]


class UserManager(BaseUserManager["User"]):
    """It leaves out removed accounts. A row that names one still leads to it."""

    def get_queryset(self) -> UserQuerySet:
        return self.with_removed().filter(removed_at=None)

    def with_removed(self) -> UserQuerySet:
        return UserQuerySet(self.model, using=self._db)

    def reserving(self, username: str) -> UserQuerySet:
        """Whoever has that username, or has a history under it."""
        former = FormerUsername.objects.filter(pk=folded(username)).values("user")
        held = models.Q(folded_username=folded(username)) | models.Q(pk__in=former)
        return self.with_removed().filter(held)

    def create_superuser(self, username: str, password: str | None = None, **more: str) -> "User":
        user = User(username=username, role=Role.ADMIN, **more)
        user.set_password(password)
        user.full_clean()
        with transaction.atomic():
            user.save()
            record(None, "user.added", user, role=Role.ADMIN.value)
        return user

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
    unproven_email = models.EmailField(
        blank=True,
        editable=False,
        db_default="",
        help_text="An address that was set without the password. No reset link is sent to it.",
    )
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField("active", default=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    removed_at = models.DateTimeField(null=True, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    # The API token that the user has come with, whose scopes narrow what they may do.
    token: "ApiToken | None" = None

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def __str__(self) -> str:
        return names.label(self.name, self.username, is_removed=bool(self.removed_at))

    def save(self, **options: Any) -> None:
        self.folded_username = folded(self.username)
        if "username" in (fields := options.get("update_fields") or ()):
            options["update_fields"] = {*fields, "folded_username"}
        if self.pk and (not fields or "username" in fields):
            self._reserve_former_username()
        super().save(**options)

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        """Someone who has a history is kept as a removed account."""
        with transaction.atomic():
            stored = User.objects.with_removed().select_for_update().filter(pk=self.pk).first()
            if not (stored and (stored.removed_at or removal.has_history(stored))):
                return super().delete(*args, **options)
            removal.remove(self)
        return 1, {self._meta.label: 1}

    def _reserve_former_username(self) -> None:
        """Decisions, notes, rules and the audit log hold usernames as text."""
        renamed = User.objects.with_removed().exclude(folded_username=self.folded_username)
        if (before := renamed.filter(pk=self.pk).first()) and removal.has_history(before):
            FormerUsername.objects.get_or_create(pk=before.folded_username, defaults={"user": self})

    def clean_fields(self, exclude: Collection[str] | None = None) -> None:
        super().clean_fields(exclude)
        if "name" in (exclude or ()) or not self.name:
            return
        is_new = not User.objects.filter(pk=self.pk, name=self.name).exists()
        is_own = folded(self.name) == folded(self.username)
        if is_new and not is_own and self.resembles_another(self.name):
            taken = "That could be taken for someone else here. Add something, such as an initial."
            raise ValidationError({"name": taken})

    def resembles_another(self, name: str) -> bool:
        """Whether it passes for another person, an agent or Taskbay."""
        others = User.objects.with_removed().exclude(pk=self.pk).order_by()
        taken = (
            others.values_list("username", flat=True),
            others.filter(removed_at=None).exclude(name="").values_list("name", flat=True),
            FormerUsername.objects.exclude(user=self.pk).values_list("pk", flat=True),
            apps.get_model("agents.Agent").objects.values_list("name", flat=True),
        )
        return names.passes_for(name, (each for source in taken for each in source))

    def clean(self) -> None:
        super().clean()
        if holder := User.objects.reserving(self.username).exclude(pk=self.pk).first():
            if holder.removed_at or holder.folded_username != folded(self.username):
                raise ValidationError("That username is taken: it stays with someone's history.")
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


class FormerUsername(models.Model):
    """One under which its user did something. Nobody else can take it."""

    folded_username = models.TextField(primary_key=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="former_usernames")

    def __str__(self) -> str:
        return self.folded_username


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
