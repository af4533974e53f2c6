"""Whom a notice is for, and whether it still is."""

from django.db.models import QuerySet

from taskbay.accounts.models import Role, User
from taskbay.agents.access import holders
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models import deciders
from taskbay.inbox.assignments import holder_of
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
    return True


def able_to_act(notice: Notice) -> QuerySet[User]:
    if notice.approval:
        return deciders(notice.approval)
    return people_with(notice, Level.OPERATE)


def people_for(notice: Notice) -> QuerySet[User]:
    """Only people who may read it."""
    readers, able = people_with(notice), able_to_act(notice)
    match notice.topic:
        case Topic.UNANSWERABLE:
            return readers.filter(role=Role.ADMIN)
        case Topic.ASSIGNMENT:
            return (able if notice.approval else readers).filter(pk__in=[notice.assignee_id])
        case Topic.QUESTION if notice.task and (holder := holder_of(notice.task)):
            return able.filter(pk=holder.pk) or able
        case Topic.FAILURE:
            return readers.filter(pk__in=_involved(notice)) or able
    return able


def has_only_admins(agent: Agent) -> bool:
    """Whether nobody but an admin may answer the agent, on any of its skills."""
    skills = {"", *agent.grants.values_list("skill_id", flat=True)}
    operators = (holders(agent.pk, skill, Level.OPERATE) for skill in skills)
    return not any(each.exclude(role=Role.ADMIN).exists() for each in operators)


def _involved(notice: Notice) -> list[int]:
    task, command = notice.task, notice.command
    holder = holder_of(task) if task else None
    ids = [holder and holder.pk, task and task.started_by_id, command and command.user_id]
    return [pk for pk in ids if isinstance(pk, int)]
