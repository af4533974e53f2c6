"""Telling the two dialects apart, and finding what a message is about."""

from dataclasses import dataclass
from enum import StrEnum

from a2ui import limits
from a2ui.limits import Json, JsonObject, Rejected, quoted, within

VERSIONS = ("v0.9", "v0.9.1")


class Dialect(StrEnum):
    SURFACE = "surface"
    TREE = "tree"


class Verb(StrEnum):
    CREATE = "createSurface"
    COMPONENTS = "updateComponents"
    DATA = "updateDataModel"
    DELETE = "deleteSurface"
    REPLACE = "type"
    PATCH = "update"


@dataclass(frozen=True, slots=True)
class Message:
    verb: Verb
    name: str  # The agent's id for the surface or tree.
    body: JsonObject
    version: Json = None

    @property
    def dialect(self) -> Dialect:
        return Dialect.TREE if self.verb in (Verb.REPLACE, Verb.PATCH) else Dialect.SURFACE

    @property
    def opens(self) -> bool:
        return self.verb in (Verb.CREATE, Verb.REPLACE)

    def check_version(self) -> None:
        if self.dialect is Dialect.SURFACE and self.version not in (None, *VERSIONS):
            with within("version"):
                raise Rejected(f"The version {quoted(self.version)} is not supported. Send v0.9.")


def unpack(data: Json) -> list[Json]:
    """A part's data is a list of messages, or a single one."""
    return data if isinstance(data, list) else [data]


def read(value: Json) -> Message:
    """Raises `Rejected`."""
    verbs = [verb for verb in Verb if verb in value] if isinstance(value, dict) else []
    if len(verbs) != 1:
        raise Rejected(f"A message must be an object with exactly one of: {', '.join(Verb)}.")
    (verb,) = verbs
    body = value if verb is Verb.REPLACE else value[verb]
    if not isinstance(body, dict):
        raise Rejected(f"{verb} must be an object.")
    is_tree = verb in (Verb.REPLACE, Verb.PATCH)
    key = "id" if is_tree else "surfaceId"
    name = "" if is_tree and body.get(key) is None else body.get(key)
    if not isinstance(name, str) or len(name) > limits.NAME_LENGTH:
        with within(key):
            raise Rejected(f"{key} must be a string of at most {limits.NAME_LENGTH} characters.")
    return Message(verb, name, body, value.get("version"))
