"""Whom a notice is for, and whether it still is."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from taskbay.accounts.models import Role, User
from taskbay.agents.access import holders
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models import deciders, entrusted
from taskbay.inbox.assignments import holder_of
from taskbay.inbox.models import Assignment, Deadline
from taskbay.inbox.stand_ins import Roster
from taskbay.notifications.models import Notice, Topic
from taskbay.tasks.privacy import people_with


def is_current(notice: Notice) -> bool:
    """A call to act lapses once somebody has acted."""
    match notice.topic:
        case Topic.QUESTION if task := notice.task:
            # An approval has a notice of its own.
            asks_approval = task.approvals.filter(question=task.question_id)
            return task.is_waiting and task.turn == notice.turn and not asks_approval.exists()
        case Topic.APPROVAL | Topic.EXPIRY if approval := notice.approval:
            return approval.is_pending
        case Topic.ESCALATION if approval := notice.approval:
            return approval.is_pending
        case Topic.ESCALATION if task := notice.task:
            return task.is_waiting and task.turn == notice.turn
        case Topic.ASSIGNMENT:
            return _assignment(notice).filter(user=notice.assignee_id).exists()
        case Topic.COVER:
            return _assignment(notice).filter(stand_in=notice.assignee_id).exists()
        case Topic.OVERDUE:
            passed = Deadline.objects.filter(task=notice.task_id, due_at__lte=timezone.now())
            return passed.filter(task__finished_at=None).exists()
    return True


def able_to_act(notice: Notice) -> QuerySet[User]:
    if notice.approval:
        return deciders(notice.approval)
    return people_with(notice, Level.OPERATE)


def people_for(notice: Notice) -> QuerySet[User]:
    """Only people who may read the notice."""
    readers, able = _readers(notice), able_to_act(notice)
    match notice.topic:
        case Topic.UNANSWERABLE:
            return readers.filter(role=Role.ADMIN)
        case Topic.SHARE if notice.team_id:
            return readers.filter(teams=notice.team_id)
        case Topic.OPENING:  # Taking the owner's grant or account away first must not hide it.
            return User.objects.filter(pk__in=[notice.assignee_id])
        case Topic.ASSIGNMENT | Topic.COVER | Topic.SHARE:
            return readers.filter(pk__in=[notice.assignee_id])
        case Topic.MENTION if notice.assignee_id:
            stand_in = Roster().stand_in(notice.assignee_id, able)
            return readers.filter(pk__in=[notice.assignee_id, stand_in and stand_in.pk])
        case Topic.ESCALATION:
            return readers.filter(teams__in=[notice.team_id])
        case Topic.QUESTION if notice.task and (holder := holder_of(notice.task)):
            return _with_cover(able.filter(pk=holder.pk), able)
        case Topic.FAILURE | Topic.OVERDUE:
            return _with_cover(readers.filter(pk__in=_involved(notice)), able)
    return able


def has_only_admins(agent: Agent) -> bool:
    """Whether nobody but an admin may answer the agent, on any of its skills."""
    skills = {"", *agent.grants.values_list("skill_id", flat=True)}
    operators = (holders(agent.pk, skill, Level.OPERATE) for skill in skills)
    return not any(each.exclude(role=Role.ADMIN).exists() for each in operators)


def _readers(notice: Notice) -> QuerySet[User]:
    """A private conversation's approval is also for the outsiders who must decide on it."""
    if not (notice.approval and notice.conversation.private):
        return people_with(notice)
    insiders, called = people_with(notice).values("pk"), entrusted(notice.approval).values("pk")
    return User.objects.filter(Q(pk__in=insiders) | Q(pk__in=called))


def _with_cover(meant: QuerySet[User], able: QuerySet[User]) -> QuerySet[User]:
    """With the stand-ins of those who are away. If that leaves nobody there, all who can act."""
    roster, ids = Roster(), set(meant.values_list("pk", flat=True))
    ids |= {stand_in.pk for pk in ids if (stand_in := roster.stand_in(pk, able))}
    if all(map(roster.is_away, ids)):
        return User.objects.filter(Q(pk__in=ids) | Q(pk__in=able.values("pk")))
    return User.objects.filter(pk__in=ids)


def _assignment(notice: Notice) -> QuerySet[Assignment]:
    return Assignment.objects.filter(
        pk__in=[notice.command_id or notice.task_id], task__finished_at=None
    )


def _involved(notice: Notice) -> list[int]:
    task, command = notice.task, notice.command
    holder = holder_of(task) if task else None
    ids = [holder and holder.pk, task and task.started_by_id, command and command.user_id]
    return [pk for pk in ids if isinstance(pk, int)]
