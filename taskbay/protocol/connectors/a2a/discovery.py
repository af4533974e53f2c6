"""Finding an agent's card from whatever URL a person has at hand."""

import httpx

from taskbay.protocol import exactjson, transport
from taskbay.protocol.cards import read_card
from taskbay.protocol.connectors.base import NoSuchServer
from taskbay.protocol.connectors.http import check_credentials, stated_error_in
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.origins import origin_of
from taskbay.protocol.transport import Credentials, Refused

MAX_CARD_BYTES = 1024 * 1024
TIMEOUT_SECONDS = 10

_WELL_KNOWN = ("/.well-known/agent-card.json", "/.well-known/agent.json")


def candidate_urls(url: str, *, at_origin: bool) -> list[str]:
    """Where the card may be: under the URL, at it, or at its origin."""
    origin, parsed = origin_of(url), httpx.URL(url)
    if parsed.path.endswith(".json"):
        return [url]
    prefix = origin + parsed.raw_path.decode().partition("?")[0].rstrip("/")
    under = [prefix + path for path in _WELL_KNOWN]
    with_query = [f"{under[0]}?{parsed.query.decode()}"]
    exact = [url, *with_query, *under] if parsed.query else [*under, url]
    fallback = [origin + path for path in _WELL_KNOWN] if at_origin else []
    return list(dict.fromkeys([*exact, *fallback]))


async def find_card(
    url: str, credentials: Credentials, *, at_origin: bool = True
) -> tuple[str, JsonObject]:
    """The card's own URL and its JSON. Raises `AgentError`."""
    problems = []
    async with transport.deadline(TIMEOUT_SECONDS, url):
        for candidate in candidate_urls(url, at_origin=at_origin):
            try:
                if card := await _fetch(candidate, credentials):
                    return candidate, card
            except Refused as problem:
                problems.append(str(problem))
    raise NoSuchServer(problems[0] if problems else f"No agent card was found at or under {url}.")


async def _fetch(url: str, credentials: Credentials) -> JsonObject | None:
    headers = {"Accept": "application/json", "A2A-Version": "1.0"}
    async with transport.request(
        "GET", url, credentials=credentials, timeout=TIMEOUT_SECONDS, headers=headers
    ) as response:
        check_credentials(url, response)
        if response.status_code == 404:
            return None
        if response.status_code == 405:
            raise Refused(f"{url} takes no GET. If it is an AG-UI endpoint, choose that protocol.")
        body = await transport.read_body(response, MAX_CARD_BYTES)
    stated = stated_error_in(body)
    if not response.is_success:
        raise Refused(
            f"{url} answered HTTP {response.status_code}{f': {stated}' if stated else '.'}"
        )
    try:
        card: JsonObject = exactjson.loads(exactjson.decode(body), from_agent=True)
        read_card(card)
    except Malformed as problem:
        why = f"It says: {stated}" if stated else problem
        raise Refused(f"{url} is not a usable agent card. {why}") from None
    return card
