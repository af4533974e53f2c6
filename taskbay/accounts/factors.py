"""A person's second factors: listing, adding and removing them."""

from dataclasses import dataclass
from datetime import datetime

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from taskbay.accounts import factor_checks, factor_requirement, sessions
from taskbay.accounts.factor_checks import KINDS, Kind
from taskbay.accounts.models import SignIn, User, WrongCodes
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound
from taskbay.internals import mfa

MOST_PASSKEYS = 20

_RECOVERY = Authenticator.Type.RECOVERY_CODES


@dataclass(frozen=True, slots=True)
class Factor:
    id: int
    kind: Kind
    name: str
    created_at: datetime
    last_used_at: datetime | None


def factors_of(user: User) -> list[Factor]:
    """Recovery codes only stand in for one of these."""
    rows = Authenticator.objects.filter(user=user).exclude(type=_RECOVERY).order_by("pk")
    return list(map(_factor, rows))


def recovery_codes_left(user: User) -> int:
    codes = Authenticator.objects.filter(user=user, type=_RECOVERY).first()
    return int(settings.MFA_RECOVERY_CODE_COUNT) - mfa.used_recovery_codes(codes) if codes else 0


@transaction.atomic
def add_app(request: HttpRequest, sign_in: SignIn, code: str) -> None:
    """Confirm the session's pending secret. Raises `Refusal`."""
    from allauth.mfa.totp.forms import ActivateTOTPForm

    sign_in, held = _lock(sign_in)
    if any(each.kind == "totp" for each in held):
        raise Conflict("You have an authenticator app already. Remove it to add another.")
    form = ActivateTOTPForm({"code": code}, user=sign_in.user)
    if not form.is_valid():
        raise Invalid("That code is not right. Check the device's clock, and try the next one.")
    _added(request, sign_in, mfa.add_totp(sign_in.user, form.secret, code), is_first=not held)


@transaction.atomic
def add_passkey(request: HttpRequest, sign_in: SignIn, name: str, credential: str) -> None:
    """Finish the session's ceremony. Raises `Refusal`."""
    from allauth.mfa.webauthn.forms import AddWebAuthnForm

    sign_in, held = _lock(sign_in)
    if sum(each.kind == "passkey" for each in held) >= MOST_PASSKEYS:
        raise Conflict(f"You have {MOST_PASSKEYS} passkeys. Remove one to add another.")
    form = AddWebAuthnForm({"credential": credential}, user=sign_in.user)
    if not factor_checks.accepts_passkey(form):
        raise Invalid(factor_checks.WRONG_PASSKEY)
    added = mfa.add_passkey(sign_in.user, name or "Passkey", form.cleaned_data["credential"])
    _added(request, sign_in, added, is_first=not held)


@transaction.atomic
def remove(sign_in: SignIn, factor_id: int) -> None:
    """The other sessions end, since a lost device may hold one. Raises `Refusal`."""
    sign_in, held = _lock(sign_in)
    user = sign_in.user
    if not (factor := next((each for each in held if each.id == factor_id), None)):
        raise NotFound("That second factor has already been removed.")
    if len(held) > 1:
        Authenticator.objects.filter(pk=factor_id).delete()
    elif factor_requirement.is_required(user):
        raise Conflict("A second factor is required. Add another before you remove this one.")
    else:
        _remove_all(user)
    record(user, "user.second_factor_removed", user, factor=factor.kind)
    sessions.end_sessions(user, by=user, keep=sign_in)


@transaction.atomic
def view_recovery_codes(sign_in: SignIn) -> list[str]:
    """Those that are unused. Raises `Refusal`."""
    user = _lock_for_codes(sign_in)
    record(user, "user.recovery_codes_viewed", user)
    with factor_checks.decrypting():
        return mfa.recovery_codes(user)


@transaction.atomic
def replace_recovery_codes(sign_in: SignIn) -> None:
    user = _lock_for_codes(sign_in)
    Authenticator.objects.filter(user=user, type=_RECOVERY).delete()
    mfa.recovery_codes(user)
    record(user, "user.recovery_codes_replaced", user)


@transaction.atomic
def reset(user: User, *, by: User | None = None) -> bool:
    """For someone who has lost theirs. Their sessions end. Returns whether they had any."""
    if by == user:  # It would be a way round the checks of `remove`.
        raise Forbidden("Change your own second factors in Settings, under Security.")
    factor_checks.lock_user(user.pk)
    if had_any := _remove_all(user):
        record(by, "user.second_factors_reset", user)
        sessions.end_sessions(user, by=by)
    return had_any


def _lock(sign_in: SignIn) -> tuple[SignIn, list[Factor]]:
    """The sign-in and the factors as they are by now, if the one may change the other."""
    sign_in = factor_checks.lock(sign_in)
    held = factors_of(sign_in.user)
    if (held and sign_in.owes) or not sessions.is_recent(sign_in):
        raise Forbidden("Confirm that it is you first.")
    return sign_in, held


def _lock_for_codes(sign_in: SignIn) -> User:
    sign_in, held = _lock(sign_in)
    if not held:
        raise Conflict("Recovery codes come with your first passkey or authenticator app.")
    return sign_in.user


def _added(request: HttpRequest, sign_in: SignIn, added: Authenticator, *, is_first: bool) -> None:
    user, kind = sign_in.user, KINDS[added.type]
    record(user, "user.second_factor_added", user, factor=kind)
    if is_first:
        mfa.recovery_codes(user)
        sessions.end_sessions(user, by=user, keep=sign_in)
    factor_checks.let_in(request, sign_in, kind)


def _remove_all(user: User) -> bool:
    WrongCodes.objects.filter(user=user).delete()
    return bool(Authenticator.objects.filter(user=user).delete()[0])


def _factor(row: Authenticator) -> Factor:
    name = row.data.get("name", "Authenticator app")
    return Factor(row.pk, KINDS[row.type], name, row.created_at, row.last_used_at)
