"""Requests for approval, as agents send them."""

import copy

from django.utils import timezone

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.approvals.decisions import Verdict, decide
from taskbay.approvals.models import Outcome
from taskbay.protocol.extensions import APPROVAL, APPROVAL_TYPE, FORM
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from tests.tasks.events import report, status

SHIP = {"kind": "send_message", "text": "Ship build 42"}
REFUND_FORM = {
    "order": ["invoice", "amount", "note", "urgent"],
    "schema": {
        "type": "object",
        "required": ["invoice", "amount"],
        "properties": {
            "invoice": {"type": "integer", "title": "Invoice"},
            "amount": {"type": "number", "title": "Amount", "maximum": 500},
            "note": {"type": "string", "title": "Note"},
            "urgent": {"type": "boolean", "title": "Urgent"},
        },
    },
}
REFUND = {
    "kind": "send_data",
    "form": REFUND_FORM,
    "values": {"invoice": 1234567890123456789, "amount": 40},
}


def request(action=SHIP, **fields):
    return {"data": {"title": "Release", "action": action, **fields}, "mediaType": APPROVAL_TYPE}


def calls(*made, **fields):
    """A request for calls, each a tool's name and its arguments."""
    listed = [{"id": str(n), "name": name, "args": args} for n, (name, args) in enumerate(made)]
    return request({"kind": "confirm_tools", "calls": listed}, **fields)


def with_args(approval, *args):
    """Its action, with other arguments for its first calls. None unticks one."""
    action = copy.deepcopy(approval.latest.action)
    for call, new in zip(action["calls"], args, strict=False):
        call |= {"confirmed": False} if new is None else {"args": new}
    return action


def confirmation(call_id, **args):
    tool = {"originalFunctionCall": {"name": "refund", "args": args}}
    data = {"id": call_id, "name": "adk_request_confirmation", "args": tool}
    return {"data": data, "metadata": {"adk_type": "function_call", "adk_is_long_running": True}}


def asking(*parts, task="t", **fields):
    event = status("input-required", *(parts or [request()]), task=task, **fields)
    event["statusUpdate"]["contextId"] = "shared"
    return event


def ask(agent, *parts, **fields):
    """Report a request, and return the newest approval of its task."""
    return report(agent, asking(*parts, **fields)).approvals.order_by("created_at").last()


def program(*extensions):
    """An agent without a card."""
    agent = registry.webhook_agent("Deployer")
    agent.declared_extensions = list(extensions or (APPROVAL, FORM))
    registry.connect(agent)
    return agent


def served(*extensions):
    """An agent with a card. No relay runs in the test's process, so it is never called."""
    capabilities = {"extensions": list(extensions or [{"uri": APPROVAL}])}
    card = {"name": "Ledger", "url": "http://127.0.0.1:1/", "capabilities": capabilities}
    agent = Agent(name="Ledger", card_url=card["url"], card_json=card, origin="http://127.0.0.1:1")
    agent.card_read_at = timezone.now()
    registry.connect(agent)
    return agent


def rule(user, approval, outcome="approve", revision=1, **fields):
    """Decide, and bring `approval` up to date."""
    decision = decide(
        user, approval, Verdict(outcome=Outcome(outcome), revision=revision, **fields)
    )
    approval.refresh_from_db()
    return decision


def say(user, agent, **target):
    return submit(user, Submission(agent=agent, parts=(TextPart("yes"),), **target))


# Through a real server


def approval_of(api, task):
    return api.wait_until(f"/api/approvals?taskId={task['id']}", lambda it: it["items"])["items"][0]


def post_decision(api, approval, outcome="approve", key="", **fields):
    body = {"outcome": outcome, "expectedRevision": approval["revision"], **fields}
    path = f"/api/approvals/{approval['id']}/decisions"
    return api.post(path, json=body, headers={"Idempotency-Key": key})
