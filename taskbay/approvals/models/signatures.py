"""Who has signed an approval, and whom it still waits for."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.db.models import Exists, OuterRef, QuerySet

from taskbay.accounts.models import Team, User
from taskbay.approvals.models.approvals import Approval, Decision, Outcome
from taskbay.approvals.models.policies import PEOPLE, Policy
from taskbay.approvals.models.say import people_with_say
from taskbay.approvals.rules.models import Requirement


@dataclass(frozen=True, slots=True)
class Need:
    """What the policy or one rule asks of a request, and how many of its signers count for that."""

    team: Team | None
    people: int
    signed: int
    rule_name: str = ""

    def __str__(self) -> str:
        return PEOPLE[self.people - 1] + (f" from {self.team}" if self.team else "")

    @property
    def missing(self) -> int:
        return max(self.people - self.signed, 0)


def entrusted(approval: Approval) -> QuerySet[User]:
    """Everyone with a say on an approval: `entrusted_to`, the other way round."""
    work = approval.agent_id, approval.skill_id, approval.conversation_id, approval.task_id
    return people_with_say(approval.pk, *work)


def signers(approval: Approval) -> QuerySet[User]:
    """Those who approved its latest revision. A person who has since lost their say is left out."""
    return entrusted(approval).filter(_has_signed(approval.pk, approval.revision))


def demands(policy: Policy, required: Iterable[Requirement]) -> list[Need]:
    """The policy's need and then the rules', before anyone has signed."""
    by_rules = [Need(each.team, each.people, 0, each.rule_name) for each in required]
    return [Need(policy.team, policy.people_needed, 0), *by_rules]


def needs(approval: Approval, people: QuerySet[User]) -> list[Need]:
    """Its `demands`, as they would stand if these people had signed."""
    policy, required = Policy.of(approval.agent_id), approval.requirements.select_related("team")
    return [
        replace(need, signed=(people.filter(teams=need.team) if need.team else people).count())
        for need in demands(policy, required)
    ]


def deciders(approval: Approval) -> QuerySet[User]:
    """Everyone whom an approval waits for: `decidable_by`, the other way round."""
    short = {need.team for need in needs(approval, signers(approval)) if need.missing}
    if not short:  # After a change of grants or policy. A person must still finish it.
        return entrusted(approval)
    unsigned = entrusted(approval).filter(~_has_signed(approval.pk, approval.revision))
    if None in short:
        return unsigned
    return unsigned.filter(pk__in=User.objects.filter(teams__in=short))


def _has_signed(approval: uuid.UUID | OuterRef, revision: int | OuterRef) -> Exists:
    made = Decision.objects.filter(approval=approval, revision=revision, user=OuterRef("pk"))
    return Exists(made.exclude(outcome=Outcome.REJECT))
