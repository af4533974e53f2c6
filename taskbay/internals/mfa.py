"""django-allauth's second factors, without its views.

Its models and forms are public, but what makes an authenticator and begins a ceremony is not. Its
own flows would need its pages, its mail and a user who is already let in. Each import waits for
its use, since they bring fido2 with them.
"""

from typing import Any

from django.http import HttpRequest


def pending_totp_secret() -> str:
    """Kept in the session until it is confirmed, so that a reload shows the same one."""
    from allauth.mfa.totp.internal.auth import get_totp_secret

    return str(get_totp_secret())


def forget_ceremonies(request: HttpRequest) -> None:
    """Drop a pending secret and a passkey's challenge from the session."""
    for key in "mfa.totp.secret", "mfa.webauthn.state":
        request.session.pop(key, None)


def add_totp(user: Any, secret: str, first_code: str) -> Any:
    from allauth.mfa.totp.internal.auth import TOTP

    totp = TOTP.activate(user, secret)
    totp.validate_code(first_code)  # This uses it up.
    return totp.instance


def passkey_creation_options(user: Any) -> dict[str, Any]:
    from allauth.mfa.webauthn.internal.auth import begin_registration

    return dict(begin_registration(user, False))


def passkey_request_options(user: Any) -> dict[str, Any]:
    from allauth.mfa.webauthn.internal.auth import begin_authentication

    return dict(begin_authentication(user))


def add_passkey(user: Any, name: str, credential: object) -> Any:
    from allauth.mfa.webauthn.internal.auth import WebAuthn

    return WebAuthn.add(user, name, credential).instance


def recovery_codes(user: Any) -> list[str]:
    """Those that are unused. They are made if the user has none."""
    from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes

    return list(RecoveryCodes.activate(user).get_unused_codes())


def used_recovery_codes(authenticator: Any) -> int:
    """Counted without the key, which may be lost."""
    return int(authenticator.data["used_mask"]).bit_count()


def secret_name(data: dict[str, Any]) -> str | None:
    """Where an authenticator's `data` has what the adapter encrypted. A passkey has nothing."""
    return next((name for name in ("secret", "seed") if name in data), None)
