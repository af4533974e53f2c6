"""What connectors share of HTTP: paths, and what a server's error says of the request's fate."""

import re
from urllib.parse import quote

import httpx

from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import (
    AgentError,
    Crashed,
    Refused,
    TurnedAway,
    Unanswered,
    UnknownTask,
    Unreachable,
    asked_wait,
)

# Of a list of tasks, threads or assistants.
MOST_PAGES = 10
PROBE_SECONDS = 10

_TASK_NOT_FOUND = -32001
# JSON-RPC's InternalError, A2A's InvalidAgentResponse, and google.rpc.Status's, which are HTTP's.
_CRASHES = (-32603, -32006, 500, 502, 503, 504)
# JSON-RPC's and A2A's other codes. Each says that the request was looked at, and no more.
_REFUSALS = (-32700, *range(-32602, -32599), *range(-32009, -32006), *range(-32005, -32001))
_WRONG_DOOR = (401, 403, 404, 405, 407)
_ERROR_LENGTH = 2000


def segment(value: str) -> str:
    """One path segment, even if the agent's id has slashes or is ".."."""
    quoted = quote(value, safe="", errors="surrogatepass")
    return quoted if quoted.strip(".") else quoted.replace(".", "%2E")


def check_credentials(url: str, response: httpx.Response) -> None:
    if response.status_code in (401, 403):
        raise TurnedAway(f"{url} wants valid credentials (HTTP {response.status_code}).")


def stated_error(value: Json) -> AgentError | None:
    """The error in a body shaped as JSON-RPC's, as google.rpc.Status, or as A2A 0.3's."""
    error = _error_in(value)
    if not isinstance(error.get("message"), str):
        return None
    message = one_line(error["message"], _ERROR_LENGTH)
    if error.get("code") == _TASK_NOT_FOUND or "TASK_NOT_FOUND" in _reasons(error):
        return UnknownTask(message)
    return Crashed(message) if error.get("code") in _CRASHES else Refused(message)


def stated_error_in(body: bytes, *, detail: bool = True) -> AgentError | None:
    """`detail` counts the error that a web framework may have written, in the agent's place."""
    value = _json_in(body)
    if detail and isinstance(value, dict) and isinstance(value.get("detail"), str):
        return Refused(one_line(value["detail"], _ERROR_LENGTH))
    return stated_error(value)


def error_of(
    response: httpx.Response, body: bytes, *, missing: re.Pattern[str] | None = None
) -> AgentError:
    """Any gateway may answer 404 while its agent restarts, so that alone says nothing of a task.

    For a protocol that has no code for a task that is gone, `missing` matches its words for that.
    """
    status, code = response.status_code, _error_in(_json_in(body)).get("code")
    stated, said = stated_error_in(body, detail=False), str(stated_error_in(body) or "")
    is_coded = isinstance(stated, UnknownTask) or code in _REFUSALS
    if stated and is_coded and status not in (401, 403, 429):
        return stated
    if status == 404 and missing and missing.match(said):
        return UnknownTask(said)
    wait = asked_wait(response)
    message = f"The agent answered HTTP {status}: {said or _excerpt(response, body)}"
    # A proxy also answers 503 when its agent dies at work, but then names no time to come back.
    if status == 429 or (status == 503 and wait is not None):
        error: AgentError = Unreachable(message)
    elif status in _WRONG_DOOR:
        error = TurnedAway(message)
    elif isinstance(stated, Crashed) or (response.is_server_error and status != 501):
        error = Unanswered(message)
    else:
        error = stated or Refused(message)
    error.retry_after = wait or 0
    return error


def _json_in(body: bytes) -> Json:
    try:
        return exactjson.loads(exactjson.decode(body), from_agent=True)
    except Malformed:
        return None


def _error_in(value: Json) -> JsonObject:
    error = (value.get("error") or value) if isinstance(value, dict) else None
    if isinstance(error, str):
        return {"message": error}
    return error if isinstance(error, dict) else {}


def _reasons(error: JsonObject) -> list[Json]:
    """Those of its `google.rpc.ErrorInfo` details, which JSON-RPC carries as `data`."""
    details = error.get("details") or error.get("data")
    listed = details if isinstance(details, list) else [details]
    return [each.get("reason") for each in listed if isinstance(each, dict)]


def _excerpt(response: httpx.Response, body: bytes) -> str:
    """A page's markup tells a person nothing that the status's name does not."""
    text = one_line(body[:1000].decode("utf-8-sig", "replace"), 200)
    if text and not text.startswith("<") and "html" not in response.headers.get("Content-Type", ""):
        return text
    return f"{httpx.codes.get_reason_phrase(response.status_code) or 'an unknown status'}."
