"""What a card's signature may have been made over.

Signers differ in what they leave out of the card that is served. Nothing vouches for what is left
out, so whoever verifies a form must go on with that form, and not with the card.
"""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from taskbay.protocol.exactjson import Json, JsonObject

_LARGEST_EXACT = 2**53 - 1


class _Kept(Enum):
    ALWAYS = auto()  # It is required or `optional`, so A2A 1.0 signs even a default value.
    UNLESS_DEFAULT = auto()


def _message(always: str = "", unless_default: str = "", **children: Any) -> JsonObject:
    """A child is a message, a list of one for a repeated field, or `{"*": one}` for a map."""
    kept = dict.fromkeys(always.split(), _Kept.ALWAYS)
    return kept | dict.fromkeys(unless_default.split(), _Kept.UNLESS_DEFAULT) | children


_REQUIREMENTS = [_message(schemes={"*": _message("", "list")})]
_SCHEME = _message(
    apiKeySecurityScheme=_message("location name", "description"),
    httpAuthSecurityScheme=_message("scheme", "description bearerFormat"),
    oauth2SecurityScheme=_message(
        "",
        "description oauth2MetadataUrl",
        flows={
            "*": _message(
                "authorizationUrl deviceAuthorizationUrl tokenUrl scopes", "refreshUrl pkceRequired"
            )
        },
    ),
    openIdConnectSecurityScheme=_message("openIdConnectUrl", "description"),
    mtlsSecurityScheme=_message("", "description"),
)
_CARD = _message(
    "name description version documentationUrl iconUrl defaultInputModes defaultOutputModes",
    supportedInterfaces=[_message("url protocolBinding protocolVersion", "tenant")],
    provider=_message("url organization"),
    capabilities=_message(
        "streaming pushNotifications extendedAgentCard",
        extensions=[_message("params", "uri description required")],
    ),
    securitySchemes={"*": _SCHEME},
    securityRequirements=_REQUIREMENTS,
    skills=[
        _message(
            "id name description tags",
            "examples inputModes outputModes",
            securityRequirements=_REQUIREMENTS,
        )
    ],
)
_SCHEME_NAMES = {
    "apiKey": "apiKeySecurityScheme",
    "http": "httpAuthSecurityScheme",
    "oauth2": "oauth2SecurityScheme",
    "openIdConnect": "openIdConnectSecurityScheme",
    "mutualTLS": "mtlsSecurityScheme",
}


def canonical_forms(card: JsonObject) -> Iterator[JsonObject]:
    """The fullest first."""
    served = _as_doubles({name: value for name, value in card.items() if name != "signatures"})
    yield served
    yield (specified := _known(served, _CARD))  # Section 8.4.1 of A2A 1.0.
    yield _without_empty(specified) or {}  # The official SDK.
    if "supportedInterfaces" not in served:
        with suppress(AttributeError, KeyError, TypeError):  # No SDK has written such a card.
            yield _without_empty(_without_0_3_defaults(served)) or {}
            yield _without_empty(_known(_as_1_0(served), _CARD)) or {}


def _as_doubles(value: Json) -> Json:
    """RFC 8785 has no other numbers, so further digits are not signed."""
    match value:
        case dict():
            return {name: _as_doubles(each) for name, each in value.items()}
        case list():
            return list(map(_as_doubles, value))
        case int() | Decimal() if isinstance(value, Decimal) or abs(value) > _LARGEST_EXACT:
            return float(Decimal(value))
    return value


def _known(value: Json, shape: Any) -> Json:
    """Only the fields of A2A 1.0, without the defaults that it does not sign."""
    if isinstance(shape, list) and isinstance(value, list):
        return [_known(each, shape[0]) for each in value]
    if not (isinstance(shape, dict) and isinstance(value, dict)):
        return value
    shapes = {name: shape.get(name, shape.get("*")) for name in value}
    return {
        name: _known(each, shapes[name])
        for name, each in value.items()
        if shapes[name] is not None and (each or _is_signed_when_empty(name, each, shapes[name]))
    }


def _is_signed_when_empty(name: str, value: Json, shape: Any) -> bool:
    is_message = isinstance(shape, dict) and "*" not in shape
    return value is not None and (shape is _Kept.ALWAYS or is_message or name == "skills")


def _without_empty(value: Json) -> Json:
    """None if nothing is left of it."""
    if isinstance(value, dict):
        pairs = ((name, _without_empty(each)) for name, each in value.items())
        return {name: each for name, each in pairs if each is not None} or None
    if isinstance(value, list):
        return [each for each in map(_without_empty, value) if each is not None] or None
    return None if value == "" else value


def _without_0_3_defaults(card: JsonObject) -> JsonObject:
    """As the SDK signed before 1.0."""
    defaults = ("preferredTransport", "JSONRPC"), ("protocolVersion", "0.3.0")
    schemes = card.get("securitySchemes", {})
    return {name: value for name, value in card.items() if (name, value) not in defaults} | {
        "securitySchemes": {name: scheme | {"type": None} for name, scheme in schemes.items()}
    }


def _as_1_0(card: JsonObject) -> JsonObject:
    """The SDK signs a card in the form of 1.0, even if it then answers in that of 0.3."""
    main = {"url": card["url"], "transport": card["preferredTransport"]}
    version = {"protocolVersion": card["protocolVersion"]}
    extended = {"extendedAgentCard": card.get("supportsAuthenticatedExtendedCard")}
    return _with_requirements(card) | {
        "supportedInterfaces": [
            {"url": each["url"], "protocolBinding": each["transport"], **version}
            for each in (main, *card.get("additionalInterfaces", ()))
        ],
        "capabilities": card["capabilities"] | extended,
        "securitySchemes": {
            name: {_SCHEME_NAMES[scheme["type"]]: scheme | {"location": scheme.get("in")}}
            for name, scheme in card.get("securitySchemes", {}).items()
        },
        "skills": list(map(_with_requirements, card["skills"])),
    }


def _with_requirements(owner: JsonObject) -> JsonObject:
    requirements = [
        {"schemes": {name: {"list": scopes} for name, scopes in each.items()}}
        for each in owner.get("security", ())
    ]
    return owner | {"securityRequirements": requirements}
