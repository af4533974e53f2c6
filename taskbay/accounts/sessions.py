"""A person's sessions: beginning, finding, listing and ending them."""

from datetime import timedelta
from uuid import UUID

from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from taskbay.accounts.models import SignIn, SignInQuerySet, User
from taskbay.audit.log import record
from taskbay.errors import NotFound
from taskbay.protocol.text import one_line

# How long after a password or a second factor was given the factors may be changed.
RECENT = timedelta(minutes=10)


@transaction.atomic
def begin(request: HttpRequest, user: User) -> SignIn:
    """For a request that `auth.login` has been called on. It has given no second factor yet."""
    session, now = request.session, timezone.now()
    session.save()
    if SignIn.objects.filter(session=session.session_key).exists():
        session.cycle_key()  # Django does not, for someone who signs in again.
    Session.objects.filter(sign_in__user=user, expire_date__lt=now).delete()
    facts = {
        "user": user,
        "user_agent": one_line(request.headers.get("User-Agent", ""), 300),
        "address": one_line(request.META.get("REMOTE_ADDR") or "", 64),
        "gave_factor": False,
    } | dict.fromkeys(["created_at", "seen_at", "proved_at"], now)
    sign_in, _ = SignIn.objects.update_or_create(session_id=session.session_key, defaults=facts)
    return SignIn.objects.with_debt().get(pk=sign_in.pk)


def find(session_key: str | None) -> SignIn | None:
    """The sign-in that a key stands for by now, even if it `owes` its second factor."""
    if not (session_key and session_key.isalnum()):
        return None
    return next(iter(_going_on(SignIn.objects.filter(session=session_key))), None)


def admitted(session_key: str | None) -> SignIn | None:
    """For what outlasts a request. Unlike `auth.get_user`, it never changes the session."""
    sign_in = find(session_key)
    return sign_in if sign_in and not sign_in.owes else None


def owes_factor(session_key: str | None) -> bool:
    sign_in = find(session_key)
    return bool(sign_in and sign_in.owes)


def has_new_key(sign_in_id: UUID, old_key: str) -> bool:
    return SignIn.objects.admitted().filter(pk=sign_in_id).exclude(session=old_key).exists()


def is_recent(sign_in: SignIn) -> bool:
    return bool(sign_in.proved_at and timezone.now() - sign_in.proved_at < RECENT)


def sessions_of(user: User) -> list[SignIn]:
    """The one that was seen last comes first."""
    return _going_on(SignIn.objects.filter(user=user).order_by(F("seen_at").desc(nulls_last=True)))


@transaction.atomic
def end_session(user: User, sign_in_id: UUID) -> None:
    """One of the person's own. Raises `NotFound`."""
    if not _end(user.sign_ins.filter(pk=sign_in_id)):
        raise NotFound("That session has already ended.")
    record(user, "user.sessions_ended", user, count=1)


@transaction.atomic
def end_sessions(user: User, *, by: User | None = None, keep: SignIn | None = None) -> int:
    """End all of a user's sessions but `keep`, with their sockets and streams. Returns how many."""
    doomed = user.sign_ins.exclude(pk=keep.pk) if keep else user.sign_ins.all()
    if count := _end(doomed):
        record(by, "user.sessions_ended", user, count=count)
    return count


def _end(sign_ins: QuerySet[SignIn]) -> int:
    keys = list(sign_ins.values_list("session", flat=True))
    count, _ = sign_ins.delete()  # This is what ends one, even if its key is changing meanwhile.
    Session.objects.filter(pk__in=keys).delete()
    return count


def _going_on(sign_ins: SignInQuerySet) -> list[SignIn]:
    found = sign_ins.unexpired().with_debt().filter(user__is_active=True)
    return list(filter(_knows_password, found.select_related("user", "session")))


def _knows_password(sign_in: SignIn) -> bool:
    """A new password ends the sessions that began with the old one."""
    user, held = sign_in.user, sign_in.session.get_decoded().get(HASH_SESSION_KEY, "")
    hashes = user.get_session_auth_hash(), *user.get_session_auth_fallback_hash()
    return any(constant_time_compare(held, each) for each in hashes)
