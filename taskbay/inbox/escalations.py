"""Calling a team to what has waited too long. That gives its members no access and no say."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.text import get_text_list

from taskbay.accounts.models import Team, User
from taskbay.agents.access import holders
from taskbay.agents.models import Agent, Level
from taskbay.approvals.models import Approval, Policy
from taskbay.approvals.models.say import people_with_say
from taskbay.audit.log import record
from taskbay.inbox import signals
from taskbay.inbox.items import wake
from taskbay.inbox.models import Escalation, Item, is_escalated
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Task
from taskbay.tasks.models.conversations import insiders


def due() -> QuerySet[Item]:
    policies = Policy.objects.filter(escalate_to__isnull=False)
    waits = [
        Q(agent=agent, created_at__lte=timezone.now() - timedelta(seconds=seconds))
        for agent, seconds in policies.values_list("agent", "escalate_after_seconds")
        if seconds
    ]
    if not waits:
        return Item.objects.none()
    late = Item.objects.filter(Q(*waits, _connector=Q.OR), ~is_escalated(), task__isnull=False)
    return late.filter(_is_open_to_team())


def escalate(item: Item) -> None:
    """Unless it was answered or escalated, or its policy changed, before the lock was taken."""
    task = Task.objects.get(pk=item.pk)
    with changing(task.conversation_id):
        team = Policy.of(task.agent_id).escalate_to
        if team and (wait := due().filter(pk=item.pk).first()):
            task.refresh_from_db()
            escalation = Escalation.objects.create(task=task, since=wait.created_at, team=team)
            if approval := Approval.objects.pending().filter(task=task).first():
                record(None, "approval.escalated", approval, team=team.name)
            else:
                record(None, "task.escalated", task, team=team.name)
            signals.escalated.send(Escalation, escalation=escalation)
            wake()


def shortfall(agent: Agent) -> str:
    """What the team that the agent's policy escalates to could not do, if anything."""
    policy = Policy.of(agent.pk)
    if not (team := policy.escalate_to):
        return ""
    skills = {"", *agent.grants.values_list("skill_id", flat=True)}
    able = [holders(agent.pk, skill, Level.OPERATE).filter(teams=team) for skill in skills]
    if not any(each.exists() for each in able):
        return f"Nobody in {team} may operate this agent, so nobody there could act."
    ruled = agent.rules.in_force().values("team")
    asked = Team.objects.filter(Q(pk=policy.team_id) | Q(pk__in=ruled))
    for people in able:
        asked = asked.exclude(members__in=people)
    if names := get_text_list([other.name for other in asked]):
        return (
            f"Nobody in {team} could decide for {names}, whose approval the policy or a rule asks"
            " for. They could answer questions."
        )
    return ""


def _is_open_to_team() -> Q:
    """A filter for items. A private one must not say "Escalated" while nobody there can see it."""
    in_team = Q(teams=OuterRef("agent__approval_policy__escalate_to"))
    inside = User.objects.filter(in_team, insiders(OuterRef(OuterRef("task__conversation"))))
    names = "id", "agent", "skill_id", "conversation", "task"
    called = people_with_say(*(OuterRef(OuterRef(name)) for name in names)).filter(in_team)
    requests = Approval.objects.pending().filter(Exists(called), task=OuterRef("task"))
    return Q(task__conversation__private=False) | Q(Exists(inside)) | Q(Exists(requests))
