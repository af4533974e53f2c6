"""Telling the agent how its request ended. The caller holds the conversation's lock."""

from taskbay.accounts.models import User
from taskbay.approvals.models import Approval, Decision, Status
from taskbay.protocol import adk
from taskbay.protocol.approvals import ConfirmTools, Proposal, SendData, SendMessage, read_action
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import Part, TextPart
from taskbay.tasks import outbox
from taskbay.tasks.changes import Change
from taskbay.tasks.forms import part_of
from taskbay.tasks.models import Action, Command


def deliver(
    change: Change, approval: Approval, status: Status, decision: Decision | None, by: User | None
) -> None:
    """Queue the command that carries an outcome. An expiry has no decision."""
    revision = approval.latest
    action = read_action(revision.action)
    approved = status == Status.APPROVED
    rationale = decision.rationale if decision else ""
    metadata: JsonObject = {
        "approval": {
            "outcome": status.value,
            "requestId": str(approval.pk),
            "decisionId": decision and str(decision.pk),
            "revision": revision.number,
            "revisionDigest": revision.digest,
        }
    }
    if approved and isinstance(action, SendMessage) and action.data is not None:
        metadata["decision"] = action.data
    # An agent may take any reply for a yes.
    replies = approved or approval.reply_on_reject
    command = Command(
        agent=approval.agent,
        task=approval.task,
        user=by,
        skill_id=approval.skill_id,
        action=Action.SEND if replies else Action.CANCEL,
        turn=approval.question.turn,
        answers=replies,
        metadata=metadata,
        outcome=status,
        rationale=rationale,
        repeats=approval.command,
    )
    parts = _reply(action, status, rationale) if replies else []
    approval.command = outbox.enqueue(change, command, parts)


def _reply(action: Proposal, status: Status, rationale: str) -> list[Part]:
    approved = status == Status.APPROVED
    match action:
        case ConfirmTools(calls):
            return [
                adk.result_part(
                    each.id, adk.CONFIRMATION, {"confirmed": approved and each.confirmed}
                )
                for each in calls
            ]
        case SendMessage() if approved:
            return [TextPart(action.text)]
        case SendData() if approved:
            return [part_of(action.values)]
    if status == Status.EXPIRED:
        return [TextPart("The request expired without a decision.")]
    return [
        TextPart(
            f"The request was rejected: {rationale}" if rationale else "The request was rejected."
        )
    ]
