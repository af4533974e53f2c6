"""Telling the agent how its request ended. The caller holds the conversation's lock."""

from taskbay.accounts.models import User
from taskbay.approvals.models import Approval, Decision, Status
from taskbay.protocol.approvals import read_action
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.requests.base import Reply, Result
from taskbay.tasks.changes import Change
from taskbay.tasks.commands.delivery import enqueue
from taskbay.tasks.models import Action, Command


def deliver(
    change: Change, approval: Approval, status: Status, decision: Decision | None, by: User | None
) -> None:
    """Queue the command that carries an outcome. An expiry has no decision."""
    revision = approval.latest
    result = Result(status, read_action(revision.action), decision.rationale if decision else "")
    # An agent may take any reply for a yes, so a refusal is a cancellation unless it asked for one.
    replies = result.is_approved or approval.reply_on_reject
    reply = FORMATS[approval.format].write_reply(result) if replies else Reply([])
    metadata: JsonObject = {
        "approval": {
            "outcome": status.value,
            "requestId": str(approval.pk),
            "decisionId": decision and str(decision.pk),
            "revision": revision.number,
            "revisionDigest": revision.digest,
        }
    }
    command = Command(
        agent=approval.agent,
        task=approval.task,
        user=by,
        skill_id=approval.skill_id,
        action=Action.SEND if replies else Action.CANCEL,
        turn=approval.question.turn,
        answers=replies,
        metadata=metadata | reply.metadata,
        outcome=status,
        rationale=result.rationale,
        repeats=approval.command,
    )
    approval.command = enqueue(change, command, reply.parts)
