"""Giving a second factor, to sign in or to confirm that it is still the same person."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Literal, TypeAlias

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.contrib.auth.hashers import check_password
from django.db import transaction
from django.forms import Form
from django.http import HttpRequest
from django.utils import timezone

from taskbay.accounts import passwords, sessions
from taskbay.accounts.models import SignIn, User, WrongCodes, has_factor
from taskbay.accounts.ratelimit import spend
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden, Invalid, RateLimited
from taskbay.internals import mfa

Kind: TypeAlias = Literal["passkey", "totp", "recovery_code"]

KINDS: dict[str, Kind] = {
    Authenticator.Type.WEBAUTHN: "passkey",
    Authenticator.Type.TOTP: "totp",
    Authenticator.Type.RECOVERY_CODES: "recovery_code",
}
WRONG_PASSKEY = "That passkey was not accepted. Try again."
FREE_TRIES = 5

_LONGEST_PAUSE_MINUTES = 60
_PASSKEY_TRIES_A_MINUTE = 20
_LONGEST_CREDENTIAL = 32_000


def give_code(request: HttpRequest, sign_in: SignIn, code: str) -> Kind:
    """From an authenticator app, or a recovery code. Raises `Refusal`.

    Wrong ones are counted in the database, since the cache forgets at a restart and its limits
    are off while Redis is down. The lock makes guesses take turns, so none goes uncounted.
    """
    from allauth.mfa.base.forms import AuthenticateForm

    with transaction.atomic(), decrypting():
        sign_in = lock(sign_in)
        wrong, _ = WrongCodes.objects.get_or_create(user=sign_in.user)
        _refuse_if_paused(wrong)
        form = AuthenticateForm({"code": code}, user=sign_in.user)
        if form.is_valid():
            wrong.delete()
            return _accept(request, sign_in, form.authenticator)
        wrong.count, wrong.last_at = wrong.count + 1, timezone.now()
        wrong.save()
        _record_failure(request, sign_in.user, "code")
    raise Invalid("That code is not right, or has been used already.")


def give_passkey(request: HttpRequest, sign_in: SignIn, credential: str) -> Kind:
    """A passkey cannot be guessed, so it works while codes are paused. Raises `Refusal`."""
    from allauth.mfa.webauthn.forms import AuthenticateWebAuthnForm

    spend(f"passkey:{sign_in.user_id}", _PASSKEY_TRIES_A_MINUTE, "tries")
    with transaction.atomic():
        sign_in = lock(sign_in)
        form = AuthenticateWebAuthnForm({"credential": credential}, user=sign_in.user)
        if accepts_passkey(form):
            return _accept(request, sign_in, form.cleaned_data["credential"])
        _record_failure(request, sign_in.user, "passkey")
    raise Invalid(WRONG_PASSKEY)


def give_password(request: HttpRequest, sign_in: SignIn, password: str) -> None:
    """How someone who has no second factor confirms that it is them. Raises `Refusal`."""
    user = sign_in.user
    if User.objects.filter(has_factor(), pk=user.pk).exists():
        raise Forbidden("Confirm with your second factor.")
    passwords.spend_try(user)
    if not check_password(password, user.password):
        record(None, "user.sign_in_failed", user, address=request.META.get("REMOTE_ADDR"))
        raise Invalid("That is not your password.")
    SignIn.objects.filter(pk=sign_in.pk).update(proved_at=timezone.now())
    request.session.cycle_key()


def let_in(request: HttpRequest, sign_in: SignIn, kind: Kind) -> None:
    """The session has given a factor. A copy of its earlier cookie gains nothing by that."""
    SignIn.objects.filter(pk=sign_in.pk).update(gave_factor=True, proved_at=timezone.now())
    mfa.forget_ceremonies(request)
    request.session.cycle_key()
    if sign_in.owes:
        user, address = sign_in.user, request.META.get("REMOTE_ADDR")
        record(user, "user.signed_in", user, address=address, factor=kind)


def lock_user(user_id: int) -> None:
    """Whatever reads and then changes a person's factors holds this until it commits."""
    User.objects.select_for_update(no_key=True).filter(pk=user_id).first()


def lock(sign_in: SignIn) -> SignIn:
    """Lock its user, and read it again. Raises `Conflict` if another request got there first."""
    lock_user(sign_in.user_id)
    if not (current := sessions.find(sign_in.session_id)):
        raise Conflict("This page is out of date. Reload it.")
    return current


def accepts_passkey(form: Form) -> bool:
    """A browser's answer is short JSON in plain ASCII, which any database can store."""
    sent = form.data["credential"]
    if len(sent) > _LONGEST_CREDENTIAL or not sent.isascii() or "\\u" in sent:
        return False
    try:
        return form.is_valid()
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError, struct.error):
        return False  # fido2 takes the shape of what it parses for granted.


@contextmanager
def decrypting() -> Iterator[None]:
    try:
        yield
    except InvalidToken:
        raise Conflict(
            "Your codes were stored under a key that Taskbay no longer has. "
            "Ask an admin to reset your second factors."
        ) from None


def _accept(request: HttpRequest, sign_in: SignIn, authenticator: Authenticator) -> Kind:
    authenticator.record_usage()
    kind = KINDS[authenticator.type]
    if not sign_in.owes:
        record(sign_in.user, "user.confirmed", sign_in.user, factor=kind)
    let_in(request, sign_in, kind)
    return kind


def _refuse_if_paused(wrong: WrongCodes) -> None:
    """Each wrong code past the free ones doubles the pause."""
    if wrong.count < FREE_TRIES:
        return
    pause = timedelta(minutes=min(2 ** (wrong.count - FREE_TRIES), _LONGEST_PAUSE_MINUTES))
    if (left := math.ceil((wrong.last_at + pause - timezone.now()) / timedelta(minutes=1))) > 0:
        wait = "a minute" if left == 1 else f"{left} minutes"
        raise RateLimited(f"There were too many wrong codes. Try again in {wait}.")


def _record_failure(request: HttpRequest, user: User, kind: str) -> None:
    address = request.META.get("REMOTE_ADDR")
    record(None, "user.second_factor_failed", user, address=address, factor=kind)
