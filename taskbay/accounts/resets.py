"""Links that set a new password. Django signs each, and nothing of one is stored."""

from axes.utils import reset as lift_lockouts
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.db.models import F, Q
from django.utils.http import base36_to_int, int_to_base36

from taskbay.accounts import passwords
from taskbay.accounts.models import User, folded
from taskbay.accounts.ratelimit import allowance
from taskbay.audit.log import record
from taskbay.errors import Conflict, NotFound

EMAILS_AN_HOUR = 3
_MOST_ACCOUNTS = 5  # That share an address.


def is_by_email() -> bool:
    """A link never takes its host from the request, which anyone can make."""
    return bool(settings.TASKBAY_MAIL_URL and settings.TASKBAY_PUBLIC_URL)


def issue(user: User, *, by: User | None) -> str:
    """The secret of a link, made by an admin or else for an email. Raises `Conflict`."""
    if not user.is_active:
        raise Conflict(f"{user.username} is deactivated, so a link would not work.")
    record(by, "user.reset_link_made", user, had_password=user.has_usable_password())
    return f"{int_to_base36(user.pk)}.{_generator(user).make_token(user)}"


def recipients(typed: str) -> list[User]:
    """Who gets an email for this username or address. It counts towards each one's limit."""
    named = User.objects.filter(Q(folded_username=folded(typed)) | Q(email__iexact=typed))
    reachable = named.filter(is_active=True).exclude(email="").exclude(email=F("unproven_email"))
    return [
        user
        for user in reachable[:_MOST_ACCOUNTS]
        if user.password and user.has_usable_password()
        if allowance(f"reset-emails:{user.pk}", EMAILS_AN_HOUR, 1, seconds=3600)
    ]


def holder(secret: str) -> User | None:
    """Whose password the secret sets, if it still does."""
    number, _, token = secret.partition(".")
    try:
        user = User.objects.filter(pk=base36_to_int(number), is_active=True).first()
    except ValueError:
        return None
    return user if user and _generator(user).check_token(user, token) else None


@transaction.atomic
def redeem(secret: str, password: str) -> None:
    """Raises `Refusal`."""
    if user := holder(secret):
        # Of two requests with one link, the second waits here, and then finds it used.
        User.objects.select_for_update(no_key=True).filter(pk=user.pk).first()
    if not (user := holder(secret)):
        raise NotFound("This link no longer works.")
    set_password(user, password, by=user)


@transaction.atomic
def set_password(user: User, password: str, *, by: User | None = None) -> None:
    """It ends their sessions and their lockouts, and leaves a second factor as it is."""
    passwords.store(user, password)
    lift_lockouts(username=user.folded_username)
    record(by, "user.password_reset", user)


def _generator(user: User) -> PasswordResetTokenGenerator:
    """Each deactivation changes the salt, so that reactivating a person revives no link."""
    generator = PasswordResetTokenGenerator()
    generator.key_salt += str(user.active_changed_at and user.active_changed_at.timestamp())
    return generator
