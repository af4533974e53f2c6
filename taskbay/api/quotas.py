"""How much of the installation an agent may take."""

from typing import Annotated, Self
from uuid import UUID

from ninja import Router
from pydantic import Field

from taskbay.agents.models import Agent
from taskbay.api.agents import managed_agent
from taskbay.api.openapi import refusals
from taskbay.api.schema import Input, Output
from taskbay.api.scopes import ADMIN
from taskbay.tasks import quotas
from taskbay.tasks.models import Quota
from taskbay.tasks.models.quotas import LARGEST_LIMIT
from taskbay.web.auth import ApiRequest

router = Router(tags=["Agents"], auth=ADMIN, by_alias=True)

Limit = Annotated[int, Field(ge=1, le=LARGEST_LIMIT, strict=True)]


class QuotaChanges(Input):
    """A limit that is left out stays as it is."""

    storage_mb: Limit | None = None
    task_mb: Limit | None = None
    open_tasks: Limit | None = None


class Usage(Output):
    storage_bytes: int
    open_tasks: int


class QuotaDetail(Output):
    storage_mb: int
    task_mb: int
    open_tasks: int
    used: Usage

    @classmethod
    def of(cls, agent: Agent) -> Self:
        quota = Quota.of(agent.pk)
        used = Usage(storage_bytes=quota.used_bytes, open_tasks=quotas.open_tasks(agent.pk))
        return cls(used=used, **{name: getattr(quota, name) for name in Quota.LIMITS})


@router.get("/agents/{uuid:agent_id}/quota", response=QuotaDetail, openapi_extra=refusals(403, 404))
def get_quota(request: ApiRequest, agent_id: UUID) -> QuotaDetail:
    return QuotaDetail.of(managed_agent(request.auth, agent_id))


@router.patch(
    "/agents/{uuid:agent_id}/quota", response=QuotaDetail, openapi_extra=refusals(400, 403, 404)
)
def change_quota(request: ApiRequest, agent_id: UUID, body: QuotaChanges) -> QuotaDetail:
    """A lower limit deletes nothing. It stops a task when that next grows."""
    agent = managed_agent(request.auth, agent_id)
    quotas.set_limits(agent, by=request.auth, **body.model_dump(exclude_none=True))
    return QuotaDetail.of(agent)
