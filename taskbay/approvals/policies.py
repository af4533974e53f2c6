"""Setting an agent's policy, and saying what that has covered."""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Max

from taskbay.accounts.models import Team, User
from taskbay.agents.models import Agent
from taskbay.approvals.models import REPLY, Policy
from taskbay.audit.log import record
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Json
from taskbay.protocol.requests import FORMATS
from taskbay.tasks.changes import lock_agent


@dataclass(frozen=True, slots=True)
class Recognised:
    """An agent's requests for approval in one format."""

    format: str
    count: int
    last_at: datetime

    @property
    def label(self) -> str:
        return FORMATS[self.format].LABEL


@transaction.atomic
def set_policy(
    agent: Agent,
    *,
    team: Team | None,
    people: int,
    bar_starter: bool,
    every_reply: bool,
    by: User,
    escalate_after_seconds: int | None = None,
    escalate_to: Team | None = None,
) -> Policy:
    if bool(escalate_after_seconds) != bool(escalate_to):
        raise Invalid("Escalation needs both a wait and a team.")
    lock_agent(agent.pk)
    policy = Policy.of(agent.pk)
    verb = "changed" if policy.pk else "added"
    policy.team, policy.bar_starter, policy.every_reply = team, bar_starter, every_reply
    policy.two_people, policy.people = people > 1, max(people, 2)
    policy.escalate_after_seconds, policy.escalate_to = escalate_after_seconds, escalate_to
    policy.save()
    record(by, f"policy.{verb}", policy, **audit_detail(policy))
    return policy


def audit_detail(policy: Policy) -> dict[str, Json]:
    return {
        "team": policy.team.name if policy.team else None,
        "twoPeople": policy.two_people,
        "people": policy.people_needed,
        "barStarter": policy.bar_starter,
        "everyReply": policy.every_reply,
        "escalateAfterSeconds": policy.escalate_after_seconds,
        "escalateTo": policy.escalate_to.name if policy.escalate_to else None,
    }


def recognised(agent: Agent, reader: User) -> list[Recognised]:
    by_format = agent.approvals.readable_by(reader).exclude(format=REPLY).values_list("format")
    counted = by_format.annotate(Count("pk"), last=Max("created_at")).order_by("-last")
    return [Recognised(*row) for row in counted]


def covers_nothing(agent: Agent) -> bool:
    """Whether its policy narrows who may decide, and nothing has come under that so far."""
    policy = Policy.of(agent.pk)
    narrows = bool(policy.team_id or policy.two_people or policy.bar_starter)
    return narrows and not policy.every_reply and not agent.approvals.exclude(format=REPLY).exists()
