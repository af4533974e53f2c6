"""Agents' credentials: encrypted under a key derived from SECRET_KEY, and only ever sent."""

import base64
import re

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from taskbay.agents.models import Agent, AuthScheme
from taskbay.errors import Invalid
from taskbay.protocol.cards import ApiKeyScheme
from taskbay.protocol.transport import Credentials, Unreachable

_SECRET = re.compile(r"[ -~]{1,8192}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_DEFAULT_API_KEY = ApiKeyScheme("header", "X-API-Key")


def cipher() -> MultiFernet:
    keys = (
        salted_hmac("taskbay.credentials", "", secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


def set_credentials(agent: Agent, scheme: str, secret: str, header: str = "") -> None:
    """Put credentials on an agent, without saving it."""
    secret, header = secret.strip(), header.strip()
    if scheme == AuthScheme.BEARER:
        secret = secret.removeprefix("Bearer ")
    if scheme and not _SECRET.fullmatch(secret):
        raise Invalid("The token or key must be one line of ASCII characters.")
    if header and not _HEADER_NAME.fullmatch(header):
        raise Invalid("The header's name may only have letters, digits and hyphens.")
    agent.auth_scheme, agent.auth_header = scheme, header
    agent.encrypted_secret = cipher().encrypt(secret.encode()).decode() if scheme else ""


def credentials_of(agent: Agent) -> Credentials:
    if not agent.auth_scheme:
        return Credentials()
    try:
        secret = cipher().decrypt(agent.encrypted_secret).decode()
    except InvalidToken:
        raise Unreachable(
            "The agent's credentials were stored under another SECRET_KEY. Enter them again."
        ) from None
    if agent.auth_scheme == AuthScheme.BEARER:
        return Credentials(headers={"Authorization": f"Bearer {secret}"})
    match _api_key_scheme(agent):
        case ApiKeyScheme("query", name):
            return Credentials(query={name: secret})
        case ApiKeyScheme("cookie", name):
            return Credentials(headers={"Cookie": f"{name}={secret}"})
        case scheme:
            return Credentials(headers={scheme.name: secret})


def _api_key_scheme(agent: Agent) -> ApiKeyScheme:
    if agent.auth_header:
        return ApiKeyScheme("header", agent.auth_header)
    asked = agent.card.api_key if agent.card_json else None
    return asked if asked and _HEADER_NAME.fullmatch(asked.name) else _DEFAULT_API_KEY
