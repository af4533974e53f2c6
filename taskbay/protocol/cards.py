"""Agent cards, in 1.0 and 0.3 form, and the input that they accept."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from taskbay.protocol.dialects import Dialect
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.extensions import SUPPORTED
from taskbay.protocol.fields import Fields
from taskbay.protocol.origins import at_origin, origin_of
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.text import printable

# Early cards name kinds of part instead of media types.
_KINDS = {"text": "text/*", "data": "application/json", "json": "application/json", "file": "*/*"}


@dataclass(frozen=True, slots=True)
class Interface:
    url: str
    dialect: Dialect
    tenant: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Skill:
    id: str
    name: str
    description: str = ""
    tags: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    input_modes: tuple[str, ...] = ()
    output_modes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Extension:
    uri: str
    required: bool = False
    params: JsonObject = field(default_factory=dict)

    @property
    def supported(self) -> bool:
        return self.uri in SUPPORTED


@dataclass(frozen=True, slots=True)
class ApiKeyScheme:
    """Where a card wants its API key: in a `header`, the `query` or a `cookie`."""

    location: str
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    name: str
    description: str = ""
    version: str = ""
    interfaces: tuple[Interface, ...] = ()
    streaming: bool = False
    push: bool = False
    input_modes: tuple[str, ...] = ()
    output_modes: tuple[str, ...] = ()
    skills: tuple[Skill, ...] = ()
    extensions: tuple[Extension, ...] = ()
    wants_credentials: bool = False
    api_key: ApiKeyScheme | None = None
    offers_extended: bool = False

    def extended_by(self, more: "Card") -> "Card":
        """What the agent can do. Where and how it is called stays as the public card says."""
        return replace(
            self,
            description=more.description or self.description,
            input_modes=more.input_modes or self.input_modes,
            output_modes=more.output_modes or self.output_modes,
            skills=tuple({each.id: each for each in (*self.skills, *more.skills)}.values()),
            extensions=tuple({e.uri: e for e in (*self.extensions, *more.extensions)}.values()),
        )

    def extension(self, uri: str) -> Extension | None:
        return next((each for each in self.extensions if each.uri == uri), None)

    def skill(self, skill_id: str) -> Skill | None:
        return next((each for each in self.skills if each.id == skill_id), None)

    def output_modes_of(self, skill_id: str) -> tuple[str, ...]:
        """What one skill may answer with, or else what any may."""
        if skill := self.skill(skill_id) if skill_id else None:
            return skill.output_modes or self.output_modes
        return (*self.output_modes, *(mode for each in self.skills for mode in each.output_modes))

    def interface(self, origin: str, dialect: str = "") -> Interface:
        """The interface to use: of that dialect, at that origin, the newest, the first listed."""
        return min(
            self.interfaces,
            key=lambda each: (
                each.dialect != dialect,
                origin_of(each.url) != origin,
                each.dialect.is_legacy,
            ),
        )

    def interface_at(self, origin: str, dialect: str = "") -> Interface:
        """That interface as it is called: at `origin`, whichever one the card names."""
        offered = self.interface(origin, dialect)
        return Interface(at_origin(offered.url, origin), offered.dialect, offered.tenant)


def read_card(value: Json, *, over_a2a: bool = True) -> Card:
    """Raises `Malformed` if this is no card, or offers no interface that we speak.

    A connector to another protocol writes a card for its agent, which has no interfaces.
    """
    fields = Fields(value)
    name = printable(fields.require("name", str))
    capabilities = fields.child("capabilities")
    return Card(
        name=name,
        description=printable(fields.text("description")),
        version=printable(str(fields.value.get("version") or "")),
        interfaces=_interfaces(fields) if over_a2a else (),
        streaming=bool(capabilities.get("streaming", bool)),
        push=bool(capabilities.get("pushNotifications", bool)),
        input_modes=fields.strings("defaultInputModes"),
        output_modes=fields.strings("defaultOutputModes"),
        skills=tuple(_skill(skill) for skill in fields.children("skills")),
        extensions=tuple(
            Extension(each.text("uri"), bool(each.get("required", bool)), each.mapping("params"))
            for each in capabilities.children("extensions")
        ),
        wants_credentials=any(map(fields.value.get, ("securityRequirements", "security"))),
        api_key=_api_key(fields.child("securitySchemes")),
        offers_extended=capabilities.value.get("extendedAgentCard") is True
        or fields.value.get("supportsAuthenticatedExtendedCard") is True,
    )


def _interfaces(fields: Fields) -> tuple[Interface, ...]:
    legacy = fields.text("protocolVersion") or "0.3"
    offers = [
        (each, each.text("protocolBinding"), each.text("protocolVersion") or "1.0")
        for each in fields.children("supportedInterfaces")
    ]
    if "url" in fields:
        offers.append((fields, fields.text("preferredTransport") or "JSONRPC", legacy))
    offers += [(e, e.text("transport"), legacy) for e in fields.children("additionalInterfaces")]
    interfaces = tuple(
        Interface(printable(offer.require("url", str)), dialect, printable(offer.text("tenant")))
        for offer, binding, version in offers
        if (dialect := Dialect.named(binding, version))
    )
    if not interfaces:
        offered = ", ".join(f"{binding} {version}" for _, binding, version in offers)
        raise Malformed(
            f"The card offers {offered or 'no interface'}."
            " Taskbay speaks A2A 1.0 and 0.3, over JSON-RPC or HTTP+JSON."
        )
    return interfaces


def _skill(fields: Fields) -> Skill:
    return Skill(
        id=printable(fields.id("id") or fields.id("name")),
        name=printable(fields.text("name") or fields.text("id")),
        description=printable(fields.text("description")),
        tags=fields.strings("tags"),
        examples=fields.strings("examples"),
        input_modes=fields.strings("inputModes"),
        output_modes=fields.strings("outputModes"),
    )


def _api_key(schemes: Fields) -> ApiKeyScheme | None:
    for scheme in map(schemes.child, schemes.value):
        if "apiKeySecurityScheme" in scheme:
            scheme = scheme.child("apiKeySecurityScheme")
        if (location := scheme.text("location") or scheme.text("in")) and "name" in scheme:
            return ApiKeyScheme(location.lower(), printable(scheme.text("name")))
    return None


def media_type_of(part: Part) -> str:
    match part:
        case TextPart():
            return part.declared_type or "text/plain"
        case DataPart():
            return part.declared_type or "application/json"
    return part.declared_type or "application/octet-stream"


def accepts(modes: Sequence[str], media_type: str) -> bool:
    """A card without modes takes anything.

    Plain text also goes to an agent that lists only JSON or only another text type: frameworks
    put such defaults on the cards of agents that are meant to be talked to.
    """
    patterns = {_pattern(mode) for mode in modes}
    if media_type == "text/plain" and any(
        pattern == "application/json" or pattern.startswith("text/") for pattern in patterns
    ):
        return True
    family = media_type.partition("/")[0]
    return not patterns or not patterns.isdisjoint({media_type, f"{family}/*", "*/*"})


def _pattern(mode: str) -> str:
    name = mode.partition(";")[0].strip().lower()
    return name if "/" in name else _KINDS.get(name, f"{name}/*")
