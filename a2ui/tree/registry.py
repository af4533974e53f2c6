"""The component types that a tree may use. Only code on the server can add one."""

from dataclasses import dataclass

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from a2ui.limits import JsonObject, Rejected, printable, quoted
from a2ui.tree.schemas import SCHEMAS


@dataclass(frozen=True, slots=True)
class Component:
    schema: JsonObject
    validator: Draft202012Validator
    template: str = ""  # Built-in components have nodes of their own instead.

    def check(self, node: JsonObject) -> None:
        """Raises `Rejected`."""
        if error := best_match(self.validator.iter_errors(properties_of(node))):
            where = f" at {quoted('.'.join(map(str, error.absolute_path)))}" if error.path else ""
            reason = printable(error.message[-200:])
            raise Rejected(f"The {node['type']} is invalid{where}: {reason}.")


def _component(schema: JsonObject, template: str = "") -> Component:
    # With a registry of its own, a validator fetches no `$ref`.
    return Component(schema, Draft202012Validator(schema, registry=Registry()), template)


COMPONENT_REGISTRY = {name: _component(schema) for name, schema in SCHEMAS.items()}


def register_component(name: str, schema: JsonObject, template: str) -> None:
    """Let trees use `{"type": name}`. Call it from a Django app's `ready()`.

    `schema` is a JSON Schema for the component's properties. `template` names a Django template,
    which gets those that the schema declares as `properties`, and the drawn `children`.
    """
    Draft202012Validator.check_schema(schema)
    known = COMPONENT_REGISTRY.get(name)
    if not template:
        raise ValueError(f"The component {name!r} needs a template.")
    if known and (known.schema, known.template) != (schema, template):
        raise ValueError(f"The component {name!r} is already registered.")
    COMPONENT_REGISTRY[name] = _component(schema, template)


def properties_of(node: JsonObject) -> JsonObject:
    return {key: value for key, value in node.items() if key not in ("type", "id", "children")}
