"""Where approvals stand, for showing many of them. A decision counts again, under its lock."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import F, OuterRef, Subquery

from taskbay.accounts.models import Team, User
from taskbay.approvals.models import Approval, Decision, Need, Outcome, Policy
from taskbay.approvals.models.say import people_with_say
from taskbay.approvals.models.signatures import demands
from taskbay.approvals.rules.models import Requirement
from taskbay.db.lists import AsList


@dataclass(frozen=True, slots=True)
class Standing:
    policy: Policy
    signers: list[User]
    needs: list[Need]
    is_undecidable: bool  # The policy or a rule asks for more people than are left.


def standings(approvals: Sequence[Approval]) -> dict[UUID, Standing]:
    """It takes at most five queries, however many there are."""
    ids = [each.pk for each in approvals]
    stored = Policy.objects.filter(agent__in={each.agent_id for each in approvals})
    policies = {each.agent_id: each for each in stored.select_related("team")}
    required: dict[UUID, list[Requirement]] = defaultdict(list)
    for requirement in Requirement.objects.filter(approval__in=ids).select_related("team"):
        required[requirement.approval_id].append(requirement)
    teams = {each.team_id for each in policies.values()}
    teams |= {each.team_id for own in required.values() for each in own}
    members = _members_of({pk for pk in teams if pk})
    with_say, signed = _with_say(ids), _signed(ids)

    def standing(approval: Approval) -> Standing:
        policy = policies.get(approval.agent_id) or Policy(agent_id=approval.agent_id)

        def needs(people: set[int]) -> list[Need]:
            return [
                replace(need, signed=len(people & members[need.team.pk] if need.team else people))
                for need in demands(policy, required[approval.pk])
            ]

        able = with_say[approval.pk]
        signers = {pk: user for pk, user in signed[approval.pk].items() if pk in able}
        is_undecidable = any(need.missing for need in needs(able))
        return Standing(policy, list(signers.values()), needs(set(signers)), is_undecidable)

    return {each.pk: standing(each) for each in approvals}


def _with_say(ids: Collection[UUID]) -> dict[UUID, set[int]]:
    names = "pk", "agent", "skill_id", "conversation", "task"
    people = people_with_say(*(OuterRef(OuterRef(name)) for name in names))
    listed = Subquery(people.order_by().values_list(AsList("pk")))
    rows = Approval.objects.filter(pk__in=ids).values_list("pk", listed)
    return {pk: set(users or ()) for pk, users in rows}


def _signed(ids: Collection[UUID]) -> dict[UUID, dict[int, User]]:
    made = Decision.objects.filter(approval__in=ids, revision=F("approval__revision"))
    signatures = made.exclude(outcome=Outcome.REJECT).select_related("user")
    signed: dict[UUID, dict[int, User]] = defaultdict(dict)
    for each in signatures.order_by("user__username"):
        if each.user:
            signed[each.approval_id][each.user.pk] = each.user
    return signed


def _members_of(teams: Collection[int]) -> dict[int, set[int]]:
    members: dict[int, set[int]] = defaultdict(set)
    for team, user in Team.objects.filter(pk__in=teams).values_list("pk", "members"):
        members[team].add(user)
    return members
