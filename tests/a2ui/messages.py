"""Messages of both dialects, and what comes of them without a database."""

from a2ui import messages
from a2ui.actions import Press
from a2ui.nodes import Button, Field, Placeholder, Text
from a2ui.surface import layout, state
from a2ui.surface.state import BASIC_CATALOG
from a2ui.tree import state as tree_state

TYPE = "application/a2ui+json"


def part(data, media_type=TYPE):
    return {"data": data, "mediaType": media_type}


def create(name="s", **more):
    body = {"surfaceId": name, "catalogId": BASIC_CATALOG} | more
    return {"version": "v0.9", "createSurface": body}


def components(*listed, name="s"):
    return {"version": "v0.9", "updateComponents": {"surfaceId": name, "components": list(listed)}}


def data(value, path="/", name="s"):
    return {"version": "v0.9", "updateDataModel": {"surfaceId": name, "path": path, "value": value}}


def c(id, component, **properties):
    return {"id": id, "component": component, **properties}


def text(id, content):
    return c(id, "Text", text=content)


def at(path):
    return {"path": path}


def call(name, **args):
    return {"call": name, "args": args}


def button(id, label, context=None, **more):
    action = {"event": {"name": id, "context": context or {}}}
    return c(id, "Button", child=f"{id}-label", action=action, **more), text(f"{id}-label", label)


def column(*listed):
    """The components under a root, but for the labels of buttons."""
    ids = [each["id"] for each in listed if not each["id"].endswith("-label")]
    return components(c("root", "Column", children=ids), *listed)


def node(type, *children, **properties):
    return {"type": type, **properties} | ({"children": list(children)} if children else {})


def patch(path, value, **more):
    return {"update": {"path": path, "value": value, **more}}


def surface_of(*sent):
    held = state.State()
    for each in sent:
        held = state.apply(held, messages.read(each))
    return held


def tree_of(*sent):
    held = tree_state.State()
    for each in sent:
        held = tree_state.apply(held, messages.read(each))
    return held


def drawn(*sent, functions=False):
    return layout.draw(surface_of(*sent), functions=functions)


def texts(drawing):
    return [each.text for each in drawing.nodes() if isinstance(each, Text)]


def placeholders(drawing):
    return [each.label for each in drawing.nodes() if isinstance(each, Placeholder)]


def press(drawing, label, **values):
    """Keywords are the labels of fields."""
    ids = {each.label: each.id for each in drawing.nodes() if isinstance(each, Field)}
    pressed = next(n for n in drawing.nodes() if isinstance(n, Button) and n.label == label)
    posted = {ids[key]: each if isinstance(each, list) else [each] for key, each in values.items()}
    return Press(pressed.id, pressed.action.seal, posted)
