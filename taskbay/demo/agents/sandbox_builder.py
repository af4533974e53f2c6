"""Asks with an A2UI surface, and turns that same surface into its answer."""

from a2a.types import Message
from google.protobuf.json_format import MessageToDict

from a2ui.surface.state import BASIC_CATALOG
from taskbay.demo.sample import Sample, Script, Turn, part
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.extensions import A2UI, A2UI_TYPES

SERVICES = {"postgres": "PostgreSQL", "redis": "Redis", "storage": "Object storage"}


def _component(component_id: str, kind: str, **properties: Json) -> JsonObject:
    return {"id": component_id, "component": kind, **properties}


FORM = [
    _component("root", "Column", children=["title", "name", "services", "days", "seed", "create"]),
    _component("title", "Row", children=["heading", "preview"], align="center"),
    _component("heading", "Text", text="New sandbox", variant="h3"),
    _component("preview", "Text", text={"path": "/name"}, variant="caption"),
    _component("name", "TextField", label="Name", value={"path": "/name"}),
    _component(
        "services",
        "ChoicePicker",
        label="Services",
        variant="multipleSelection",
        displayStyle="chips",
        options=[{"label": label, "value": value} for value, label in SERVICES.items()],
        value={"path": "/services"},
    ),
    _component("days", "Slider", label="Days to keep it", min=1, max=30, value={"path": "/days"}),
    _component("seed", "CheckBox", label="Load sample data", value={"path": "/seed"}),
    _component("create-label", "Text", text="Create sandbox"),
    _component(
        "create",
        "Button",
        child="create-label",
        variant="primary",
        action={"event": {"name": "create", "context": {"sandbox": {"path": "/"}}}},
    ),
]
RECEIPT = [
    _component("root", "Column", children=["title", "facts"]),
    _component("title", "Row", children=["done", "heading", "preview"], align="center"),
    _component("done", "Icon", name="check"),
    _component("heading", "Text", text="Sandbox ready", variant="h3"),
    _component("facts", "List", children={"componentId": "fact", "path": "/facts"}),
    _component("fact", "Row", children=["fact-name", "fact-value"]),
    _component("fact-name", "Text", text={"path": "name"}, variant="caption", weight=1),
    _component("fact-value", "Text", text={"path": "value"}, weight=3),
]
DEFAULTS = {"name": "checkout-review", "services": ["postgres"], "days": 7, "seed": True}


async def respond(turn: Turn) -> None:
    if not turn.request.current_task:
        opening = _surface(
            turn,
            createSurface={"catalogId": BASIC_CATALOG},
            updateComponents={"components": FORM},
            updateDataModel={"value": DEFAULTS},
        )
        await turn.requires_input(opening)
    elif sandbox := _sandbox_in(turn.request.message):
        await turn.progress("Starting the services")
        facts = {
            "Services": ", ".join(SERVICES[each] for each in sandbox["services"]) or "None",
            "Days": f"{sandbox['days']:.0f}",
            "Data": "Sample data" if sandbox["seed"] else "Empty",
        }
        rows = [{"name": name, "value": value} for name, value in facts.items()]
        receipt = _surface(
            turn,
            updateDataModel={"path": "/facts", "value": rows},
            updateComponents={"components": RECEIPT},
        )
        await turn.complete(receipt)
    else:
        await turn.requires_input(turn.say("Please use the **Create sandbox** button above."))


def _surface(turn: Turn, **bodies: JsonObject) -> Message:
    named = {"surfaceId": f"sandbox-{turn.task_id}"}
    messages = [{"version": "v0.9", verb: named | body} for verb, body in bodies.items()]
    return turn.new_agent_message([part(data=messages, mediaType=A2UI_TYPES[0])])


def _sandbox_in(message: Message | None) -> Json:
    match MessageToDict(message.parts[0]) if message else None:
        case {"data": [{"action": {"name": "create", "context": {"sandbox": sandbox}}}]}:
            return sandbox
    return None


SAMPLE = Sample(
    card={
        "name": "Sandbox builder",
        "description": "Asks with an A2UI surface. A scripted sample: it creates nothing.",
        "capabilities": {"extensions": [{"uri": A2UI[0]}]},
        "skills": [
            {
                "id": "sandbox",
                "name": "Create a sandbox",
                "description": "Sets up a short-lived environment.",
                "tags": ["environments"],
                "examples": ["I need a sandbox for a review"],
            }
        ],
    },
    executor=Script(respond),
    openings=("I need a sandbox for a review",),
)
