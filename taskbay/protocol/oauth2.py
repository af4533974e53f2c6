"""Access tokens from OAuth2's client credentials grant, kept in memory until they near expiry."""

import asyncio
import base64
import re
import time
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from pydantic import BaseModel, Field, ValidationError

from taskbay.protocol import transport
from taskbay.protocol.origins import origin_of
from taskbay.protocol.tls import Tls
from taskbay.protocol.transport import AgentError, BadCertificate, Credentials, Refused, Unreachable

TIMEOUT_SECONDS = 8

_MAX_BYTES = 1024 * 1024
_RENEW_AFTER = 0.8  # Of a token's lifetime.
_ERROR_CODE = re.compile(rb'"error"\s*:\s*"([a-z_]{1,40})"')


@dataclass(frozen=True, slots=True)
class OAuthClient:
    """What an admin says of an agent's authorization server. A card has no say in it."""

    token_url: str = ""
    client_id: str = ""
    scope: str = ""
    audience: str = ""


class _Issued(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    expires_in: float | None = Field(None, ge=0, allow_inf_nan=False)


@dataclass(frozen=True, slots=True)
class ClientCredentials:
    client: OAuthClient
    secret: str = field(repr=False)
    tls: Tls | None = None

    async def token(self, *, rejected: str = "") -> str:
        """Raises `Unreachable`: without a token, nothing goes to the agent."""
        token, renew_at = _tokens.get(self, ("", 0))
        if token and token != rejected and time.monotonic() < renew_at:
            return token
        # All the tasks of an agent find its token stale at once, and share one request.
        key = (asyncio.get_running_loop(), self)
        if key not in _renewals:
            _renewals[key] = asyncio.create_task(self._renew())
            _renewals[key].add_done_callback(lambda _: _forget(_renewals.pop(key)))
        return await asyncio.shield(_renewals[key])

    async def _renew(self) -> str:
        asked_at = time.monotonic()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                issued = await self._ask()
        except (Refused, BadCertificate) as refusal:
            raise self._failure(str(refusal)) from None
        except (AgentError, TimeoutError):
            raise self._failure("It could not be reached.") from None
        except ValidationError:
            raise self._failure("Its answer contains none.") from None
        lifetime = 300 if issued.expires_in is None else issued.expires_in
        _tokens[self] = (issued.access_token, asked_at + lifetime * _RENEW_AFTER)
        return issued.access_token

    async def _ask(self) -> _Issued:
        """A server takes a client's secret in the header or in the form, and does not say which."""
        pair = f"{quote(self.client.client_id, safe='')}:{quote(self.secret, safe='')}"
        basic = {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        status, body = await self._post(basic, {})
        if status in (400, 401):
            identity = {"client_id": self.client.client_id, "client_secret": self.secret}
            if (second := await self._post({}, identity))[0] == 200:
                status, body = second
        if status != 200:
            # The rest of the answer may quote the secret, and everyone with a grant sees this.
            code = _ERROR_CODE.search(body)
            raise Refused(f"It answered HTTP {status}{f' ({code[1].decode()})' if code else ''}.")
        return _Issued.model_validate_json(body)

    async def _post(self, headers: dict[str, str], identity: dict[str, str]) -> tuple[int, bytes]:
        client = self.client
        form = {"grant_type": "client_credentials", "scope": client.scope, **identity}
        form["audience"] = client.audience
        async with transport.request(
            "POST",
            client.token_url,
            credentials=Credentials(headers=headers, tls=self.tls),
            timeout=TIMEOUT_SECONDS,
            headers={
                "Accept": "application/json",
                "Content-Type": "application/x-www-form-urlencoded",
            },
            body=urlencode({name: value for name, value in form.items() if value}).encode(),
        ) as response:
            return response.status_code, await transport.read_body(response, _MAX_BYTES)

    def _failure(self, why: str) -> Unreachable:
        return Unreachable(f"No access token came from {origin_of(self.client.token_url)}. {why}")


def _forget(renewal: asyncio.Task[str]) -> None:
    """Those who waited may all be gone, and asyncio logs a failure that nobody has looked at."""
    if not renewal.cancelled():
        renewal.exception()


_tokens: dict[ClientCredentials, tuple[str, float]] = {}
_renewals: dict[tuple[asyncio.AbstractEventLoop, ClientCredentials], asyncio.Task[str]] = {}
