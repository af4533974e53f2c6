"""allauth's OpenID Connect client, with the choices that the standard leaves to a provider."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from allauth.socialaccount.models import SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.oauth2.client import OAuth2Client, OAuth2Error
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest

BASIC, POST = "client_secret_basic", "client_secret_post"


class Provider(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_access_token_data(
        self, request: HttpRequest, app: SocialApp, client: OAuth2Client, **options: Any
    ) -> Any:
        """A provider lists the methods that it has, and not the one that our client must use."""
        exchange = super().get_access_token_data

        def attempt(is_basic: bool, client_id: str, secret: str) -> Any:
            client.basic_auth = is_basic
            client.consumer_key, client.consumer_secret = client_id, secret
            return exchange(request, app, client, **options)

        *others, last = self._credentials(app.client_id, app.secret)
        for credentials in others:
            with suppress(OAuth2Error):
                return attempt(*credentials)
        return attempt(*last)

    def _credentials(self, client_id: str, secret: str) -> list[tuple[bool, str, str]]:
        listed = self.openid_config.get("token_endpoint_auth_methods_supported") or ()
        methods = [each for each in (POST, BASIC) if each in listed] or [POST, BASIC]
        if settings.TASKBAY_OIDC_AUTH_METHOD != "auto":
            methods = [settings.TASKBAY_OIDC_AUTH_METHOD]
        ways = [(False, client_id, secret)] if POST in methods else []
        if BASIC in methods:
            # RFC 6749 has both percent-encoded, but not every provider decodes them.
            ways += [(True, quote(client_id, ""), quote(secret, "")), (True, client_id, secret)]
        return list(dict.fromkeys(ways))

    def complete_login(
        self, request: HttpRequest, app: SocialApp, token: SocialToken, **options: Any
    ) -> SocialLogin:
        has_userinfo = bool(self.openid_config.get("userinfo_endpoint"))
        app.settings = app.settings | {"fetch_userinfo": has_userinfo}
        return super().complete_login(request, app, token, **options)
