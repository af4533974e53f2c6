"""Approvals follow their tasks: they open, are superseded, and hold their conversation.

Every function here is called under the conversation's lock.
"""

from datetime import timedelta

from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.approvals import signals
from taskbay.approvals.models import REPLY, TITLE_LENGTH, Approval, Decision, Outcome, Status, Tool
from taskbay.approvals.outcomes import deliver
from taskbay.approvals.proposals import request_in, request_parts, tool_names
from taskbay.approvals.rules import rulings
from taskbay.audit.log import record
from taskbay.background import contained
from taskbay.errors import Invalid
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import (
    Proposal,
    Request,
    SendReply,
    check_length,
    digest_of,
    write_action,
)
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Json, Malformed
from taskbay.protocol.parts import to_stored
from taskbay.protocol.serializer import present, write_part
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import Change
from taskbay.tasks.commands import delivery, outbox, questions
from taskbay.tasks.models import Action, Command, Delivery, Entry, SignOff, Task
from taskbay.tasks.summaries import wording_of

_UNSENT = (Delivery.PENDING, Delivery.FAILED)
_LONGEST_QUOTE = 5000
_ARRIVED = "An earlier delivery proved to have arrived, so this one was not sent."


def on_change(change: Change, **_: object) -> None:
    for command in list(change.commands):
        if command.sign_off == SignOff.AWAITED:
            _follow_reply(change, command)
        # A cancellation that the agent has acknowledged may yet leave its task waiting.
        replies = command.outcome and command.action == Action.SEND
        if replies and command.status == Delivery.SUCCEEDED:
            # By its metadata, since an earlier, uncertain delivery may prove to have arrived.
            request_id = command.metadata["approval"]["requestId"]
            for approval in Approval.objects.filter(pk=request_id, holds=True):
                if command.task and approval.command_id != command.pk:
                    _withdraw_replies(change, command.task, _ARRIVED)
                    approval.command = command
                _release(change, approval)
    opened = [
        _hear(change, question.task, question)
        for question in change.questions
        if question.task and not question.task.is_finished
    ]
    for move in list(change.moves.values()):
        task = move.task
        if (task.is_finished or task.forgotten) and change.conversation.hold:
            reason = questions.ENDED if task.is_finished else task.problem
            for approval in task.approvals.filter(holds=True):
                _abandon(change, task, approval, reason)
                _release(change, approval)
    # Rules come last, as a person would: the same batch may have repeated or replaced a request.
    for approval in filter(None, opened):
        approval.refresh_from_db(fields=["status", "question"])
        if approval.is_pending:
            _present(change, approval)


def settle(change: Change, approval: Approval, status: Status) -> None:
    approval.status, approval.settled_at = status, timezone.now()
    if approval.is_for_reply:  # From here on, it is a message like any other.
        _release(change, approval)
    save(change, approval)
    signals.settled.send(Approval, approval=approval)


def save(change: Change, approval: Approval) -> None:
    """Save an approval, and draw its card in the conversation again."""
    approval.save()
    change.redraw(Entry.objects.filter(pk=approval.question_id))


def add_revision(approval: Approval, action: Proposal) -> None:
    approval.revisions.create(
        number=approval.revision, action=write_action(action), digest=digest_of(action)
    )


def audit(user: User | None, verb: str, approval: Approval, **detail: Json) -> None:
    revision = {"revision": approval.revision, "digest": approval.latest.digest}
    record(user, f"approval.{verb}", approval, **revision, **detail)


def _hear(change: Change, task: Task, question: Entry) -> Approval | None:
    """Returns the approval that the question opens, if it does."""
    if not (change.conversation.hold or request_parts(question.content)):
        return None
    try:
        request = request_in(question, task.agent)
    except Malformed:
        request = None  # The conversation says why, where it draws the part.
    says_nothing = not question.content and question.name == State.INPUT_REQUIRED
    for approval in task.approvals.filter(holds=True):
        repeated = says_nothing or (request and _digest(request) == approval.request_digest)
        repeated = repeated and not approval.is_for_reply
        answer = approval.command
        is_unheard = answer and answer.status in _UNSENT and not answer.repeats_id
        # An agent that cannot have heard the outcome yet is still asking the same.
        if repeated and (approval.is_pending or is_unheard):
            change.redraw(Entry.objects.filter(pk=approval.question_id))
            approval.question = question
            save(change, approval)
            if answer and answer.status == Delivery.PENDING:
                delivery.carry_over(change, answer, question)
            return None
        _abandon(change, task, approval, questions.OVERTAKEN)
        # A refusal that never arrived must not give way to a typed yes.
        if request or approval.status not in (Status.REJECTED, Status.EXPIRED):
            _release(change, approval)
    if not request:
        return None
    # Once the hold had ended, a message from before the request would be read as its answer.
    _withdraw_replies(change, task, outbox.HELD)
    return _open(change, task, question, request)


