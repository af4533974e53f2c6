"""Which template draws an entry, and what a step is called."""

from dataclasses import dataclass

from taskbay.protocol import adk
from taskbay.protocol.parts import text_of
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Entry, Kind, Place


def template_of(entry: Entry) -> str:
    if entry.place == Place.STEP:
        shape = "step"
    elif entry.place == Place.QUESTION:
        shape = "question"
    elif entry.kind == Kind.MESSAGE and entry.is_from_user:
        shape = "sent"
    else:
        shape = entry.kind
    return f"console/conversation/entries/{shape}.html"


@dataclass(frozen=True, slots=True)
class Step:
    icon: str
    label: str
    summary: str


def step_of(entry: Entry) -> Step:
    first = entry.content[0]
    tool = one_line(adk.tool_name(first), 80) or "a tool"
    if adk.is_reasoning(first):
        return Step("brain", "Reasoning", "Reasoning")
    if adk.is_tool_call(first):
        return Step("wrench", f"Called {tool}", f"Calling {tool}")
    if adk.is_tool_result(first):
        return Step("corner-down-right", f"Result of {tool}", f"Called {tool}")
    return Step("dot", "", one_line(text_of(entry.content, " "), 100))
