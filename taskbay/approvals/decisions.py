"""Deciding on an approval. The decision, its audit record and its command commit together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.approvals import lifecycle, proposals, signals
from taskbay.approvals.models import Approval, Decision, Outcome, Policy, Status, signers
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.idempotency import once
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Proposal, digest_of, read_action
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.parts import from_stored
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.requests.base import Reply, Result
from taskbay.protocol.serializer import present
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.delivery import enqueue, sign_off
from taskbay.tasks.commands.submit import check_agent, spend_send
from taskbay.tasks.models import Action, Command, Delivery, SignOff

MAX_RATIONALE = 5000

_VERBS = {Outcome.APPROVE: "approved", Outcome.EDIT: "edited", Outcome.REJECT: "rejected"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    outcome: Outcome
    revision: int  # The one that the person read.
    rationale: str = ""
    action: JsonObject | None = None
    key: str = ""

    def digest(self, approval: Approval) -> str:
        content = [self.outcome, self.revision, self.rationale, self.action]
        return exactjson.digest([str(approval.pk), *content])


def decide(user: User, approval: Approval, verdict: Verdict) -> Decision:
    """Record a verdict, or return the decision that its key already made. Raises `Refusal`."""
    _check_verdict(verdict)

    def record() -> Decision:
        spend_send(user)
        with _locked(approval) as (change, locked):
            return _record(change, user, locked, verdict)

    return once(Decision.objects.filter(user=user), verdict.key, verdict.digest(approval), record)


def redeliver(user: User, approval: Approval) -> None:
    """Send the same outcome again, after it did not arrive or may not have. Raises `Refusal`."""
    spend_send(user)
    with _locked(approval) as (change, locked):
        if reason := denial_reason(user, locked):
            raise Forbidden(reason)
        if not (locked.command and locked.is_redeliverable):
            raise Conflict("The decision has arrived, is on its way, or is no longer awaited.")
        status = Status(locked.status)
        if status == Status.APPROVED:
            check_agent(locked.agent, "", "")
        decision_id = locked.command.metadata["approval"]["decisionId"]
        outbox.redraw(change, locked.command)
        deliver(change, locked, status, locked.decisions.filter(pk=decision_id).first(), user)
        lifecycle.audit(user, "redelivered", locked, decision=decision_id)
        lifecycle.save(change, locked)


def expire(approval: Approval) -> None:
    with _locked(approval) as (change, locked):
        if locked.is_pending and locked.expires_at <= timezone.now():
            lifecycle.audit(None, "expired", locked)
            deliver(change, locked, Status.EXPIRED, None, None)
            lifecycle.settle(change, locked, Status.EXPIRED)


def denial_reason(user: User, approval: Approval) -> str:
    """Why a user has no say on an approval, or nothing if they have."""
    if Approval.objects.entrusted_to(user).filter(pk=approval.pk).exists():
        return ""
    policy = Policy.of(approval.agent_id)
    if not may_operate(user, approval.agent, approval.skill_id):
        return "You may read this request, but not decide on it."
    if not Approval.objects.readable_by(user).contains(approval):
        return "This request is in a private conversation."
    if policy.bar_starter and approval.task.started_by_id == user.pk:
        return "You started this task, so someone else must decide."
    return f"Only members of the team {policy.team} may decide."


def more_people(policy: Policy, missing: int) -> str:
    if policy.people_needed == 2:
        return "a second person"
    return "one more person" if missing == 1 else f"{missing} more people"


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
        _reply(approval, status, read_action(revision.action), rationale) if replies else Reply([])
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


def _reply(approval: Approval, status: Status, action: Proposal, rationale: str = "") -> Reply:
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


@contextmanager
def _locked(approval: Approval) -> Iterator[tuple[Change, Approval]]:
    with transaction.atomic(), changing(approval.conversation_id) as change:
        locked = Approval.objects.select_related("agent", "command").get(pk=approval.pk)
        locked.task = change.lock_task(locked.task_id)
        yield change, locked


def _check_verdict(verdict: Verdict) -> None:
    if (verdict.outcome == Outcome.EDIT) != (verdict.action is not None):
        raise Invalid("An edit has an action, and no other outcome has one.")
    if len(verdict.rationale) > MAX_RATIONALE:
        raise Invalid(f"The reason may have at most {MAX_RATIONALE:,} characters.")


def _record(change: Change, user: User, approval: Approval, verdict: Verdict) -> Decision:
    _check_open(user, approval, verdict)
    outcome = _revise(approval, verdict.action) if verdict.action is not None else verdict.outcome
    status = Status.REJECTED if outcome == Outcome.REJECT else _count(user, approval)
    decision = approval.decisions.create(
        revision=approval.revision,
        user=user,
        username=user.username,
        outcome=outcome,
        rationale=verdict.rationale,
        key=verdict.key,
        request_digest=verdict.digest(approval),
    )
    reason = present(reason=verdict.rationale)
    lifecycle.audit(
        user, _VERBS[outcome], approval, decision=str(decision.pk), status=status, **reason
    )
    if status == Status.PENDING:
        lifecycle.save(change, approval)
        signals.advanced.send(Approval, approval=approval)
    else:
        deliver(change, approval, status, decision, user)
        lifecycle.settle(change, approval, status)
    return decision


def _check_open(user: User, approval: Approval, verdict: Verdict) -> None:
    if reason := denial_reason(user, approval):
        raise Forbidden(reason)
    if not approval.is_pending:
        raise Conflict(f"This request is closed: it is already {approval.status}.", code="closed")
    if approval.expires_at <= timezone.now():
        raise Conflict("This request has expired.", code="closed")
    if verdict.revision != approval.revision:
        raise Conflict(
            f"Nothing was decided: you read revision {verdict.revision}, and the request is at"
            f" revision {approval.revision}. Read that one, then decide again.",
            code="stale",
        )


def _revise(approval: Approval, changes: JsonObject) -> Outcome:
    """An edit that changes nothing is an approval, and does not start the count again."""
    latest = approval.latest
    try:
        current = read_action(latest.action)
        action = proposals.edited(current, changes, editable=approval.editable)
    except Malformed as error:
        raise Invalid(str(error)) from None
    if digest_of(action) == latest.digest:
        return Outcome.APPROVE
    _reply(approval, Status.APPROVED, action)  # No revision is made that could not be sent.
    approval.revision += 1
    lifecycle.add_revision(approval, action)
    return Outcome.EDIT


def _count(user: User, approval: Approval) -> Status:
    """What the approval becomes once this user, too, approves its latest revision."""
    check_agent(approval.agent, "", "")
    earlier = set(signers(approval))
    policy = Policy.of(approval.agent_id)
    if len(earlier | {user}) >= policy.people_needed:
        return Status.APPROVED
    if user in earlier:
        others = more_people(policy, policy.people_needed - len(earlier))
        raise Conflict(f"You have approved this already. It needs {others}.", code="signed")
    return Status.PENDING
