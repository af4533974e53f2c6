"""The rejected A2UI messages that an agent has yet to be told of, unless it mends them first.

A fault is the error as a stored `part`, and what was rejected: its `surface`, its `verb`, and the
components or the data path that it named and that are still `unsent`.
"""

from a2ui import limits, messages
from a2ui.limits import Rejected
from a2ui.messages import Dialect, Message, Verb
from taskbay.protocol.exactjson import Json, JsonObject

ERRORS_REPORTED = 10


def with_fault(
    faults: list[JsonObject], part: JsonObject, name: str, sent: Json
) -> list[JsonObject]:
    try:
        message = messages.read(sent)
    except Rejected:
        message = Message(Verb.CREATE, name, {})  # Only a fresh start can make up for it.
    fault = {"part": part, "surface": name, "verb": message.verb, "unsent": _targets(message)}
    return [*(each for each in faults if each["part"] != part), fault][:ERRORS_REPORTED]


def left_after(faults: list[JsonObject], applied: Message, state: JsonObject) -> list[JsonObject]:
    """Those that a message does not mend. `state` is its surface's, with the message applied."""
    left = []
    for fault in faults:
        is_same_surface = applied.dialect is Dialect.SURFACE and fault["surface"] == applied.name
        if not is_same_surface or applied.verb not in (fault["verb"], Verb.DELETE):
            left.append(fault)
        elif unsent := _still_missing(fault["unsent"], applied, state):
            left.append(fault | {"unsent": unsent})
    return left


def _still_missing(unsent: list[str], applied: Message, state: JsonObject) -> list[str]:
    sent = _targets(applied)
    match applied.verb:
        case Verb.COMPONENTS:
            # A corrected layout may do without some of the components that were rejected.
            strings = (each for each in limits.walk(state["components"]) if isinstance(each, str))
            used = {"root", *(each[: limits.NAME_LENGTH] for each in strings)}
            return sorted(used.intersection(unsent).difference(sent))
        case Verb.DATA:
            return [path for path in unsent if not path.startswith(tuple(sent))]
    return []


def _targets(message: Message) -> list[str]:
    listed, path = message.body.get("components"), message.body.get("path", "/")
    if message.verb is Verb.DATA and isinstance(path, str):
        return [f"/{path[: limits.PATH_LENGTH].strip('/')}/".replace("//", "/")]
    if message.verb is Verb.COMPONENTS and isinstance(listed, list):
        ids = (each.get("id") for each in listed[: limits.COMPONENTS] if isinstance(each, dict))
        return [each[: limits.NAME_LENGTH] for each in ids if isinstance(each, str)]
    return []
