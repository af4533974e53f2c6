"""People, their roles, and the names and identities that they are known by."""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar

from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone

from taskbay.accounts import names, removal
from taskbay.audit.log import record
from taskbay.errors import Forbidden
from taskbay.protocol.text import printable

if TYPE_CHECKING:
    from taskbay.accounts.models.tokens import ApiToken

# Columns that are written whenever another is.
_FOLLOWS = {"username": "folded_username", "is_active": "active_changed_at"}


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
    # Reset links are signed with it, so that reactivation revives none.
    active_changed_at = models.DateTimeField(null=True, editable=False)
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
        fields = options.get("update_fields") or ()
        if self.pk and (not fields or "username" in fields):
            self._reserve_former_username()
        if (not fields or "is_active" in fields) and self.differs_in("is_active"):
            self.active_changed_at = timezone.now()
        if fields:
            options["update_fields"] = {*fields, *(_FOLLOWS[it] for it in fields if it in _FOLLOWS)}
        super().save(**options)

    def differs_in(self, *columns: str) -> bool:
        """Whether the stored row has another value in any of them."""
        held = {column: getattr(self, column) for column in columns}
        return bool(self.pk) and User.objects.filter(pk=self.pk).exclude(**held).exists()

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
        """An error here keeps Django's own check of a unique field from saying the same."""
        super().clean_fields(exclude)
        checks = {"username": self._username_error, "name": self._name_error}
        found = {field: check() for field, check in checks.items() if field not in (exclude or ())}
        if errors := {field: error for field, error in found.items() if error}:
            raise ValidationError(errors)

    def _username_error(self) -> str:
        if not (holder := User.objects.reserving(self.username).exclude(pk=self.pk).first()):
            return ""
        if holder.removed_at or holder.folded_username != folded(self.username):
            return "That username is taken: it stays with someone's history."
        return "That username is taken."

    def _name_error(self) -> str:
        if not self.name or folded(self.name) == folded(self.username):
            return ""
        is_new = not User.objects.filter(pk=self.pk, name=self.name).exists()
        if is_new and self.resembles_another(self.name):
            return "That could be taken for someone else here. Add something, such as an initial."
        return ""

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
