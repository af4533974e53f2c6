"""Expanding a surface from its root into nodes, within a budget."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from a2ui import limits, nodes
from a2ui.fields import number_of
from a2ui.icons import icon_named, in_words
from a2ui.limits import Json, JsonObject, Rejected, as_text, printable, quoted, short_digest
from a2ui.nodes import MASK, Drawing, Node, Placeholder
from a2ui.surface import rows
from a2ui.surface.controls import CONTROLS, Control
from a2ui.surface.state import BASIC_CATALOG, State, written
from a2ui.surface.values import Exhausted, NotRun, Resolver, pointer_of

TOO_LARGE = "This interface is too large to draw in full, so the rest is left out."
_VARIANTS: dict[str | None, nodes.Variant] = {"primary": "primary", "borderless": "quiet"}
_MEDIA = {
    "Image": ("Image", "image"),
    "Video": ("Video", "video"),
    "AudioPlayer": ("Audio", "volume-2"),
}
_SIDEWAYS = ("List", "horizontal")
_HEAVIEST = 12


@dataclass(frozen=True, slots=True)
class _Spot:
    """Where a component is drawn: the list item that it shows, and the components around it."""

    scope: str = "/"
    row: str = ""  # Names that item wherever it moves in its list.
    ancestors: tuple[tuple[str, str], ...] = ()


def draw(state: State, *, functions: bool) -> Drawing:
    if state.catalog != BASIC_CATALOG:
        catalog = printable(state.catalog)
        return Drawing(None, (f"Catalog not rendered: {catalog} is not the Basic Catalog.",))
    drawing = _Layout(state.components, state.data, functions).drawing()
    hidden = masked(state.data, drawing)
    if hidden is state.data:
        return drawing
    return _Layout(state.components, hidden, functions).drawing()


def masked(data: Json, drawing: Drawing) -> Json:
    """A data model without what obscured fields hold. The same object if they hold nothing."""
    obscured = (n for n in drawing.nodes() if isinstance(n, nodes.Input) and n.type == "password")
    model = Resolver(data, functions=False)
    secrets = [(n.target, MASK) for n in obscured if n.target and model.get(n.target)]
    try:
        return written(data, secrets) if secrets else data
    except Rejected:
        return {}


class _Layout:
    def __init__(self, components: dict[str, JsonObject], data: Json, functions: bool) -> None:
        self._components = components
        self._values = Resolver(data, functions=functions)
        self._drawn = Counter[tuple[str, str]]()
        self._row_keys: dict[tuple[str, str], list[str]] = {}
        self._left = limits.DRAWN_NODES
        self._notices: dict[str, None] = {}

    def drawing(self) -> Drawing:
        root = self._children([("root", _Spot())]) if "root" in self._components else ()
        return Drawing(next(iter(root), None), tuple(self._notices))

    def _children(self, wanted: Iterable[tuple[str, _Spot]]) -> tuple[Node, ...]:
        children = []
        try:
            for name, spot in wanted:
                children.append(self._node(name, spot))
        except Exhausted:
            self._notices[TOO_LARGE] = None
        return tuple(children)

    def _node(self, name: str, spot: _Spot) -> Node:
        self._charge(1)
        this = name, spot.scope
        self._drawn[name, spot.row] += 1
        node_id = short_digest(name, spot.row, self._drawn[name, spot.row])
        if not (spec := self._components.get(name)):
            return Placeholder(id=node_id, label=f"Component {quoted(name)} not sent")
        if this in spot.ancestors:
            self._notices[f"The component {quoted(name)} contains itself."] = None
            return Placeholder(id=node_id, label=f"Component {quoted(name)} not repeated")
        if len(spot.ancestors) >= limits.DEPTH:
            self._notices[f"Components may nest at most {limits.DEPTH} levels deep."] = None
            return Placeholder(id=node_id, label="Nested too deeply")
        try:
            node = self._build(node_id, spec, replace(spot, ancestors=(*spot.ancestors, this)))
        except NotRun as reason:
            node = Placeholder(id=node_id, label=str(reason), icon="square-function")
        weight = number_of(spec.get("weight")) or 0
        return replace(node, weight=min(max(round(weight * 2), 1), _HEAVIEST) if weight > 0 else 0)

    def _build(self, node_id: str, spec: JsonObject, spot: _Spot) -> Node:
        kind, scope = spec["component"], spot.scope

        def inner(*names: str) -> tuple[Node, ...]:
            return self._children((name, spot) for name in names)

        match kind:
            case "Text":
                pointer = pointer_of(spec["text"], scope)
                return nodes.Text(
                    id=node_id,
                    text=self._text(spec["text"], scope),
                    style=spec.get("variant") or "body",
                    binding=pointer and short_digest(pointer),
                )
            case "Row" | "Column" | "List":
                return nodes.Stack(
                    id=node_id,
                    children=self._children(self._listed(spec["children"], spot)),
                    horizontal=kind == "Row" or (kind, spec.get("direction")) == _SIDEWAYS,
                    justify=(kind != "List" and spec.get("justify")) or "start",
                    align=spec.get("align") or "stretch",
                    gap="small",
                    is_list=kind == "List",
                )
            case "Card":
                return nodes.Card(id=node_id, children=inner(spec["child"]))
            case "Tabs":
                titles = tuple(self._label(tab["title"], scope) for tab in spec["tabs"])
                children = inner(*(tab["child"] for tab in spec["tabs"]))
                return nodes.Tabs(id=node_id, titles=titles, children=children)
            case "Modal":
                return self._modal(node_id, inner(spec["trigger"]), inner(spec["content"]))
            case "Divider":
                return nodes.Divider(id=node_id, vertical=spec.get("axis") == "vertical")
            case "Icon":
                name = self._values.resolve(spec.get("name"), scope)
                if icon := icon_named(name):
                    label = self._accessible(spec, scope) or in_words(name)
                    return nodes.Icon(id=node_id, icon=icon, label=label)
                return Placeholder(id=node_id, label="Icon not drawn", shape="icon")
            case "Button":
                return self._button(node_id, spec, scope, inner(spec["child"]))
            case _ if kind in CONTROLS:
                return self._control(node_id, spec, scope)
            case _ if kind in _MEDIA:
                noun, icon = _MEDIA[kind]
                about = self._label(spec.get("description"), scope)
                shape = (spec.get("variant") or "mediumFeature") if kind == "Image" else "line"
                label = f"{noun} not loaded" + (f": {about}" if about else "")
                return Placeholder(id=node_id, label=label, icon=icon, shape=shape)
        return Placeholder(id=node_id, label=f"Component type {quoted(kind)} not supported")

    def _listed(self, children: Json, spot: _Spot) -> Iterator[tuple[str, _Spot]]:
        if isinstance(children, list):
            yield from ((name, spot) for name in children)
            return
        template, path = children["componentId"], children["path"]
        pointer = pointer_of({"path": path}, spot.scope)
        for index, key in enumerate(self._keys(pointer, template)):
            scope = f"{pointer.rstrip('/')}/{index}"
            yield template, replace(spot, scope=scope, row=short_digest(spot.row, path, key))

    def _keys(self, pointer: str, template: str) -> list[str]:
        if not isinstance(items := self._values.get(pointer), list):
            return []
        if (pointer, template) not in self._row_keys:
            self._values.spend(limits.size_of(items))
            self._row_keys[pointer, template] = rows.keys_of(items, template, self._components)
        return self._row_keys[pointer, template]

    def _modal(self, node_id: str, trigger: tuple[Node, ...], content: tuple[Node, ...]) -> Node:
        """A button that opens a modal does only that, so looking inside never answers the agent."""
        label, icon, _ = _face(trigger)
        buttons = [node for node in trigger if isinstance(node, nodes.Button)]
        variant = buttons[0].variant if buttons else "default"
        return nodes.Modal(
            id=node_id, label=label or "Open", icon=icon, variant=variant, children=content
        )

    def _button(self, node_id: str, spec: JsonObject, scope: str, child: tuple[Node, ...]) -> Node:
        label, icon, icon_only = _face(child)
        label = ((icon_only or not label) and self._accessible(spec, scope)) or label
        event = spec["action"].get("event")
        if not _is_event(event):
            raise NotRun(f"Button {quoted(label)} calls a function, which is not run")
        context = event.get("context") or {}
        meant = {}
        for key, value in context.items():
            with suppress(NotRun):
                meant[key] = self._values.resolve(value, scope)
        action = nodes.Send(
            name=event["name"],
            params=context,
            seal=limits.digest_of([label, event, meant]),
            source=spec["id"],
            scope=scope,
            checks=self._checks(spec),
        )
        self._values.spend(limits.size_of(event))
        return nodes.Button(
            id=node_id,
            label=label or printable(event["name"]) or "Send",
            icon=icon,
            icon_only=icon_only,
            variant=_VARIANTS.get(spec.get("variant"), "default"),
            action=action,
        )

    def _control(self, node_id: str, spec: JsonObject, scope: str) -> Node:
        if spec["component"] == "ChoicePicker":
            self._charge(len(spec["options"]) // 5)
            self._values.spend(sum(len(each["value"]) for each in spec["options"]))
        pointer = pointer_of(spec.get("value"), scope)
        is_secret = spec.get("variant") == "obscured"
        common = {
            # A component that comes to be bound to other data is another field.
            "id": short_digest(node_id, pointer and spec["value"]["path"]),
            "label": self._label(spec.get("label"), scope) or self._accessible(spec, scope),
            "target": pointer,
            "binding": "" if is_secret or not pointer else short_digest(pointer),
            "checks": self._checks(spec),
            "scope": scope,
        }
        value = None
        with suppress(NotRun):
            value = self._values.resolve(spec.get("value"), scope)
        control = Control(spec, value, partial(self._label, scope=scope), common)
        return CONTROLS[spec["component"]](control)

    def _checks(self, spec: JsonObject) -> tuple[nodes.Check, ...]:
        rules = (self._values.functions and spec.get("checks")) or ()
        self._values.spend(limits.size_of(rules))
        return tuple(nodes.Check(each["condition"], printable(each["message"])) for each in rules)

    def _text(self, value: Json, scope: str) -> str:
        text = as_text(self._values.resolve(value, scope))
        if len(text) <= limits.TEXT_LENGTH:
            return text
        self._notices[f"A text was cut at {limits.TEXT_LENGTH:,} characters."] = None
        return text[: limits.TEXT_LENGTH - 1] + "…"

    def _label(self, value: Json, scope: str) -> str:
        """A control stays usable, even if its label is a function's to write."""
        try:
            return self._text(value, scope)
        except NotRun as reason:
            return f"({reason})"

    def _accessible(self, spec: JsonObject, scope: str) -> str:
        given = spec.get("accessibility")
        return self._label(given.get("label"), scope) if isinstance(given, dict) else ""

    def _charge(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise Exhausted


def _is_event(event: Json) -> bool:
    """Beside a valid `functionCall`, the catalog's models do not look at `event`."""
    return (
        isinstance(event, dict)
        and isinstance(event.get("name"), str)
        and isinstance(event.get("context") or {}, dict)
    )


def _face(children: Iterable[Node]) -> tuple[str, str, bool]:
    """A button's label, its icon, and whether that is all it shows. It cannot hold controls."""
    inside = [node for child in children for node in child.walk()]
    words = [n.text for n in inside if isinstance(n, nodes.Text)]
    words += [n.label for n in inside if isinstance(n, nodes.Button)]
    icons = [n for n in inside if isinstance(n, nodes.Icon | nodes.Button) and n.icon]
    label = " ".join(filter(None, words))[: limits.TEXT_LENGTH]
    if icons:
        return label or icons[0].label, icons[0].icon, not label
    return label, "", False
