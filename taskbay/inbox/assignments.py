"""Who has what. Having a subject tells the others so; it keeps none of them from acting."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from taskbay.accounts.models import User, folded
from taskbay.agents.access import may_operate
from taskbay.agents.models import Level
from taskbay.approvals.models import Approval, deciders
from taskbay.audit.log import record
from taskbay.background import contained
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.inbox import deadlines, signals
from taskbay.inbox.items import wake
from taskbay.inbox.models import Absence, Assignment, Item, Subject, naming
from taskbay.inbox.stand_ins import Roster
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.models import Command, Task
from taskbay.tasks.privacy import people_with


def holder_of(subject: Subject) -> User | None:
    assignment = Assignment.objects.select_related("user").filter(pk=subject.pk).first()
    return assignment.user if assignment else None


def candidates(subject: Subject) -> QuerySet[User]:
    """Everyone who could act on it now."""
    if approval := Approval.objects.pending().filter(task=subject.pk).first():
        return deciders(approval)
    return people_with(subject, Level.OPERATE)


def assignees(by: User, subject: Subject) -> list[tuple[User, Absence | None]]:
    """Those to whom a person could assign it, each with their absence if they are away."""
    _check_may_operate(by, subject)
    away = Roster().absences
    return [(each, away.get(each.pk)) for each in candidates(subject)]


def claimable_task(user: User, task_id: UUID) -> Task | None:
    """Also a private task whose request an outsider must decide. Show them nothing of it."""
    item = Item.objects.readable_by(user).filter(task=task_id).first()
    return item.task if item else Task.objects.readable_by(user).filter(pk=task_id).first()


def claim(user: User, subject: Subject) -> None:
    with _handling(user, subject) as holder:
        able = candidates(subject)
        if holder == user:
            return
        if holder and able.contains(holder) and not Roster().is_away(holder.pk):
            raise Conflict(f"This is already assigned to {holder}.", code="claimed")
        if not able.contains(user):
            raise Forbidden("This approval waits for someone else's decision.")
        _give(subject, user, "claimed", by=user)
        _arrange_cover(subject)


def assign(by: User, subject: Subject, username: str) -> None:
    """Give a subject to a person or, with no name, to nobody, whoever has it now."""
    with _handling(by, subject) as holder:
        user = candidates(subject).filter(folded_username=folded(username)).first()
        if username and not user:
            raise Invalid("That person could not act on this. Choose someone else.")
        if user and user != holder:
            _give(subject, user, "assigned", by=by)
            signals.assigned.send(Assignment, subject=subject, user=user, by=by)
            _arrange_cover(subject)
        elif holder and not user:
            _take(subject, holder, by=by)
            signals.unattended.send(Assignment, subject=subject, by=by)


def set_due(by: User, task: Task, due_at: datetime | None) -> None:
    with _handling(by, task):
        deadlines.store(by, task, due_at)


def release(user: User, subject: Subject) -> None:
    with _handling(user, subject) as holder:
        if holder not in (None, user):
            raise Conflict(f"This is now assigned to {holder}.", code="claimed")
        if holder:
            _take(subject, holder, by=user)
            signals.unattended.send(Assignment, subject=subject, by=user)


def dismiss(user: User, command: Command) -> None:
    """Take an uncertain delivery out of the inbox. It can still be sent again."""
    with _handling(user, command):
        Item.objects.filter(pk=command.pk).delete()
        record(user, "command.dismissed", command)
        wake()


def free_for_deciders(approval: Approval, **_: object) -> None:
    """An approval must not rest with a person who cannot decide on it."""
    # All who can decide are about to hear of it, so a release needs no word of its own.
    if not _free(approval.task):
        _arrange_cover(approval.task, quietly=True)


def free_from_outsider(approval: Approval, **_: object) -> None:
    """Someone who had a private task only to decide can no longer see it, let alone release it."""
    if approval.private:
        _free(approval.task)


def on_change(change: Change, **_: object) -> None:
    """Take open work from those whom its conversation has just shut out."""
    if not change.privacy_changed:
        return
    conversation = change.conversation
    held = Assignment.objects.values("pk")
    sends = conversation.commands.filter(pk__in=Item.objects.values("pk"))
    subjects: list[Subject] = [*conversation.tasks.unfinished().filter(pk__in=held), *sends]
    for subject in subjects:
        if _free(subject):
            signals.unattended.send(Assignment, subject=subject, by=None)
        else:
            _arrange_cover(subject)


def free_stranded() -> None:
    """Release what waits on a person who has lost the grant, the role or the team to act on it."""
    waiting = Assignment.objects.filter(pk__in=Item.objects.values("pk"))
    for assignment in waiting.select_related("user", "task", "command"):
        subject = assignment.task or assignment.command
        with contained(f"Checking the holder of {assignment.pk}"):
            if subject and not candidates(subject).contains(assignment.user):
                with changing(subject.conversation_id):
                    if _free(subject):
                        signals.unattended.send(Assignment, subject=subject, by=None)


def review_cover() -> None:
    """Pass on the open work of those who are away, and give it back to those who have returned."""
    concerned = Q(away=True) | Q(user__in=Absence.objects.values("user"))
    is_open = Q(task__isnull=False, task__finished_at=None) | Q(pk__in=Item.objects.values("pk"))
    roster = Roster()
    for each in Assignment.objects.filter(concerned, is_open).select_related("task", "command"):
        subject = each.task or each.command
        with contained(f"Finding a stand-in for {each.pk}"):
            if subject and _cover_for(each, subject, roster) != (each.away, each.stand_in_id):
                with changing(subject.conversation_id):
                    _arrange_cover(subject)


def _cover_for(assignment: Assignment, subject: Subject, roster: Roster) -> tuple[bool, int | None]:
    """What its `away` and `stand_in` should be."""
    if not roster.is_away(assignment.user_id):
        return False, None
    stand_in = roster.stand_in(assignment.user_id, candidates(subject))
    return True, stand_in.pk if stand_in else None


def _arrange_cover(subject: Subject, *, quietly: bool = False) -> None:
    """The caller holds the conversation's lock."""
    if not (assignment := Assignment.objects.filter(pk=subject.pk).first()):
        return
    cover = _cover_for(assignment, subject, Roster())
    if cover == (assignment.away, assignment.stand_in_id):
        return
    assignment.away, assignment.stand_in_id = cover
    assignment.save()
    signals.changed_hands.send(Assignment, subject=subject)
    if assignment.stand_in:
        signals.handed_over.send(Assignment, subject=subject, user=assignment.stand_in)
    elif assignment.away and not quietly:
        signals.unattended.send(Assignment, subject=subject, by=assignment.user)
    wake()


