"""Telling an agent how its request ended. Callers hold the conversation's lock."""

from taskbay.accounts.models import User
from taskbay.approvals.models import Approval, Decision, Status
from taskbay.errors import Invalid
from taskbay.protocol.approvals import Proposal, read_action
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.parts import from_stored
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.requests.base import Reply, Result
from taskbay.tasks.changes import Change
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.delivery import enqueue, sign_off
from taskbay.tasks.models import Action, Command, Delivery, SignOff


def deliver(
    change: Change, approval: Approval, status: Status, decision: Decision | None, by: User | None
) -> None:
    """Queue the command that carries an outcome. An expiry has no decision."""
    if approval.is_for_reply:
        _settle_reply(change, approval, status, decision)
        return
    revision, rationale = approval.latest, decision.rationale if decision else ""
    # An agent may take any reply for a yes, so a refusal is a cancellation unless it asked for one.
    replies = status == Status.APPROVED or approval.reply_on_reject
    reply = (
        reply_for(approval, status, read_action(revision.action), rationale)
        if replies
        else Reply([])
    )
    metadata: JsonObject = {
        "approval": {
            "outcome": status.value,
            "requestId": str(approval.pk),
            "decisionId": decision and str(decision.pk),
            "revision": revision.number,
            "revisionDigest": revision.digest,
        }
    }
    if decision and decision.rules:
        metadata["approval"]["decidedBy"] = decision.username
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
        rationale=rationale,
        repeats=approval.command,
    )
    if not (reply.later and approval.agent.is_called):
        approval.command = enqueue(change, command, [*reply.parts, *reply.later])
        return
    approval.command = enqueue(change, command, reply.parts)
    later = Command(
        agent=approval.agent, user=by, skill_id=approval.skill_id, sign_off=SignOff.FOLLOWS
    )
    enqueue(change, later, reply.later)


def reply_for(approval: Approval, status: Status, action: Proposal, rationale: str = "") -> Reply:
    """Raises `Invalid` if the request's format has no way to say that."""
    asked = [from_stored(part) for part in approval.asked]
    try:
        return FORMATS[approval.format].write_reply(Result(status, action, rationale, asked))
    except Malformed as error:
        raise Invalid(str(error)) from None


def _settle_reply(
    change: Change, approval: Approval, status: Status, decision: Decision | None
) -> None:
    """The agent hears nothing of a reply that is refused, so its question is open again."""
    reply = Command.objects.select_related("agent").get(entry=approval.question_id)
    reply.task, reply.conversation = approval.task, change.conversation
    if status == Status.APPROVED:
        approval.command = reply
        sign_off(change, reply)
    elif decision:
        outbox.withdraw(change, reply, f"{decision.username} rejected it. {decision.rationale}")
    else:
        outbox.set_status(change, reply, Delivery.FAILED, "Nobody approved it in time.")


def rules_behind(command: Command) -> str:
    """Who sent a command, if that was an agent's rules: `Rule “Small refunds”`."""
    return str(command.metadata["approval"].get("decidedBy", "")) if command.outcome else ""


def sender_of(command: Command) -> str | None:
    """Who an agent is told sent a command: a username, or its rules. Nobody sends an expiry."""
    return command.user.username if command.user else rules_behind(command) or None
