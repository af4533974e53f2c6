"""Figures about the requests that one person may read."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from statistics import median
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, F, Max, Q, TextChoices
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval, ApprovalQuerySet, Status, Tool

USUAL_DAYS = 30
PERIODS = (7, USUAL_DAYS, 90)
# With fewer approvals than this, "always" says little.
FEWEST_APPROVALS = 5
MOST_CANDIDATES = 20

_DECIDED = (Status.APPROVED, Status.REJECTED)


class Fate(TextChoices):
    APPROVED = "approved", "Approved by people"
    APPROVED_BY_RULE = "approved-by-rule", "Approved by rule"
    REJECTED = "rejected", "Rejected by people"
    REJECTED_BY_RULE = "rejected-by-rule", "Rejected by rule"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    PENDING = "pending"


class Wait(NamedTuple):
    """How long an agent's requests waited for people, until they decided or it expired."""

    agent: str
    requests: int
    median: timedelta
    longest: timedelta
    agent_id: UUID


class Candidate(NamedTuple):
    """A tool that people have approved, unchanged, every time."""

    agent_id: UUID
    agent: str
    tool: str
    approvals: int


@dataclass(frozen=True, slots=True)
class Insights:
    days: dict[date, Counter[Fate]]  # Oldest first, by the day of the request in UTC.
    waits: list[Wait]  # The slowest first.
    candidates: list[Candidate]

    @property
    def totals(self) -> Counter[Fate]:
        return sum(self.days.values(), Counter())

    @property
    def requests(self) -> int:
        return self.totals.total()

    @property
    def by_rule(self) -> int:
        return self.totals[Fate.APPROVED_BY_RULE] + self.totals[Fate.REJECTED_BY_RULE]

    @property
    def decided(self) -> int:
        return self.by_rule + self.totals[Fate.APPROVED] + self.totals[Fate.REJECTED]


def insights_for(user: User, days: int, agent: Agent | None = None) -> Insights:
    """Of the requests that were made in that many days, today included."""
    now = timezone.now()
    first = now.date() - timedelta(days - 1)
    start = datetime.combine(first, time.min, UTC)
    requests = Approval.objects.readable_by(user).filter(
        Q(agent=agent) if agent else Q(), created_at__range=(start, now)
    )
    by_day = {first + timedelta(number): Counter[Fate]() for number in range(days)}
    waited = defaultdict[UUID, list[float]](list)
    rows = requests.values_list("agent", "status", "by_rule", "created_at", "settled_at")
    for agent_id, status, by_rule, created_at, settled_at in rows:
        by_day[created_at.date()][Fate(f"{status}-by-rule" if by_rule else status)] += 1
        if settled_at and status != Status.SUPERSEDED and not by_rule:
            waited[agent_id].append((settled_at - created_at).total_seconds())
    return Insights(by_day, _waits(waited), _candidates(requests))


def _waits(waited: dict[UUID, list[float]]) -> list[Wait]:
    names = dict(Agent.objects.filter(pk__in=waited).values_list("pk", "name"))
    waits = [
        Wait(
            names[pk], len(each), timedelta(seconds=median(each)), timedelta(seconds=max(each)), pk
        )
        for pk, each in waited.items()
    ]
    return sorted(waits, key=lambda wait: wait.median, reverse=True)


def _candidates(requests: ApprovalQuerySet) -> list[Candidate]:
    by_people = Q(approval__by_rule=False)
    as_asked = Q(approval__status=Status.APPROVED, approval__revision=1)
    tools = (
        Tool.objects.filter(approval__in=requests.filter(status__in=_DECIDED))
        .values("approval__agent", "approval__agent__name", "name")
        .annotate(
            approvals=Count("pk", filter=by_people & as_asked),
            others=Count("pk", filter=~as_asked),
            last=Max("approval__created_at"),
            last_by_people=Max("approval__created_at", filter=by_people),
        )
        # If a rule decided the latest, someone has taken the hint.
        .filter(approvals__gte=FEWEST_APPROVALS, others=0, last=F("last_by_people"))
        .order_by("-approvals", "name")
    )
    columns = "approval__agent", "approval__agent__name", "name", "approvals"
    return [Candidate(*row) for row in tools.values_list(*columns)[:MOST_CANDIDATES]]
