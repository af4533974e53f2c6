"""Calls to Slack's Web API. None may be made in a transaction."""

from http.client import HTTPException
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

from cryptography.fernet import InvalidToken
from django.conf import settings

from taskbay.agents.encryption import cipher
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.text import one_line
from taskbay.turns import release_connection

if TYPE_CHECKING:
    from slack_sdk import WebClient

TIMEOUT_SECONDS = 10

_LONGEST_WAIT_SECONDS = 3600
_UNREACHABLE = "unreachable"
_PASSING = {"fatal_error", "internal_error", "request_timeout", "service_unavailable"}
_NEW_TOKENS = "The token is not valid. Enter the app's tokens again."
_ADVICE = {
    "not_in_channel": "The app is not in that channel. Type /invite @Taskbay there.",
    "channel_not_found": "There is no such channel, or it is private and the app is not in it.",
    "is_archived": "The channel is archived.",
    "restricted_action": "The workspace does not let the app post in that channel.",
    "missing_scope": "The token lacks a scope that the app needs.",
    "not_allowed_token_type": "That is another kind of token.",
    "invalid_auth": _NEW_TOKENS,
    "token_revoked": _NEW_TOKENS,
    "token_expired": _NEW_TOKENS,
    "account_inactive": "The app has been removed from the workspace.",
    "ratelimited": "Slack asks Taskbay to slow down.",
    "undecryptable": "The tokens were stored under another SECRET_KEY. Enter them again.",
    _UNREACHABLE: "Slack could not be reached.",
}


class Failure(Exception):
    """`wait` is how many seconds Slack asked for, if it did."""

    def __init__(self, code: str, wait: int = 0) -> None:
        super().__init__(f"{_ADVICE.get(code, 'Slack refused the call.')} ({code})")
        self.code, self.wait = code, wait

    @property
    def is_outage(self) -> bool:
        return self.code == _UNREACHABLE or self.code in _PASSING


def decrypted(token: str) -> str:
    try:
        return cipher().decrypt(token).decode()
    except InvalidToken:
        raise Failure("undecryptable") from None


def web_client(token: str = "") -> "WebClient":
    from slack_sdk import WebClient  # Most installations never need it.

    # By default the SDK repeats a call whose connection broke, which could post a message twice.
    url = settings.TASKBAY_SLACK_API_URL
    client = WebClient(token, url, TIMEOUT_SECONDS, retry_handlers=[])
    if proxy_bypass(urlsplit(url).netloc):  # The SDK reads HTTPS_PROXY, but not NO_PROXY.
        client.proxy = None
    return client


def call(token: str, method: str, **arguments: Json) -> JsonObject:
    """Raises `Failure`."""
    from slack_sdk.errors import SlackApiError, SlackClientError

    release_connection()
    try:
        answer = web_client(token).api_call(method, json=arguments).data
    except SlackApiError as error:
        raise _failure(error.response) from None
    except (SlackClientError, OSError, HTTPException, ValueError):
        raise Failure(_UNREACHABLE) from None
    if not isinstance(answer, dict):
        raise Failure(_UNREACHABLE)
    return answer


def _failure(response: object) -> Failure:
    from slack_sdk.web import SlackResponse

    if not isinstance(response, SlackResponse) or response.status_code >= 500:
        return Failure(_UNREACHABLE)
    if response.status_code == 429:
        wait = next((v for k, v in response.headers.items() if k.lower() == "retry-after"), "")
        seconds = int(wait) if str(wait).isdecimal() else 30
        return Failure("ratelimited", min(max(seconds, 1), _LONGEST_WAIT_SECONDS))
    code = response.data.get("error") if isinstance(response.data, dict) else None
    # A proxy's page of HTML comes back as an error of the SDK's own wording.
    return Failure(one_line(code, 60) if code and code.isidentifier() else _UNREACHABLE)
