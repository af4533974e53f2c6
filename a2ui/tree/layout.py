"""Turning a tree into nodes. Each variant that an agent names is looked up, never passed on."""

from collections.abc import Collection
from decimal import Decimal
from typing import Any

from a2ui import fields, limits, nodes
from a2ui.icons import icon_named
from a2ui.limits import Json, JsonObject, Rejected, as_text, printable, quoted, short_digest
from a2ui.nodes import Drawing, Node, Placeholder, Tone
from a2ui.tree.identity import Identities, Path
from a2ui.tree.links import link_to
from a2ui.tree.registry import COMPONENT_REGISTRY, properties_of
from a2ui.tree.state import State

_STYLES = {
    "title": "h2",
    "heading": "h3",
    "subheading": "h4",
    "caption": "caption",
    "muted": "caption",
    "code": "code",
}
_VARIANTS: dict[str, nodes.Variant] = {"primary": "primary", "danger": "danger"}
_TONES: dict[str, Tone] = {
    "primary": "info",
    "info": "info",
    "success": "success",
    "warning": "warning",
    "danger": "danger",
    "error": "danger",
}
_STATUSES: dict[str, tuple[str, str, Tone]] = {
    "complete": ("Complete", "check", "success"),
    "completed": ("Complete", "check", "success"),
    "in_progress": ("In progress", "loader-circle", "info"),
    "pending": ("Pending", "circle", "neutral"),
    "skipped": ("Skipped", "minus", "neutral"),
    "warning": ("Warning", "triangle-alert", "warning"),
    "failed": ("Failed", "x", "danger"),
    "error": ("Failed", "x", "danger"),
}
_GAPS = ("none", "small", "medium", "large")
_INPUT_TYPES = ("textarea", "number", "email", "password", "date")


def draw(state: State, *, link_hosts: Collection[str] = ()) -> Drawing:
    layout = _Layout(state, link_hosts)
    return Drawing(layout.node(state.root, ()), tuple(layout.notices))


