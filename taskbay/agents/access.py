"""What grants allow, and giving and taking them."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import Combinable

from taskbay.accounts.models import Role, Team, User
from taskbay.accounts.statements import built_once
from taskbay.agents.models import Agent, Grant, Level
from taskbay.audit.log import record
from taskbay.errors import Invalid


@built_once
def covered(user: User, level: Level = Level.READ) -> Q:
    """A filter for any model with `agent` and `skill_id`: the rows that the user's grants cover."""
    if user.is_admin:
        return Q()
    grants = Grant.objects.held_by(user, level).filter(agent=OuterRef("agent"))
    return Q(Exists(grants.filter(Q(skill_id="") | Q(skill_id=OuterRef("skill_id")))))


def holders(
    agent_id: UUID | Combinable, skill_id: str | Combinable, level: Level = Level.READ
) -> QuerySet[User]:
    """Everyone whose grants cover work of that agent and skill: `covered`, the other way round."""
    grants = Grant.objects.filter(agent=agent_id, skill_id__in=["", skill_id])
    users = User.objects.filter(is_active=True)
    if level is Level.OPERATE:
        grants, users = grants.filter(level=level), users.exclude(role=Role.VIEWER)
    held = grants.filter(Q(user=OuterRef("pk")) | Q(team__members=OuterRef("pk")))
    return users.filter(Q(role=Role.ADMIN) | Q(Exists(held)))


def operable_skills(user: User, agent: Agent) -> set[str]:
    """The skills that the user may operate. The empty id stands for the whole agent."""
    if user.is_admin:
        return {""}
    grants = Grant.objects.held_by(user, Level.OPERATE).filter(agent=agent)
    return set(grants.values_list("skill_id", flat=True))


def may_operate(user: User, agent: Agent, skill_id: str = "") -> bool:
    return not operable_skills(user, agent).isdisjoint({"", skill_id})


@transaction.atomic
def give_grant(
    agent: Agent, holder: User | Team, level: str, skill_id: str = "", *, by: User | None = None
) -> Grant:
    """Give a grant, or change the level of the one that the holder has."""
    if skill_id:
        try:
            agent.check_skill(skill_id)
        except ValidationError as error:
            raise Invalid(error.messages[0]) from None
    grant, _ = holder.grants.update_or_create(
        agent=agent, skill_id=skill_id, defaults={"level": level}
    )
    record(by, "grant.given", grant)
    return grant


@transaction.atomic
def revoke_grant(grant: Grant, *, by: User | None = None) -> None:
    record(by, "grant.revoked", grant)
    grant.delete()
