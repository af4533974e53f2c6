"""What one person can reach, and through what, for an admin to check."""

from dataclasses import dataclass

from taskbay.accounts.models import Role, User
from taskbay.agents.models import Grant, Level
from taskbay.tasks.models import Conversation, Share


@dataclass(frozen=True, slots=True)
class Way:
    grant: Grant
    level: Level  # What the role leaves of the grant's.

    @property
    def is_capped(self) -> bool:
        return self.level != self.grant.level


@dataclass(frozen=True, slots=True)
class Reach:
    every_agent: bool
    ways: list[Way]
    # Only a number, since an admin may not read their titles.
    shared_conversations: int


def reach_of(user: User) -> Reach:
    """For a deactivated person, what they would reach if they were reactivated."""
    active = User(pk=user.pk, role=user.role)
    grants = Grant.objects.held_by(active).select_related("agent", "team")
    ways = [
        Way(grant, Level(grant.level) if active.may_operate else Level.READ)
        for grant in grants.order_by("agent__name", "agent", "skill_id", "pk")
    ]
    shared = Share.objects.held_by(active).values("conversation")
    readable = Conversation.objects.readable_by(active).filter(private=True, pk__in=shared)
    return Reach(user.role == Role.ADMIN, ways, readable.exclude(started_by=user).count())
