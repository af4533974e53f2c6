"""What a linked person does with a message. Each goes through `decide` or `submit`."""

from dataclasses import dataclass
from typing import Self
from uuid import UUID

from taskbay.accounts.models import User
from taskbay.approvals.decisions import Verdict, decide, denial_reason
from taskbay.approvals.models import Approval, Outcome
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound
from taskbay.slack.models import Message
from taskbay.tasks.choices import asked_in
from taskbay.tasks.commands import questions
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Task

_GONE = "This cannot be dealt with from Slack. Open it in Taskbay."


@dataclass(frozen=True, slots=True)
class Shown:
    """A message, and the revision or the digest of the question that its button stood under."""

    message: Message
    seen: str

    @classmethod
    def find(cls, value: str) -> Self:
        """Raises `NotFound`, also where a button has yet to be taken down."""
        pk, _, seen = value.partition(":")
        try:
            message = Message.objects.select_related("conversation").get(pk=UUID(pk))
        except (ValueError, Message.DoesNotExist):
            raise NotFound(_GONE) from None
        route = message.route
        if message.conversation.private or not (route and route.shows_content):
            raise NotFound(_GONE)
        return cls(message, seen)


def approve(user: User, shown: Shown, key: str) -> None:
    verdict = Verdict(outcome=Outcome.APPROVE, revision=_revision(shown), key=key)
    decide(user, _approval(user, shown), verdict)


def rejectable(user: User, shown: Shown) -> Approval:
    """Spares a person the writing of a reason that `reject` would refuse."""
    approval = _approval(user, shown)
    if reason := denial_reason(user, approval):
        raise Forbidden(reason)
    if not approval.is_pending:
        raise Conflict(f"This request is closed: it is already {approval.status}.")
    if approval.revision != _revision(shown):
        raise Conflict("This request has been edited. Read it again, then decide.")
    return approval


def reject(user: User, shown: Shown, reason: str, key: str) -> None:
    if not (reason := reason.strip()):
        raise Invalid("Give a reason for rejecting this.")
    verdict = Verdict(outcome=Outcome.REJECT, revision=_revision(shown), rationale=reason, key=key)
    decide(user, _approval(user, shown), verdict)


def choose(user: User, shown: Shown, number: str, key: str) -> None:
    pk, turn = shown.message.task_id, shown.message.turn
    task = Task.objects.readable_by(user).filter(pk=pk).first() if pk else None
    if not task or turn is None:
        raise NotFound("You have no access to this question.")
    asked = asked_in(task, turn)
    choice = {str(n): each for n, each in enumerate(asked.choices)}.get(number)
    if not choice or asked.digest != shown.seen:
        raise questions.refusal(questions.OVERTAKEN)
    submission = Submission(
        agent=task.agent,
        parts=(choice.part,),
        question_id=questions.id_of(task.pk, turn),
        structured=True,
        filled_form=choice.filled_form,
        key=key,
    )
    submit(user, submission)


def _approval(user: User, shown: Shown) -> Approval:
    pk = shown.message.approval_id
    if not (pk and (approval := Approval.objects.readable_by(user).filter(pk=pk).first())):
        raise NotFound("You have no access to this request.")
    if approval.warning:  # The message is older than the warning, so nobody has read that.
        raise Conflict(f"{approval.warning} {_GONE}")
    return approval


def _revision(shown: Shown) -> int:
    if not (shown.seen.isdecimal() and len(shown.seen) < 10):
        raise NotFound(_GONE)
    return int(shown.seen)
