"""Agents' requests for approval, and people's decisions on them."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, WithJsonSchema

from taskbay.api.commands import CommandDetail
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.approvals import decisions
from taskbay.approvals.models import REPLY, Approval, Decision, Outcome, Revision, Status
from taskbay.db.budgets import bytes_in, total_of
from taskbay.db.reads import snapshot
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.fields import Fields
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.serializer import present
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import idempotency_key

router = Router(tags=["Approvals"], by_alias=True)

ActionJson = Annotated[Any, WithJsonSchema({"type": "object"})]


class ApprovalFilters(Paging):
    task_id: UUID | None = Field(None, alias="taskId")
    agent_id: UUID | None = Field(None, alias="agentId")
    status: Status | None = None


class NewDecision(Input):
    outcome: Outcome = Field(description="`edit` changes the action, and approves the result.")
    expected_revision: int = Field(strict=True, description="The revision that you read.")
    rationale: str | None = None
    action: ActionJson | None = Field(None, description="For an edit, and only then.")


class DecisionSummary(Output):
    id: Id
    outcome: Outcome
    revision: int = Field(description="For an edit, the revision that it made.")
    by: str
    rationale: str | None
    created_at: Time

    @classmethod
    def of(cls, decision: Decision, **more: Any) -> Self:
        return cls(
            id=decision.pk,
            outcome=Outcome(decision.outcome),
            revision=decision.revision,
            by=decision.username,
            rationale=decision.rationale or None,
            created_at=decision.created_at,
            **more,
        )


class ApprovalDetail(Output):
    id: Id
    task_id: Id
    conversation_id: Id
    agent_id: Id
    title: str
    summary: str | None
    risk: Literal["low", "medium", "high"] | None = Field(description="As the agent claims it.")
    format: str = Field(examples=[*FORMATS, REPLY], description="Whose way of asking it is.")
    args_editable: bool = Field(description="Whether an edit may change a call's `args`.")
    status: Status
    revision: int
    digest: str
    action: ActionJson
    decisions: list[DecisionSummary]
    delivery: CommandDetail | None = Field(description="The latest command with its outcome.")
    created_at: Time
    expires_at: Time
    restored_from: Time | None = Field(
        description="The time of a backup in which it was pending, if that was restored."
    )
    warning: str | None = Field(description="Show this to whoever is about to decide.")

    @classmethod
    def of(cls, approval: Approval) -> Self:
        copied = ("id", "task_id", "conversation_id", "agent_id", "title", "status", "revision")
        return cls.model_validate(
            {name: getattr(approval, name) for name in (*copied, "created_at", "expires_at")}
            | {
                "format": approval.format,
                "args_editable": approval.args_editable,
                "restored_from": approval.restored_from,
                "warning": approval.warning or None,
                "summary": approval.summary or None,
                "risk": approval.risk or None,
                "digest": approval.latest.digest,
                "action": approval.latest.action,
                "decisions": [DecisionSummary.of(each) for each in approval.decisions.all()],
                "delivery": approval.command and CommandDetail.of(approval.command),
            }
        )


class DecisionDetail(DecisionSummary):
    approval: ApprovalDetail = Field(description="Still pending, if it needs more people.")


class ApprovalPage(Page[ApprovalDetail]):
    pass


@router.get("/approvals", response=ApprovalPage, openapi_extra=refusals(400))
def list_approvals(request: ApiRequest, filters: Query[ApprovalFilters]) -> JsonObject:
    """Newest first."""
    wanted = present(task=filters.task_id, agent=filters.agent_id, status=filters.status)
    weight = bytes_in("summary") + total_of(Revision.objects, "approval", bytes_in("action"))
    with snapshot():
        found = _readable(request).filter(**wanted)
        return page_of(found, filters, ApprovalDetail.of, weight=weight)


@router.get("/approvals/{uuid:approval_id}", response=ApprovalDetail, openapi_extra=refusals(404))
def get_approval(request: ApiRequest, approval_id: UUID) -> ApprovalDetail:
    with snapshot():
        return ApprovalDetail.of(get_object_or_404(_readable(request), pk=approval_id))


@router.post(
    "/approvals/{uuid:approval_id}/decisions",
    response={201: DecisionDetail},
    openapi_extra=refusals(400, 403, 404, 409, 413, 429) | {"parameters": [IDEMPOTENCY_KEY]},
)
def decide(request: ApiRequest, approval_id: UUID, body: NewDecision) -> DecisionDetail:
    """A request that is closed, or is no longer at `expectedRevision`, gives 409."""
    approval = get_object_or_404(Approval.objects.readable_by(request.auth), pk=approval_id)
    verdict = decisions.Verdict(
        outcome=body.outcome,
        revision=body.expected_revision,
        rationale=body.rationale or "",
        action=Fields({"action": body.action}).get("action", dict),
        key=idempotency_key(request),
    )
    decision = decisions.decide(request.auth, approval, verdict)
    return DecisionDetail.of(decision, approval=get_approval(request, approval_id))


@router.post(
    "/approvals/{uuid:approval_id}/redeliver",
    response={202: ApprovalDetail},
    openapi_extra=refusals(403, 404, 409, 429),
)
def redeliver(request: ApiRequest, approval_id: UUID) -> ApprovalDetail:
    """Send the same decision again, if its delivery is `failed`, `rejected` or `uncertain`."""
    approval = get_object_or_404(Approval.objects.readable_by(request.auth), pk=approval_id)
    decisions.redeliver(request.auth, approval)
    return get_approval(request, approval_id)


def _readable(request: ApiRequest) -> QuerySet[Approval]:
    approvals = Approval.objects.readable_by(request.auth).select_related("command")
    approvals = approvals.defer("asked", "command__parts")
    return approvals.prefetch_related("revisions", "decisions")
