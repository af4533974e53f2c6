"""Who has a say on an approval, as filters for users and for approvals."""

import uuid
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet

from taskbay.accounts.models import Team, User
from taskbay.agents.access import holders
from taskbay.agents.models import Level
from taskbay.approvals.models.policies import Policy
from taskbay.approvals.rules.models import Requirement
from taskbay.db.subqueries import ExistsForRow
from taskbay.tasks.models import Conversation, Task
from taskbay.tasks.models.conversations import insiders


def people_with_say(
    approval: uuid.UUID | OuterRef,
    agent: uuid.UUID | OuterRef,
    skill_id: str | OuterRef,
    conversation: uuid.UUID | OuterRef,
    task: uuid.UUID | OuterRef,
) -> QuerySet[User]:
    policy = Policy.objects.filter(agent=agent)
    required = Requirement.objects.filter(approval=approval)
    started = Task.objects.filter(pk=task, started_by=OuterRef("pk"))
    return holders(agent, skill_id, Level.OPERATE).filter(
        open_to_teams(policy, required, Q(team__members=OuterRef("pk"))),
        ~ExistsForRow(policy.filter(bar_starter=True)) | ~ExistsForRow(started),
        insiders(conversation) | needs_outsiders(agent, required, conversation),
    )


def open_to_teams(policy: QuerySet[Any], required: QuerySet[Any], is_own: Q) -> Q:
    """Neither the policy nor a rule names a team, or one of them names the person's own."""
    named = Q(team__isnull=False)
    for_anyone = Q(~ExistsForRow(policy.filter(named)), ~ExistsForRow(required.filter(named)))
    return (
        for_anyone
        | Q(ExistsForRow(policy.filter(is_own)))
        | Q(ExistsForRow(required.filter(is_own)))
    )


def needs_outsiders(
    agent: uuid.UUID | OuterRef, required: QuerySet[Requirement], conversation: uuid.UUID | OuterRef
) -> Q:
    """Whether a private conversation's owner cannot settle its approval alone."""
    owner = Conversation.objects.filter(pk=conversation)
    for_owner = owner.filter(started_by__teams=F("agent__approval_policy__team"))
    policy = Policy.objects.filter(agent=agent)
    with_owner = Team.objects.filter(
        pk=OuterRef("team"), members=OuterRef("approval__conversation__started_by")
    )
    return (
        Q(ExistsForRow(policy.filter(Q(two_people=True) | Q(bar_starter=True))))
        | Q(ExistsForRow(policy.filter(team__isnull=False)), ~ExistsForRow(for_owner))
        | Q(
            ExistsForRow(
                required.filter(Q(people__gt=1) | Q(~ExistsForRow(with_owner), team__isnull=False))
            )
        )
    )
