"""Deciding on an approval. The decision, its audit record and its command commit together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.text import get_text_list

from taskbay.accounts.models import Scope, User
from taskbay.agents.access import may_operate
from taskbay.approvals import lifecycle, proposals, signals
from taskbay.approvals.models import (
    Approval,
    Decision,
    Need,
    Outcome,
    Policy,
    Status,
    entrusted,
    needs,
    signers,
)
from taskbay.approvals.outcomes import deliver, reply_for
from taskbay.approvals.rules.rulings import hold_to_rules
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from taskbay.idempotency import once
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Proposal, digest_of, read_action
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.serializer import present
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.inputs import check_agent
from taskbay.tasks.commands.submit import spend_send

MAX_RATIONALE = 5000
MOST_AT_ONCE = 100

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


@dataclass(frozen=True, slots=True)
class Attempt:
    """How one of several decisions went."""

    id: UUID
    approval: Approval | None  # As it is afterwards, if the person may read it.
    refusal: Refusal | None = None


def decide(user: User, approval: Approval, verdict: Verdict) -> Decision:
    """Record a verdict, or return the decision that its key already made. Raises `Refusal`."""
    _check_verdict(verdict)

    def record() -> Decision:
        spend_send(user)
        with _locked(approval) as (change, locked):
            return _record(change, user, locked, verdict)

    return once(Decision.objects.filter(user=user), verdict.key, verdict.digest(approval), record)


def decide_many(
    user: User, seen: Sequence[tuple[UUID, int]], outcome: Outcome, rationale: str = ""
) -> list[Attempt]:
    """Approve or reject requests, each at the revision seen and in a transaction of its own.

    They count as one send, so that the rate limit refuses all or none. Raises `Refusal` for that,
    and for what is wrong with them all.
    """
    if len(seen) > MOST_AT_ONCE:
        raise Invalid(f"At most {MOST_AT_ONCE} requests can be decided at once.")
    _check_verdict(Verdict(outcome=outcome, revision=0, rationale=rationale))
    spend_send(user)
    return [
        _attempt(user, pk, Verdict(outcome=outcome, revision=revision, rationale=rationale))
        for pk, revision in seen
    ]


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
    if not user.has_scope(Scope.DECIDE):
        return "This token may not decide."
    if Approval.objects.entrusted_to(user).filter(pk=approval.pk).exists():
        return ""
    policy = Policy.of(approval.agent_id)
    if not may_operate(user, approval.agent, approval.skill_id):
        return "You may read this request, but not decide on it."
    if not Approval.objects.readable_by(user).contains(approval):
        return "This request is in a private conversation."
    if policy.bar_starter and approval.task.started_by_id == user.pk:
        return "You started this task, so someone else must decide."
    teams = sorted({need.team.name for need in needs(approval, User.objects.none()) if need.team})
    return f"Only members of the team {get_text_list([*teams], 'or')} may decide."


def still_needed(all_needs: Sequence[Need]) -> str:
    """Whom a request waits for, as in "a second person from Finance"."""

    def more(need: Need) -> str:
        team = f" from {need.team}" if need.team else ""
        if not need.signed:
            return str(replace(need, team=None)).lower() + team
        if need.people == 2:
            return f"a second person{team}"
        return ("one more person" if need.missing == 1 else f"{need.missing} more people") + team

    # Of several needs of the same team, the greatest includes the others.
    greatest = {need.team: need for need in sorted(all_needs, key=lambda need: need.people)}
    return " and ".join(more(need) for need in greatest.values() if need.missing)


def _attempt(user: User, pk: UUID, verdict: Verdict) -> Attempt:
    readable = Approval.objects.readable_by(user).defer("asked", "summary")
    if not (approval := readable.filter(pk=pk).first()):
        return Attempt(pk, None, NotFound("There is no such request."))
    try:
        with _locked(approval) as (change, locked):
            _record(change, user, locked, verdict)
    except Refusal as refusal:
        return Attempt(pk, readable.filter(pk=pk).first(), refusal)
    return Attempt(pk, locked)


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
    seen = read_action(approval.latest.action)
    outcome = _revise(approval, verdict.action) if verdict.action is not None else verdict.outcome
    status = Status.REJECTED if outcome == Outcome.REJECT else _count(user, approval, seen)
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
    reply_for(approval, Status.APPROVED, action)  # No revision is made that could not be sent.
    approval.revision += 1
    lifecycle.add_revision(approval, action)
    return Outcome.EDIT


def _count(user: User, approval: Approval, seen: Proposal) -> Status:
    """What the approval becomes once this user, too, approves its latest revision."""
    check_agent(approval.agent, "", "")
    is_stricter = hold_to_rules(approval, read_action(approval.latest.action), seen)
    earlier = set(signers(approval).values_list("pk", flat=True))
    # A rule may just have come in under which this user has no say.
    with_user = entrusted(approval).filter(pk__in=earlier | {user.pk})
    if not (others := still_needed(needs(approval, with_user))):
        return Status.APPROVED
    if user.pk in earlier and not is_stricter:
        raise Conflict(f"You have approved this already. It needs {others}.", code="signed")
    return Status.PENDING