def _free(subject: Subject) -> bool:
    holder = holder_of(subject)
    if not holder or candidates(subject).contains(holder):
        return False
    _take(subject, holder, by=None)
    return True


def _check_may_operate(user: User, subject: Subject) -> None:
    if not may_operate(user, subject.agent, subject.skill_id):
        raise Forbidden("You may read this, but not operate it.")


@contextmanager
def _handling(user: User, subject: Subject) -> Iterator[User | None]:
    """Lock the subject's conversation, and give its holder as it is under that lock."""
    _check_may_operate(user, subject)
    with transaction.atomic(), changing(subject.conversation_id):
        if isinstance(subject, Task):
            if not Task.objects.unfinished().contains(subject):
                raise Conflict("The task has already ended.", code="finished")
        elif not Item.objects.filter(pk=subject.pk).exists():
            raise Conflict("That send has already been dealt with.")
        yield holder_of(subject)


def _give(subject: Subject, user: User, verb: str, *, by: User) -> None:
    Assignment(user=user, **naming(subject)).save()
    record(by, f"{subject._meta.model_name}.{verb}", subject, holder=user.username)
    signals.changed_hands.send(Assignment, subject=subject)
    wake()


def _take(subject: Subject, holder: User, *, by: User | None) -> None:
    Assignment.objects.filter(pk=subject.pk).delete()
    record(by, f"{subject._meta.model_name}.released", subject, holder=holder.username)
    signals.changed_hands.send(Assignment, subject=subject)
    wake()
