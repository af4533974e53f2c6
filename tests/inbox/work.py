"""Work for the inbox to hold."""

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import TextPart
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Delivery
from tests.tasks.events import report, status

APPROVAL = "https://extensions.allsrc.dev/agent-taskbay/approval-request/v1"


def served_agent():
    """An agent with a card. No relay runs in these tests, so it is never called."""
    card = {
        "name": "Ledger",
        "url": "http://127.0.0.1:1/",
        "capabilities": {"extensions": [{"uri": SKILL_ROUTING}]},
        "skills": [{"id": "refunds"}, {"id": "payroll"}],
    }
    agent = Agent(name="Ledger", card_url=card["url"], card_json=card, origin="http://127.0.0.1:1")
    registry.connect(agent)
    return agent


def ask(agent, task="t", text="Ship it?"):
    return report(agent, status("input-required", text, task=task))


def propose(agent, task="t", **fields):
    """Open an approval, and return its task."""
    agent.declared_extensions = [APPROVAL]
    agent.save()
    agent.__dict__.pop("card", None)
    request = {"title": "Deploy 42", "action": {"kind": "send_message", "text": "Go"}} | fields
    part = {"data": request, "mediaType": "application/vnd.agent-taskbay.approval-request+json"}
    return report(agent, status("input-required", part, task=task))


def say(user, agent, text="Hello", **fields):
    return submit(user, Submission(agent=agent, **{"parts": (TextPart(text),)} | fields))


def settle(command, delivery=Delivery.UNCERTAIN):
    with changing(command.conversation_id) as change:
        outbox.set_status(change, command, delivery)
    return command
