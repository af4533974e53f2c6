"""Stores a notice in the transaction of what it is about, and leaves the rest to a job."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from django.db.models import Q

from taskbay import background
from taskbay.accounts.models import User
from taskbay.approvals.models import Approval
from taskbay.db.due import fallback
from taskbay.inbox.models import Escalation, Note, Subject
from taskbay.notifications import audience
from taskbay.notifications.models import Dispatch, Notice, Notification, Topic
from taskbay.notifications.unread import mark_read
from taskbay.protocol.events import PAUSED, State
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Command, Share, Task

_MOST_WARNING = timedelta(hours=1)


def is_concerned(change: Change) -> bool:
    return bool(_resumed(change) or any(_notices_of(change)))


def on_change(change: Change, **_: object) -> None:
    if resumed := _resumed(change):
        _retire(Q(task__in=resumed, approval=None, topic__in=[Topic.QUESTION, Topic.ESCALATION]))
    _post(*_notices_of(change))


def on_assignment(subject: Subject, user: User, by: User, **_: object) -> None:
    if user != by:
        _post(notice_about(subject, Topic.ASSIGNMENT, assignee=user, approval=_asked_by(subject)))


def on_change_of_hands(subject: Subject, **_: object) -> None:
    about = Q(task=subject, command=None) if isinstance(subject, Task) else Q(command=subject)
    given = Notice.objects.filter(about, topic__in=[Topic.ASSIGNMENT, Topic.COVER])
    _withdraw(Q(pk__in=[notice.pk for notice in given if not audience.is_current(notice)]))


def on_handover(subject: Subject, user: User, **_: object) -> None:
    _post(notice_about(subject, Topic.COVER, assignee=user, approval=_asked_by(subject)))


def on_unattended(subject: Subject, by: User | None, **_: object) -> None:
    """The call goes out again, in place of the one that people left to its holder."""
    if not (task := Task.objects.filter(pk=subject.pk).first()):
        return
    approval = _asked_by(task)
    if approval or task.is_waiting:
        topic = Topic.APPROVAL if approval else Topic.QUESTION
        _withdraw(Q(task=task, topic=topic))
        _post(notice_about(task, topic, approval=approval, actor=by))


def on_escalation(escalation: Escalation, **_: object) -> None:
    task = escalation.task
    _post(notice_about(task, Topic.ESCALATION, approval=_asked_by(task), team=escalation.team))


def on_overdue(task: Task, **_: object) -> None:
    _post(notice_about(task, Topic.OVERDUE))


def on_mention(note: Note, user: User, **_: object) -> None:
    fields = {"approval": note.approval, "assignee": user, "actor": note.author}
    _post(notice_about(note.task, Topic.MENTION, **fields))


def on_share(share: Share, by: User, **_: object) -> None:
    conversation = share.conversation
    notice = Notice(
        topic=Topic.OPENING if share.purpose else Topic.SHARE,
        agent_id=conversation.agent_id,
        skill_id=conversation.skill_id,
        conversation=conversation,
        assignee_id=conversation.started_by_id if share.purpose else share.user_id,
        team_id=share.team_id,
        actor=by,
        due_at=fallback(),
    )
    _post(notice)


def on_request(approval: Approval, **_: object) -> None:
    _post(notice_about(approval.task, Topic.APPROVAL, approval=approval))
    warning = min((approval.expires_at - approval.created_at) / 4, _MOST_WARNING)
    due_at = approval.expires_at - warning
    notice_about(approval.task, Topic.EXPIRY, approval=approval, due_at=due_at).save()


def on_first_approval(approval: Approval, **_: object) -> None:
    _withdraw(Q(approval=approval, topic=Topic.APPROVAL))
    _post(notice_about(approval.task, Topic.APPROVAL, approval=approval))


def on_settlement(approval: Approval, **_: object) -> None:
    _retire(Q(approval=approval, topic__in=[Topic.APPROVAL, Topic.EXPIRY, Topic.ESCALATION]))


def notice_about(subject: Subject, topic: Topic, **fields: object) -> Notice:
    is_task = isinstance(subject, Task)
    return Notice(
        topic=topic,
        agent_id=subject.agent_id,
        skill_id=subject.skill_id,
        conversation_id=subject.conversation_id,
        task_id=subject.pk if isinstance(subject, Task) else subject.task_id,
        command_id=None if is_task else subject.pk,
        turn=subject.turn,
        **{"due_at": fallback()} | fields,
    )


def hurry(job: str, *arguments: int) -> None:
    background.hurry(f"taskbay.notifications.jobs.{job}", *arguments)


def _asked_by(subject: Subject) -> Approval | None:
    return Approval.objects.pending().filter(task=subject.pk).first()


def _resumed(change: Change) -> list[UUID]:
    return [pk for pk, move in change.moves.items() if move.was in PAUSED]


def _notices_of(change: Change) -> Iterator[Notice]:
    for move in change.moves.values():
        if move.task.is_waiting:
            yield notice_about(move.task, Topic.QUESTION)
        elif _has_failed(move.task):
            yield notice_about(move.task, Topic.FAILURE)
    repeated = {command.repeats_id for command in change.commands}
    for command in set(change.commands):
        if command.needs_attention and not command.withdrawn and command.pk not in repeated:
            yield notice_about(command, Topic.FAILURE, **_for_outsiders(change, command))


def _for_outsiders(change: Change, command: Command) -> dict[str, str]:
    """An outsider who decided may alone be able to deliver it again, and reads only the request."""
    if not (command.outcome and change.conversation.private):
        return {}
    return {"approval_id": command.metadata["approval"]["requestId"]}


def _has_failed(task: Task) -> bool:
    return task.state in (State.FAILED, State.REJECTED) or (task.forgotten and not task.is_finished)


def _post(*notices: Notice) -> None:
    for notice in Notice.objects.bulk_create(notices):
        hurry("spread", notice.pk)


def _retire(which: Q) -> None:
    """What one person has dealt with is no longer news to the others."""
    mark_read(Notification.objects.filter(notice__in=Notice.objects.filter(which)))


def _withdraw(which: Q) -> None:
    """Retire notices for good, even if what they say should become true again."""
    _retire(which)
    notices = Notice.objects.filter(which)
    notices.exclude(due_at=None).update(due_at=None)
    Dispatch.objects.filter(notice__in=notices).exclude(due_at=None).update(due_at=None)
