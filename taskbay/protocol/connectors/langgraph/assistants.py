"""Finding a server's assistant, and describing it as a card."""

from urllib.parse import unquote

import httpx

from taskbay.protocol.connectors.base import NoSuchServer, SeveralAgents
from taskbay.protocol.connectors.http import PROBE_SECONDS, segment
from taskbay.protocol.connectors.langgraph.api import Api
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.origins import origin_of
from taskbay.protocol.serializer import present
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import Credentials, Refused, Unanswered, deadline


def split(url: str) -> tuple[str, str]:
    """A server's base URL, and the assistant that the URL names, if any."""
    parsed = httpx.URL(url)
    path = parsed.raw_path.decode().partition("?")[0].rstrip("/")
    prefix, _, named = path.partition("/assistants/")
    return origin_of(url) + prefix, unquote(named) or parsed.params.get("assistant_id", "")


async def find_card(url: str, credentials: Credentials, choice: str) -> tuple[str, JsonObject]:
    base, named = split(url)
    api = Api(base, credentials, PROBE_SECONDS)
    try:
        async with deadline(PROBE_SECONDS, base):
            await _check_server(api)
            assistant = await _choose(api, choice or named)
            card = present(
                name=_name(assistant),
                description=assistant.text("description"),
                version=assistant.value.get("version"),
                capabilities={"streaming": True},
            )
            return f"{base}/assistants/{segment(assistant.text('assistant_id'))}", card
    except Malformed as problem:
        raise Refused(f"{base} does not list its assistants properly. {problem}") from None


async def _check_server(api: Api) -> None:
    """Nothing is posted to a server until it has said what it is: a POST might start work."""
    refusal = f"{api.base} is not the base URL of a LangGraph Agent Server."
    try:
        info = await api.get("/info")
    except (Refused, Unanswered) as error:
        raise NoSuchServer(f"{refusal} Asked for /info: {error}") from None
    if not (isinstance(info, dict) and any(k == "flags" or "langgraph" in k for k in info)):
        raise NoSuchServer(refusal)


async def _choose(api: Api, wanted: str) -> Fields:
    found = [Fields(each, "assistant") for each in await api.search("/assistants/search", {})]
    by_id = {each.id("assistant_id", required=True): each for each in found}
    of_graph = [each for each in found if wanted in ("", each.text("graph_id"))]
    # A graph's name stands for the assistant that the server made for it.
    stock = [e for e in of_graph if wanted and e.mapping("metadata").get("created_by") == "system"]
    if chosen := by_id.get(wanted):
        return chosen
    if len(candidates := stock or of_graph) == 1:
        return candidates[0]
    if not found:
        raise Refused(f"{api.base} has no assistants.")
    names = sorted((one_line(_name(each), 100), key) for key, each in by_id.items())
    choices = {key: name for name, key in names}
    listed = one_line(", ".join(f"{name} ({key})" for key, name in choices.items()), 800)
    has = "several assistants" if candidates else f"no assistant {one_line(wanted, 100)}"
    raise SeveralAgents(f"The server has {has}. Choose one of: {listed}.", choices)


def _name(assistant: Fields) -> str:
    return assistant.text("name") or assistant.require("graph_id", str)
