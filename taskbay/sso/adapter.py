"""Takes a sign-in over from allauth, once the provider has vouched for someone."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import resolve_url

from taskbay.accounts.identities import Person, admit
from taskbay.audit.log import record
from taskbay.errors import Forbidden
from taskbay.protocol.text import one_line
from taskbay.sso.views import provider_failed, turn_away

logger = logging.getLogger(__name__)

# Groups are read at sign-in, so this bounds how long someone keeps a team that they have left.
SESSION_LENGTH = timedelta(hours=12)


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> None:
        """allauth's draft of a user is never saved."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        person = _person(**sociallogin.account.extra_data)
        try:
            user = admit(person, settings.TASKBAY_OIDC_ROLE)
        except Forbidden as refusal:
            address = request.META.get("REMOTE_ADDR")
            record(None, "user.sign_in_failed", address=address, subject=person.subject)
            raise ImmediateHttpResponse(turn_away(request, str(refusal))) from None
        auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
        request.session.set_expiry(SESSION_LENGTH)
        next_url = sociallogin.state.get("next") or resolve_url(settings.LOGIN_REDIRECT_URL)
        raise ImmediateHttpResponse(HttpResponseRedirect(next_url))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **more: Any
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(provider_failed(request, exception))
        reason = "This sign-in has expired, or was begun in another browser."
        if "state" in more["extra_context"]:
            reason = "The provider did not sign you in."
        raise ImmediateHttpResponse(turn_away(request, reason))


def _person(id_token: Mapping[str, Any], userinfo: Mapping[str, Any] | None = None) -> Person:
    if userinfo is not None and userinfo["sub"] != id_token["sub"]:
        raise ValueError("The ID token and the user info are about different people.")
    claims = {**id_token, **(userinfo or {})}

    def text(name: str, length: int) -> str:
        return one_line(value, length) if isinstance(value := claims.get(name), str) else ""

    # Some providers never say, and some say it as text.
    is_unverified = str(claims.get("email_verified")).lower() == "false"
    return Person(
        issuer=id_token["iss"],
        subject=str(id_token["sub"]),
        username=text("preferred_username", 150),
        name=text("name", 150),
        email="" if is_unverified else text("email", 254),
        unverified_email=text("email", 254) if is_unverified else "",
        groups=_groups(claims),
    )


def _groups(claims: Mapping[str, Any]) -> list[str] | None:
    name = settings.TASKBAY_OIDC_GROUPS_CLAIM
    # In place of a long list, Microsoft Entra ID says only that there is one.
    is_elsewhere = name in (claims.get("_claim_names") or ()) or (
        name == "groups" and claims.get("hasgroups")
    )
    if is_elsewhere and name not in claims:
        logger.warning("The provider left out a person's groups, so their teams stay as they are.")
        return None
    groups = claims.get(name)
    listed = groups if isinstance(groups, list) else [groups]  # Some give a single group bare.
    return [group for group in listed if isinstance(group, str)]
