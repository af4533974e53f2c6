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
from taskbay.api.scopes import DECISIONS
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

router = Router(tags=["Approvals"], auth=DECISIONS, by_alias=True)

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


class SeenApproval(Input):
    id: UUID
    expected_revision: int = Field(strict=True, description="The revision that you read.")


class NewDecisions(Input):
    items: list[SeenApproval] = Field(max_length=decisions.MOST_AT_ONCE)
    outcome: Literal["approve", "reject"]
    rationale: str | None = None


class AttemptError(Output):
    code: str
    message: str


class AttemptDetail(Output):
    id: Id
    status: Status | None = Field(description="The request's, afterwards. Null if there is none.")
    error: AttemptError | None = Field(description="Why your decision was not recorded.")

    @classmethod
    def of(cls, attempt: decisions.Attempt) -> Self:
        approval, refusal = attempt.approval, attempt.refusal
        return cls(
            id=attempt.id,
            status=Status(approval.status) if approval else None,
            error=AttemptError(code=refusal.code, message=str(refusal)) if refusal else None,
        )


class Attempts(Output):
    items: list[AttemptDetail]


class DecidingRule(Output):
    id: int
    name: str = Field(description="As it then was.")


class RequirementDetail(Output):
    team: str | None
    people: int
    rule: str = Field(description="The name of the rule that asked for them.")


class DecisionSummary(Output):
    id: Id
    outcome: Outcome
    revision: int = Field(description="For an edit, the revision that it made.")
    by: str = Field(description="A username, or the like of `Rule “Small refunds”`.")
    rules: list[DecidingRule] = Field(description="Those that made it. Empty for a person's.")
    rationale: str | None
    created_at: Time

    @classmethod
    def of(cls, decision: Decision, **more: Any) -> Self:
        return cls(
            id=decision.pk,
            outcome=Outcome(decision.outcome),
            revision=decision.revision,
            by=decision.username,
            rules=[DecidingRule(id=each["id"], name=each["name"]) for each in decision.rules],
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
    requirements: list[RequirementDetail] = Field(description="What rules add to the policy.")
    referral: str | None = Field(description="What kept the rules from deciding it.")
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
                "requirements": [
                    {
                        "team": each.team and each.team.name,
                        "people": each.people,
                        "rule": each.rule_name,
                    }
                    for each in approval.requirements.all()
                ],
                "referral": approval.referral or None,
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


@router.post("/approvals/decisions", response=Attempts, openapi_extra=refusals(400, 413, 429))
def decide_many(request: ApiRequest, body: NewDecisions) -> Attempts:
    """Each is decided by itself, so some may be refused. The rate limit counts them as one."""
    seen = [(each.id, each.expected_revision) for each in body.items]
    made = decisions.decide_many(request.auth, seen, Outcome(body.outcome), body.rationale or "")
    return Attempts(items=[AttemptDetail.of(each) for each in made])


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
    return approvals.prefetch_related("revisions", "decisions", "requirements__team")
