"""A LangGraph graph behind A2A. It streams a tracker, and waits at `interrupt()` with a card."""

import asyncio
from typing import Any, TypedDict

from a2a.types import Message, Part
from google.protobuf.json_format import MessageToDict
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from taskbay.demo.sample import STEP_SECONDS, Sample, Script, Turn, part
from taskbay.protocol.exactjson import Json
from taskbay.protocol.extensions import A2UI, A2UI_TYPES

STEPS = (
    "Render and lint the Helm chart",
    "Send 20% of traffic to the canary",
    "Compare p99 latency with the objective",
    "Promote to all traffic",
)
TRACKER = {
    "id": "tracker",
    "type": "container",
    "children": [
        {"type": "progress", "value": 0, "label": "Canary rollout of checkout 2.14"},
        {"type": "list", "items": [{"text": step, "status": "pending"} for step in STEPS]},
    ],
}
CHOICES = (
    ("Approve & Apply", "approve", "primary"),
    ("Reject", "reject", "danger"),
    ("Request Changes", "request_changes", "secondary"),
)
CARD = {
    "id": "decision",
    "type": "card",
    "title": "Deployment Approval Required",
    "children": [
        {"type": "text", "content": "The canary is healthy. Promoting it makes these changes:"},
        {
            "type": "table",
            "columns": ["Planned change", "Estimated cost"],
            "rows": [
                ["Add three worker nodes", "+$410 a month"],
                ["Turn autoscaling on", "Varies"],
                ["Update the ingress rules", "None"],
            ],
        },
        {
            "type": "container",
            "layout": "horizontal",
            "children": [
                {"type": "button", "label": label, "action": action, "variant": variant}
                for label, action, variant in CHOICES
            ],
        },
    ],
}
OUTCOMES = {
    "approve": "Checkout 2.14 now serves **all traffic**.",
    "reject": "The rollout was **rejected**, and the canary has been rolled back.",
    "request_changes": "The canary has been rolled back **for changes**. Say what should differ.",
}


class Rollout(TypedDict, total=False):
    choice: str


def _patch(path: str, value: Json) -> None:
    get_stream_writer()({"update": {"id": "tracker", "path": path, "value": value}})


async def _run_step(index: int) -> None:
    _patch(f"children[1].items[{index}].status", "in_progress")
    await asyncio.sleep(2 * STEP_SECONDS)
    _patch(f"children[1].items[{index}].status", "complete")
    _patch("children[0].value", 100 * (index + 1) // len(STEPS))


async def canary(state: Rollout) -> Rollout:
    get_stream_writer()(TRACKER)
    for index in range(len(STEPS) - 1):
        await _run_step(index)
    return {}


def decide(state: Rollout) -> Rollout:
    """A node runs again from its start when it resumes, so this one does nothing else."""
    return {"choice": interrupt(CARD)}


async def promote(state: Rollout) -> Rollout:
    await _run_step(len(STEPS) - 1)
    return {}


def roll_back(state: Rollout) -> Rollout:
    _patch(f"children[1].items[{len(STEPS) - 1}].status", "skipped")
    return {}


def after_decision(state: Rollout) -> str:
    return "promote" if state["choice"] == "approve" else "roll_back"


GRAPH = (
    StateGraph(Rollout)
    .add_node(canary)
    .add_node(decide)
    .add_node(promote)
    .add_node(roll_back)
    .add_edge(START, "canary")
    .add_edge("canary", "decide")
    .add_conditional_edges("decide", after_decision)
    .compile(checkpointer=InMemorySaver())
)


async def respond(turn: Turn) -> None:
    thread: RunnableConfig = {"configurable": {"thread_id": turn.context_id}}
    start: Rollout | Command[Any] = {}
    if turn.request.current_task:
        choice = _choice_in(turn.request.message)
        if choice not in OUTCOMES:
            await turn.requires_input(turn.say("Please choose one of the buttons.", _tree(CARD)))
            return
        await _recover(thread)
        start = Command(resume=choice)

    async for tree in GRAPH.astream(start, thread, stream_mode="custom"):
        await turn.start_work(turn.new_agent_message([_tree(tree)]))

    state = await GRAPH.aget_state(thread)
    if state.interrupts:
        await turn.requires_input(turn.new_agent_message([_tree(state.interrupts[0].value)]))
    else:
        await turn.complete(turn.say(OUTCOMES[state.values["choice"]]))


def _tree(data: Json) -> Part:
    return part(data=data, mediaType=A2UI_TYPES[0])


def _choice_in(message: Message | None) -> Json:
    data = MessageToDict(message.parts[0]).get("data") if message else None
    return str(data.get("action")) if isinstance(data, dict) else None


async def _recover(thread: RunnableConfig) -> None:
    """The demo's checkpoints end with its process, so a later run goes back to the pause."""
    if not (await GRAPH.aget_state(thread)).interrupts:
        await GRAPH.aupdate_state(thread, {}, as_node="canary")
        await GRAPH.ainvoke(None, thread)


SAMPLE = Sample(
    card={
        "name": "Canary rollout",
        "description": "A LangGraph graph with a live tracker. A sample: it deploys nothing.",
        "capabilities": {"extensions": [{"uri": A2UI[0]}]},
        "skills": [
            {
                "id": "rollout",
                "name": "Roll out a release",
                "description": "Runs a canary, and asks before it promotes it.",
                "tags": ["deployment"],
                "examples": ["Roll out checkout 2.14"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Roll out checkout 2.14",),
)