def _present(change: Change, approval: Approval) -> None:
    """Put a new request before the rules, and before people unless the rules decide it."""
    decision: Decision | None = None
    with contained(f"Applying rules to approval {approval.pk}"):
        decision = rulings.decide_new(approval)
    if not decision:
        signals.opened.send(Approval, approval=approval)
        return
    status = Status.REJECTED if decision.outcome == Outcome.REJECT else Status.APPROVED
    approval.by_rule = True
    detail = present(decision=str(decision.pk), rules=decision.rules, reason=decision.rationale)
    audit(None, status, approval, status=status, by=decision.username, **detail)
    deliver(change, approval, status, decision, None)
    settle(change, approval, status)


def _follow_reply(change: Change, command: Command) -> None:
    """A reply that needs approval has one for as long as it waits."""
    approval = Approval.objects.filter(question__command=command).first()
    if command.task and not approval and command.awaits_approval:
        approval = _open(change, command.task, command.entry, _request_for(command, command.task))
        signals.opened.send(Approval, approval=approval)
    elif approval and approval.is_pending and command.status == Delivery.FAILED:
        audit(None, "superseded", approval)
        settle(change, approval, Status.SUPERSEDED)


def _request_for(reply: Command, task: Task) -> Request:
    action = SendReply([write_part(part) for part in reply.entry.content])
    try:
        check_length(write_action(action))
    except Malformed:
        raise Invalid("This reply needs approval, and is too long to be read for that.") from None
    asked = wording_of(task.question)[:_LONGEST_QUOTE]
    return Request(
        title=f"Send {reply.user}'s reply",
        summary=asked and f"The agent asked: {asked}",
        action=action,
        format=REPLY,
    )


def _open(change: Change, task: Task, question: Entry, request: Request) -> Approval:
    title = one_line(request.title.strip(), TITLE_LENGTH)
    whole_title = [request.title] if len(request.title) > TITLE_LENGTH else []
    approval = Approval.objects.create(
        task=task,
        conversation=change.conversation,
        agent=task.agent,
        skill_id=task.skill_id,
        question=question,
        title=title,
        summary="\n\n".join(filter(None, [*whole_title, request.summary])),
        risk=request.risk,
        format=request.format,
        asked=[to_stored(part) for part in request_parts(question.content)],
        editable=list(request.editable),
        reply_on_reject=request.reply_on_reject,
        request_digest=_digest(request),
        expires_at=timezone.now() + timedelta(seconds=request.seconds),
    )
    add_revision(approval, request.action)
    Tool.objects.bulk_create(
        Tool(approval=approval, name=name) for name in tool_names(request.action)
    )
    change.conversation.hold = change.conversation.hold or str(approval.pk)
    audit(None, "requested", approval)
    return approval


def _abandon(change: Change, task: Task, approval: Approval, reason: str) -> None:
    """The agent no longer waits for this approval, so no answer to it may reach the agent."""
    if approval.is_pending:
        audit(None, "superseded", approval)
        settle(change, approval, Status.SUPERSEDED)
        if approval.is_for_reply:
            _withdraw_replies(change, task, reason)
    else:
        _withdraw_replies(change, task, reason)


def _withdraw_replies(change: Change, task: Task, reason: str) -> None:
    for command in task.commands.filter(action=Action.SEND, status=Delivery.PENDING):
        outbox.set_status(change, command, Delivery.FAILED, reason)


def _release(change: Change, approval: Approval) -> None:
    approval.holds = False
    save(change, approval)
    holding = change.conversation.approvals.filter(holds=True).order_by("created_at")
    change.conversation.hold = str(holding.values_list("pk", flat=True).first() or "")


def _digest(request: Request) -> str:
    terms = [request.title, request.summary, request.risk, request.reply_on_reject]
    return exactjson.digest([*terms, digest_of(request.action)])