class _Layout:
    def __init__(self, state: State, link_hosts: Collection[str]) -> None:
        self._state = state
        self._link_hosts = link_hosts
        self._ids = Identities(state.root)
        self._cells = limits.DRAWN_CELLS
        self.notices: dict[str, None] = {}

    def node(self, spec: JsonObject, path: Path) -> Node:
        node_id, kind = short_digest(path), spec["type"]
        if not (component := COMPONENT_REGISTRY.get(kind)):
            return Placeholder(id=node_id, label=f"Component type {quoted(kind)} not registered")
        if not component.template:
            spec = self._shortened(spec)
        try:
            component.check(spec)
        except Rejected as reason:
            return Placeholder(id=node_id, label=str(reason))

        def inner() -> tuple[Node, ...]:
            return tuple(self.node(each, (*path, i)) for i, each in enumerate(spec["children"]))

        def text(key: str) -> str:
            return as_text(spec.get(key))

        match kind:
            case "text":
                style = _STYLES.get(text("style"), "body")
                return nodes.Text(id=node_id, text=text("content"), style=style)
            case "badge":
                label = text("label") or text("text") or text("content")
                tone = _TONES.get(text("variant"), "neutral")
                return nodes.Badge(id=node_id, text=label, tone=tone)
            case "button":
                return self._button(spec, path)
            case "card":
                return nodes.Card(
                    id=node_id, title=text("title"), subtitle=text("subtitle"), children=inner()
                )
            case "container":
                horizontal = text("layout") == "horizontal"
                return nodes.Stack(
                    id=node_id,
                    horizontal=horizontal,
                    align="center" if horizontal else "stretch",
                    gap=text("gap") if text("gap") in _GAPS else "medium",
                    children=inner(),
                )
            case "form":
                children = inner()
                if "action" in spec:
                    label = spec.get("submitLabel", "Submit")
                    own = {"label": label, "action": spec["action"], "variant": "primary"}
                    children += (self._button(own, path),)
                return nodes.Form(id=node_id, title=text("title"), children=children)
            case "progress":
                return nodes.Progress(id=node_id, label=text("label"), percent=_percent(spec))
            case "table":
                columns = tuple(map(as_text, spec["columns"]))
                rows = tuple(tuple(map(as_text, row)) for row in spec["rows"])
                return nodes.Table(id=node_id, columns=columns, rows=rows)
            case "list":
                return nodes.Checklist(id=node_id, steps=tuple(map(_step, spec["items"])))
            case "select" | "input":
                return self._field(spec, path)
        declared = component.schema.get("properties", {})
        properties = {k: _printable(v) for k, v in properties_of(spec).items() if k in declared}
        return nodes.Custom(
            id=node_id, template=component.template, properties=properties, children=inner()
        )

    def _shortened(self, spec: JsonObject) -> JsonObject:
        """A table or a list with as many rows as the budget has room for."""
        for key in ("columns", "rows", "items"):
            if not isinstance(rows := spec.get(key), list):
                continue
            for count, row in enumerate(rows):
                self._cells -= len(row) if isinstance(row, list) and row else 1
                if self._cells < 0:
                    notice = f"Only {limits.DRAWN_CELLS:,} table cells and list items are drawn."
                    self.notices[notice] = None
                    spec = spec | {key: rows[:count]}
                    break
        return spec

    def _button(self, spec: JsonObject, path: Path) -> Node:
        label, given = printable(spec["label"]), spec["action"]
        node_id, by_place = self._ids.next("button", label, path)
        given = {"type": "submit", "endpoint": given} if isinstance(given, str) else given
        action: nodes.Action | None
        match given["type"]:
            case "navigate":
                action = link_to(given["url"], self._link_hosts)
            case "copy":
                action = nodes.Copy(printable(given["text"]))
            case "dismiss":
                action = nodes.Dismiss()
            case kind:
                question = printable(given.get("message", "")) or "Are you sure?"
                action = nodes.Send(
                    name=given["endpoint"],
                    params=given.get("params", {}),
                    seal=limits.digest_of([label, given]),
                    question=question if kind == "confirm" else "",
                    validates=spec.get("validate"),
                )
        if not action:
            refusal = f"Link {quoted(label)} not shown: it is neither HTTPS nor to a listed host"
            return Placeholder(id=node_id, label=refusal, icon="unlink")
        return nodes.Button(
            id=node_id,
            label=label,
            action=action,
            variant=_VARIANTS.get(spec.get("variant", ""), "default"),
            disabled=spec.get("disabled", False),
            chosen=self._state.pressed in (node_id, by_place),
        )

    def _field(self, spec: JsonObject, path: Path) -> Node:
        node_id, by_place = self._ids.next("field", spec["name"], path)
        entered = self._state.entered
        value = entered.get(node_id, entered.get(by_place, spec.get("value")))
        hint = as_text(spec.get("placeholder"))
        common: dict[str, Any] = {
            "id": node_id,
            "label": as_text(spec.get("label") or spec["name"]),
            "target": spec["name"],
            "required": spec.get("required", False),
        }
        if spec["type"] == "select":
            given = (
                each if isinstance(each, dict) else {"value": each} for each in spec["options"]
            )
            labelled = ((each["value"], as_text(each.get("label"))) for each in given)
            options = fields.options(labelled, [value])
            # With nothing chosen, a browser would put the first option in place of the value.
            if not fields.is_blank(value) and not any(each.chosen for each in options):
                hint = hint or "Choose…"
            return nodes.Select(**common, options=options, hint=hint)
        kind = spec.get("inputType")
        if kind == "checkbox":
            return nodes.Toggle(**common, checked=value is True)
        if kind == "password" and not entered.keys() & {node_id, by_place}:
            value = ""
        if kind == "number":
            common |= {"step": "any"} | {key: as_text(spec.get(key)) for key in ("min", "max")}
        if kind == "date":
            value, _ = fields.moment_in(kind, as_text(value))
        if kind not in _INPUT_TYPES:
            kind = fields.type_showing("text", as_text(value))
        return nodes.Input(**common, type=kind, value=as_text(value), hint=hint)


def _percent(spec: JsonObject) -> int | None:
    if spec.get("value") is None:
        return None
    value, most = (Decimal(str(each)) for each in (spec["value"], spec.get("max", 100)))
    if value <= 0 or value >= most:
        return 0 if value <= 0 else 100
    try:
        return int(value / most * 100)
    except ArithmeticError:
        return None


def _step(item: Json) -> nodes.Step:
    item = item if isinstance(item, dict) else {"text": item}
    status = as_text(item.get("status"))
    words, icon, tone = _STATUSES.get(status, (status, "dot", "neutral"))
    return nodes.Step(as_text(item["text"]), icon_named(item.get("icon")) or icon, words, tone)


def _printable(value: Json) -> Json:
    if isinstance(value, dict):
        return {printable(key): _printable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value
