"""What happens around a sign-in: its session, the audit record, and whom the throttle counts."""

from collections.abc import Mapping

from django.http import HttpRequest

from taskbay.accounts import sessions
from taskbay.accounts.models import User, folded
from taskbay.audit.log import record
from taskbay.internals import mfa
from taskbay.protocol.text import one_line


def attempted_username(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    """Usernames match in any case, so a change of case must not buy more attempts."""
    typed = (credentials or request.POST).get("username") or ""
    return one_line(folded(typed), 150)


def record_sign_in(request: HttpRequest, user: User, **_: object) -> None:
    """Someone who owes a second factor has not signed in until they give it."""
    mfa.forget_ceremonies(request)  # They may be those of whoever had this browser before.
    owes = sessions.begin(request, user).owes
    action = "user.second_factor_asked" if owes else "user.signed_in"
    record(user, action, user, address=request.META.get("REMOTE_ADDR"))


def record_sign_out(user: User | None, **_: object) -> None:
    if user:
        record(user, "user.signed_out", user)


def record_failure(request: HttpRequest, credentials: Mapping[str, str], **_: object) -> None:
    # A name that matches nobody is left out: it may be a password typed in the wrong field.
    user = User.objects.named(attempted_username(request, credentials)).first()
    record(None, "user.sign_in_failed", user, address=request.META.get("REMOTE_ADDR"))
