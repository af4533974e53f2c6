"""Agents' credentials: stored encrypted, and only ever sent."""

import re
from dataclasses import asdict, astuple, replace

from cryptography.fernet import InvalidToken

from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent, AuthScheme
from taskbay.errors import Invalid
from taskbay.protocol.cards import ApiKeyScheme
from taskbay.protocol.oauth2 import ClientCredentials, OAuthClient
from taskbay.protocol.origins import origin_of
from taskbay.protocol.tls import Tls
from taskbay.protocol.transport import Credentials, Refused, Unreachable, is_identity_header

COLUMNS = ("auth_scheme", "auth_header", "oauth_client_json", "encrypted_secret")

_SECRET = re.compile(r"[ -~]{1,8192}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_DEFAULT_API_KEY = ApiKeyScheme("header", "X-API-Key")


def set_credentials(
    agent: Agent, scheme: str, secret: str, header: str = "", client: OAuthClient | None = None
) -> None:
    """Put credentials on an agent, without saving it."""
    secret, header = secret.strip(), header.strip()
    if scheme == AuthScheme.BEARER:
        secret = secret.removeprefix("Bearer ")
    if scheme and not _SECRET.fullmatch(secret):
        raise Invalid("The token or key must be one line of ASCII characters.")
    if header and not _HEADER_NAME.fullmatch(header):
        raise Invalid("The header's name may only have letters, digits and hyphens.")
    if is_identity_header(header):
        raise Invalid("That header is Taskbay's own: it says who sent a message.")
    agent.oauth_client_json = asdict(_checked(client)) if scheme == AuthScheme.OAUTH2 else None
    agent.auth_scheme, agent.auth_header = scheme, header
    agent.encrypted_secret = cipher().encrypt(secret.encode()).decode() if scheme else ""
    if not scheme:  # It was for whoever had them.
        agent.extended_card_json = None
        agent.__dict__.pop("card", None)


def credentials_of(agent: Agent) -> Credentials:
    """Every call to an agent begins here. Raises `AgentError`."""
    if agent.is_archived:
        raise Refused("The agent is archived, so it is not called.")
    if not (agent.ca_certificates or agent.client_certificate):
        return _for_http(agent, None)
    key = agent.encrypted_client_key and _decrypted(agent.encrypted_client_key)
    tls = Tls(agent.ca_certificates, agent.client_certificate, key)
    # An authorization server may be a public one, whatever the agent is.
    return replace(_for_http(agent, replace(tls, beside_system=True)), tls=tls)


def _decrypted(stored: str) -> str:
    try:
        return cipher().decrypt(stored).decode()
    except InvalidToken:
        raise Unreachable(
            "The agent's credentials were stored under another SECRET_KEY. Enter them again."
        ) from None


def _for_http(agent: Agent, token_tls: Tls | None) -> Credentials:
    if not agent.auth_scheme:
        return Credentials()
    secret = _decrypted(agent.encrypted_secret)
    if agent.auth_scheme == AuthScheme.BEARER:
        return Credentials(headers={"Authorization": f"Bearer {secret}"})
    if client := agent.oauth_client:
        return Credentials(tokens=ClientCredentials(client, secret, token_tls))
    match _api_key_scheme(agent):
        case ApiKeyScheme("query", name):
            return Credentials(query={name: secret})
        case ApiKeyScheme("cookie", name):
            return Credentials(headers={"Cookie": f"{name}={secret}"})
        case scheme:
            return Credentials(headers={scheme.name: secret})


def _checked(given: OAuthClient | None) -> OAuthClient:
    values = [value.strip() for value in astuple(given or OAuthClient())]
    client = OAuthClient(*values)
    if not (client.token_url and client.client_id):
        raise Invalid("An OAuth2 client needs a token URL and a client ID.")
    if not all(_SECRET.fullmatch(value) for value in values if value):
        raise Invalid("Each of the OAuth2 client's fields must be one line of ASCII characters.")
    if not origin_of(client.token_url):
        raise Invalid("The token URL must be http or https, without a user name or password in it.")
    return client


def _api_key_scheme(agent: Agent) -> ApiKeyScheme:
    if agent.auth_header:
        return ApiKeyScheme("header", agent.auth_header)
    asked = agent.card.api_key if agent.card_json else None
    if asked and _HEADER_NAME.fullmatch(asked.name) and not is_identity_header(asked.name):
        return asked
    return _DEFAULT_API_KEY
