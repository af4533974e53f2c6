"""A surface as its messages have left it. A message applies whole, or not at all."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from a2ui import limits
from a2ui.core.basic_catalog.v0_9 import BASIC_COMPONENTS
from a2ui.core.exceptions import A2uiDataError
from a2ui.core.state.data_model import DataModel
from a2ui.limits import Json, JsonObject, Rejected, quoted, within
from a2ui.messages import VERSIONS, Message, Verb

BASIC_CATALOG = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json"
# A2UI has published it under each of these ids.
BASIC_CATALOG_IDS = (
    BASIC_CATALOG,
    "https://a2ui.org/specification/v0_9_1/catalogs/basic/catalog.json",
    "https://a2ui.org/specification/v0_9/basic_catalog.json",
)
CAPABILITIES = {"v0.9": {"supportedCatalogIds": list(BASIC_CATALOG_IDS)}}

_MODELS = {api.name: api.model_class for api in BASIC_COMPONENTS}
# An icon that we lack costs only its own place, not its whole message.
del _MODELS["Icon"]


@dataclass(frozen=True, slots=True)
class State:
    catalog: str = BASIC_CATALOG
    version: str = VERSIONS[0]
    sends_data: bool = False
    components: dict[str, JsonObject] = field(default_factory=dict)
    data: Json = field(default_factory=dict)


def apply(state: State, message: Message) -> State:
    """Raises `Rejected`."""
    body = message.body
    match message.verb:
        case Verb.CREATE:
            catalog = body.get("catalogId")
            if not isinstance(catalog, str) or len(catalog) > limits.PATH_LENGTH:
                with within("catalogId"):
                    raise Rejected("createSurface needs a catalogId.")
            catalog = BASIC_CATALOG if catalog in BASIC_CATALOG_IDS else catalog
            version = message.version or VERSIONS[0]
            sends_data = body.get("sendDataModel") is True
            return replace(state, catalog=catalog, version=version, sends_data=sends_data)
        case Verb.COMPONENTS if state.catalog == BASIC_CATALOG:
            with within("components"):
                return replace(state, components=_merged(state.components, body.get("components")))
        case Verb.DATA:
            path = body.get("path", "/")
            with within("path"):
                check_pointer(path)
            with within("value"):
                return replace(state, data=written(state.data, [(path, body.get("value"))]))
    return state


def written(data: Json, values: Iterable[tuple[str, Json]]) -> Json:
    """A copy of a data model with a value at each pointer. Raises `Rejected`."""
    model = DataModel(deepcopy(data))
    try:
        for pointer, value in values:
            model.set(pointer, value)
    except A2uiDataError as error:
        raise Rejected(limits.printable(str(error))) from None
    result = model.get("/")
    if not isinstance(result, dict | list):
        raise Rejected("The data model must be an object or a list.")
    if limits.size_of(result) > limits.DATA_BYTES:
        raise Rejected(f"The data model may take at most {limits.DATA_BYTES // 1024} KB.")
    return result


def check_pointer(pointer: Json) -> None:
    if not isinstance(pointer, str):
        raise Rejected("A path must be a string.")
    limits.check_path(pointer, pointer.split("/", limits.PATH_SEGMENTS))


def _merged(known: dict[str, JsonObject], components: Json) -> dict[str, JsonObject]:
    if not isinstance(components, list):
        raise Rejected("updateComponents needs a list of components.")
    _check_count(len(components))
    limits.check_layout(components)
    for index, component in enumerate(components):
        with within(index):
            _check(component)
    merged = known | {component["id"]: component for component in components}
    _check_count(len(merged))
    limits.check_layout(merged)
    return merged


def _check_count(count: int) -> None:
    if count > limits.COMPONENTS:
        raise Rejected(f"A surface may have at most {limits.COMPONENTS} components, not {count:,}.")


def _check(component: Json) -> None:
    named = isinstance(component, dict) and all(
        isinstance(component.get(key), str) for key in ("id", "component")
    )
    if not named:
        raise Rejected("Each component must be an object with the strings id and component.")
    for each in limits.walk(component):
        if isinstance(each, dict) and isinstance(each.get("path"), str):
            check_pointer(each["path"])
    if model := _MODELS.get(component["component"]):
        for key in "options", "tabs":
            with within(key):
                limits.check_options(component.get(key))
        try:
            model.model_validate(component, strict=True, extra="ignore", by_name=False)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            about = quoted(first["loc"][0]) if first["loc"] else "it"
            rejection = Rejected(
                f"The {component['component']} {quoted(component['id'])} is invalid at {about}:"
                f" {limits.printable(first['msg'][:200])}."
            )
            # The rest of the location names the members of a union, which are no keys.
            rejection.path = f"/{first['loc'][0]}" if first["loc"] else ""
            raise rejection from None
