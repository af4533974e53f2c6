"""Who has what. Having a subject tells the others so; it keeps none of them from acting."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.agents.models import Level
from taskbay.approvals.models import Approval, deciders
from taskbay.audit.log import record
from taskbay.background import contained
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.inbox.items import wake
from taskbay.inbox.models import Assignment, Item, Subject, naming
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Command, Task
from taskbay.tasks.privacy import people_with

# Sent with `subject`, `user` and `by`, inside the transaction.
assigned = Signal()


def holder_of(subject: Subject) -> User | None:
    assignment = Assignment.objects.select_related("user").filter(pk=subject.pk).first()
    return assignment.user if assignment else None


def candidates(subject: Subject) -> QuerySet[User]:
    """Everyone who could act on it now."""
    if approval := Approval.objects.pending().filter(task=subject.pk).first():
        return deciders(approval)
    return people_with(subject, Level.OPERATE)


def claim(user: User, subject: Subject) -> None:
    with _handling(user, subject) as holder:
        able = candidates(subject)
        if holder == user:
            return
        if holder and able.contains(holder):
            raise Conflict(f"{holder} already has this.", code="claimed")
        if not able.contains(user):
            raise Forbidden("This approval waits for someone else's decision.")
        _give(subject, user, "claimed", by=user)


def assign(by: User, subject: Subject, username: str) -> None:
    """Give a subject to a person or, with no name, to nobody, whoever has it now."""
    with _handling(by, subject) as holder:
        user = candidates(subject).filter(username=username).first()
        if username and not user:
            raise Invalid("That person could not act on this. Choose someone else.")
        if user and user != holder:
            _give(subject, user, "assigned", by=by)
            assigned.send(Assignment, subject=subject, user=user, by=by)
        elif holder and not user:
            _take(subject, holder, by=by)


def release(user: User, subject: Subject) -> None:
    with _handling(user, subject) as holder:
        if holder not in (None, user):
            raise Conflict(f"{holder} has this now.", code="claimed")
        if holder:
            _take(subject, holder, by=user)


def dismiss(user: User, command: Command) -> None:
    """Take an uncertain send out of the inbox. Its conversation still offers to send it again."""
    with _handling(user, command):
        Item.objects.filter(pk=command.pk).delete()
        record(user, "command.dismissed", command)
        wake()


def free_for_deciders(approval: Approval, **_: object) -> None:
    """An approval must not rest with a person who cannot decide on it."""
    _free(approval.task)


def free_stranded() -> None:
    """Release what waits on a person who has lost the grant, the role or the team to act on it."""
    waiting = Assignment.objects.filter(pk__in=Item.objects.values("pk"))
    for assignment in waiting.select_related("user", "task", "command"):
        subject = assignment.task or assignment.command
        with contained(f"Checking the holder of {assignment.pk}"):
            if subject and not candidates(subject).contains(assignment.user):
                with changing(subject.conversation_id):
                    _free(subject)


def _free(subject: Subject) -> None:
    holder = holder_of(subject)
    if holder and not candidates(subject).contains(holder):
        _take(subject, holder, by=None)


@contextmanager
def _handling(user: User, subject: Subject) -> Iterator[User | None]:
    """Lock the subject's conversation, and give its holder as it is under that lock."""
    if not may_operate(user, subject.agent, subject.skill_id):
        raise Forbidden("You may read this, but not operate it.")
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
    wake()


def _take(subject: Subject, holder: User, *, by: User | None) -> None:
    Assignment.objects.filter(pk=subject.pk).delete()
    record(by, f"{subject._meta.model_name}.released", subject, holder=holder.username)
    wake()
