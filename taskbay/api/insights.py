"""Figures about approvals."""

from collections import Counter
from typing import Self
from uuid import UUID

from ninja import Query, Router
from pydantic import BaseModel, Field

from taskbay.api.agents import readable_agent
from taskbay.api.openapi import refusals
from taskbay.api.schema import Id, Output
from taskbay.approvals.insights import PERIODS, USUAL_DAYS, Fate, Insights, insights_for
from taskbay.db.reads import snapshot
from taskbay.web.auth import ApiRequest

router = Router(tags=["Approvals"], by_alias=True)


class InsightFilters(BaseModel):
    days: int = Field(USUAL_DAYS, ge=1, le=max(PERIODS), description="Today is the last.")
    agent_id: UUID | None = Field(None, alias="agentId")


class Fates(Output):
    approved: int
    approved_by_rule: int
    rejected: int
    rejected_by_rule: int
    expired: int
    superseded: int
    pending: int

    @classmethod
    def of(cls, counts: Counter[Fate], **more: str) -> Self:
        return cls.model_validate({fate.name.lower(): counts[fate] for fate in Fate} | more)


class DayFates(Fates):
    day: str = Field(description="On which the requests were made, in UTC.")


class AgentWait(Output):
    agent_id: Id
    agent: str
    requests: int
    median_seconds: int
    longest_seconds: int


class RuleCandidate(Output):
    agent_id: Id
    agent: str
    tool: str
    approvals: int


class InsightsDetail(Output):
    totals: Fates
    days: list[DayFates] = Field(description="Oldest first.")
    waits: list[AgentWait] = Field(description="For people. The slowest first.")
    candidates: list[RuleCandidate] = Field(description="Tools that people always approve.")

    @classmethod
    def of(cls, found: Insights) -> Self:
        return cls(
            totals=Fates.of(found.totals),
            days=[DayFates.of(counts, day=str(day)) for day, counts in found.days.items()],
            waits=[
                AgentWait(
                    agent_id=wait.agent_id,
                    agent=wait.agent,
                    requests=wait.requests,
                    median_seconds=round(wait.median.total_seconds()),
                    longest_seconds=round(wait.longest.total_seconds()),
                )
                for wait in found.waits
            ],
            candidates=[RuleCandidate(**each._asdict()) for each in found.candidates],
        )


@router.get("/insights", response=InsightsDetail, openapi_extra=refusals(400, 404))
def get_insights(request: ApiRequest, filters: Query[InsightFilters]) -> InsightsDetail:
    """Of the requests that you may read."""
    with snapshot():
        agent = readable_agent(request.auth, filters.agent_id) if filters.agent_id else None
        return InsightsDetail.of(insights_for(request.auth, filters.days, agent))
