"""Who may decide on an agent's approvals."""

from typing import Self
from uuid import UUID

from ninja import Router
from pydantic import Field

from taskbay.agents.models import Agent
from taskbay.api.agents import managed_agent, readable_agent
from taskbay.api.grants import team_named
from taskbay.api.openapi import refusals
from taskbay.api.schema import Input, Output
from taskbay.approvals import policies
from taskbay.approvals.models import LONGEST_WAIT_SECONDS, MOST_PEOPLE, Policy
from taskbay.web.auth import ApiRequest

router = Router(tags=["Approvals"], by_alias=True)


class NewPolicy(Input):
    """It replaces the policy, so a field that is left out takes its default."""

    team: str | None = Field(None, max_length=150, description="Only its members may decide.")
    people: int = Field(1, ge=1, le=MOST_PEOPLE, strict=True, description="How many must agree.")
    bar_starter: bool = Field(False, strict=True)
    every_reply: bool = Field(False, strict=True, description="Replies need approval too.")
    escalate_after_seconds: int | None = Field(None, ge=1, le=LONGEST_WAIT_SECONDS, strict=True)
    escalate_to: str | None = Field(None, max_length=150, description="A team. It needs the wait.")


class PolicyDetail(Output):
    team: str | None
    people: int
    bar_starter: bool
    every_reply: bool
    escalate_after_seconds: int | None
    escalate_to: str | None

    @classmethod
    def of(cls, agent: Agent) -> Self:
        policy = Policy.of(agent.pk)
        return cls(
            team=policy.team.name if policy.team else None,
            people=policy.people_needed,
            bar_starter=policy.bar_starter,
            every_reply=policy.every_reply,
            escalate_after_seconds=policy.escalate_after_seconds,
            escalate_to=policy.escalate_to.name if policy.escalate_to else None,
        )


@router.get("/agents/{uuid:agent_id}/policy", response=PolicyDetail, openapi_extra=refusals(404))
def get_policy(request: ApiRequest, agent_id: UUID) -> PolicyDetail:
    return PolicyDetail.of(readable_agent(request.auth, agent_id))


@router.put(
    "/agents/{uuid:agent_id}/policy", response=PolicyDetail, openapi_extra=refusals(400, 403, 404)
)
def put_policy(request: ApiRequest, agent_id: UUID, body: NewPolicy) -> PolicyDetail:
    """It applies to requests that are already pending, and binds admins too."""
    agent = managed_agent(request.auth, agent_id)
    policies.set_policy(
        agent,
        team=team_named(body.team) if body.team else None,
        people=body.people,
        bar_starter=body.bar_starter,
        every_reply=body.every_reply,
        escalate_after_seconds=body.escalate_after_seconds,
        escalate_to=team_named(body.escalate_to, "escalateTo") if body.escalate_to else None,
        by=request.auth,
    )
    return PolicyDetail.of(agent)
