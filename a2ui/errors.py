"""A rejection as the error message that A2UI has a client send."""

from a2ui import limits
from a2ui.limits import Json, JsonObject, Rejected
from a2ui.messages import VERSIONS, Verb


def error_for(value: Json, rejection: Rejected) -> JsonObject | None:
    """Nothing unless the rejected value was meant as A2UI, since trees have no such message."""
    if not isinstance(value, dict) or Verb.REPLACE in value or Verb.PATCH in value:
        return None
    named = (body.get("surfaceId") for body in value.values() if isinstance(body, dict))
    name = next((each for each in named if isinstance(each, str)), None)
    if name is None and "version" not in value:
        return None
    return {
        "version": value["version"] if value.get("version") in VERSIONS else VERSIONS[0],
        "error": {
            "code": "VALIDATION_FAILED",
            "surfaceId": (name or "")[: limits.NAME_LENGTH],
            "path": rejection.path,
            "message": str(rejection),
        },
    }


def is_error(value: Json) -> bool:
    return isinstance(value, dict) and value.keys() == {"version", "error"}
