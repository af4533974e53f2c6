"""An agent's rules, which only admins read and change."""

from typing import Annotated, Any, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from taskbay.api.agents import managed_agent
from taskbay.api.grants import team_named
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page
from taskbay.api.schema import GivenTime, Id, Input, Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.approvals.models import MOST_PEOPLE, Status
from taskbay.approvals.rules import conditions, editing
from taskbay.approvals.rules.models import NAME_LENGTH, Effect, Rule
from taskbay.approvals.rules.preview import Trial, preview
from taskbay.web.auth import ApiRequest

router = Router(tags=["Approvals"], auth=ADMIN, by_alias=True)

Name = Annotated[str, Field(max_length=NAME_LENGTH)]
Condition = Annotated[
    str,
    Field(
        max_length=conditions.MAX_LENGTH,
        description="CEL over `tool`, `args`, `title` and `starter`.",
        examples=['tool == "refund" && args.amount <= 50'],
    ),
]


class RuleOptions(Input):
    team: str | None = Field(None, max_length=150, description="For `ask`. Null is anyone.")
    people: int | None = Field(None, ge=1, le=MOST_PEOPLE, strict=True, description="For `ask`.")
    expires_at: GivenTime | None = None
    position: int | None = Field(
        None, ge=0, le=10_000, strict=True, description="The first is 0. Others make room."
    )

    def given(self) -> dict[str, Any]:
        """Null clears a team or an end. For any other field it is the same as leaving that out."""
        fields = self.model_dump(exclude_none=True)
        if "team" in self.model_fields_set:
            fields["team"] = None if self.team is None else team_named(self.team)
        if "expires_at" in self.model_fields_set:
            fields["expires_at"] = self.expires_at
        return fields


class NewRule(RuleOptions):
    name: Name
    when: Condition
    then: Effect


class RuleChanges(RuleOptions):
    name: Name | None = None
    when: Condition | None = None
    then: Effect | None = None


class DraftRule(RuleOptions):
    when: Condition
    then: Effect
    name: Name = "Draft"
    rule_id: int | None = Field(None, strict=True, description="A rule that it would replace.")


class RuleTrial(Output):
    approval_id: Id
    title: str
    status: Status = Field(description="What did come of it.")
    effect: Effect = Field(description="What all the rules together would have done.")
    doubt: str | None = Field(description="Why this rule could not be applied.")
    overrules_people: bool

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(
            approval_id=trial.approval.pk,
            title=trial.approval.title,
            status=Status(trial.approval.status),
            effect=trial.judgement.effect,
            doubt=trial.doubt.reason if trial.doubt else None,
            overrules_people=trial.overrules_people,
        )


class RulePreview(Output):
    tried: int = Field(description="How many of the latest requests.")
    touched: list[RuleTrial]
    shadowed: int = Field(description="Those that it matches, but an earlier rule came first.")


class RuleDetail(Output):
    id: int
    position: int
    name: str
    when: str
    then: Effect
    team: str | None
    people: int
    expires_at: Time | None

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls.model_validate(rule.terms)


class RulePage(Page[RuleDetail]):
    pass


@router.get("/agents/{uuid:agent_id}/rules", response=RulePage, openapi_extra=refusals(403, 404))
def list_rules(request: ApiRequest, agent_id: UUID) -> RulePage:
    """All on one page, in the order in which they are tried."""
    rules = managed_agent(request.auth, agent_id).rules.select_related("team")
    return RulePage(items=[RuleDetail.of(rule) for rule in rules], next=None)


@router.post(
    "/agents/{uuid:agent_id}/rules",
    response={201: RuleDetail},
    openapi_extra=refusals(400, 403, 404, 409),
)
def add_rule(request: ApiRequest, agent_id: UUID, body: NewRule) -> RuleDetail:
    """Without a `position` it comes last."""
    agent = managed_agent(request.auth, agent_id)
    return RuleDetail.of(editing.add_rule(agent, by=request.auth, **body.given()))


@router.post(
    "/agents/{uuid:agent_id}/rules/preview",
    response=RulePreview,
    openapi_extra=refusals(400, 403, 404),
)
def preview_rule(request: ApiRequest, agent_id: UUID, body: DraftRule) -> RulePreview:
    """What a rule would have done to the agent's recent requests. Nothing is stored."""
    agent, terms = managed_agent(request.auth, agent_id), body.given()
    rule_id, position = terms.pop("rule_id", None), editing.MOST_RULES
    if rule_id is not None:
        position = _managed_rule(request, agent_id, rule_id).position
    draft = Rule(pk=rule_id, agent=agent, **{"position": position} | terms)
    editing.check_terms(draft)
    found = preview(request.auth, draft)
    touched = [RuleTrial.of(each) for each in found.touched]
    return RulePreview(tried=found.tried, touched=touched, shadowed=found.shadowed)


@router.patch(
    "/agents/{uuid:agent_id}/rules/{int:rule_id}",
    response=RuleDetail,
    openapi_extra=refusals(400, 403, 404),
)
def change_rule(request: ApiRequest, agent_id: UUID, rule_id: int, body: RuleChanges) -> RuleDetail:
    rule = _managed_rule(request, agent_id, rule_id)
    return RuleDetail.of(editing.change_rule(rule, by=request.auth, **body.given()))


@router.delete(
    "/agents/{uuid:agent_id}/rules/{int:rule_id}",
    response={204: None},
    openapi_extra=refusals(403, 404),
)
def remove_rule(request: ApiRequest, agent_id: UUID, rule_id: int) -> None:
    editing.remove_rule(_managed_rule(request, agent_id, rule_id), by=request.auth)


def _managed_rule(request: ApiRequest, agent_id: UUID, rule_id: int) -> Rule:
    return get_object_or_404(managed_agent(request.auth, agent_id).rules.all(), pk=rule_id)
