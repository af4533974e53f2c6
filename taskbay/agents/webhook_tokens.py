"""An agent's webhook token, of which only a hash is kept, and the overlap with the one before."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.tokens import hash_secret, new_secret
from taskbay.agents import editing
from taskbay.agents.models import Agent
from taskbay.audit.log import record

LONGEST_OVERLAP_SECONDS = 30 * 24 * 60 * 60

_OVERLAP = ("previous_token_digest", "previous_token_until")


def new_token(agent: Agent) -> str:
    """Put one on an agent, without saving that."""
    token = new_secret("tbw")
    agent.webhook_token_digest = hash_secret(token)
    return token


@transaction.atomic
def rotate_webhook_token(agent: Agent, *, overlap_seconds: int = 0, by: User | None = None) -> str:
    """Only the token that this replaces can overlap. One from before that ends now."""
    replaced = editing.locked(agent).webhook_token_digest
    until = timezone.now() + timedelta(seconds=overlap_seconds) if overlap_seconds else None
    agent.previous_token_digest, agent.previous_token_until = replaced if until else "", until
    token = new_token(agent)
    agent.save(update_fields=["webhook_token_digest", *_OVERLAP])
    record(by, "agent.token_rotated", agent, **({"until": until.isoformat()} if until else {}))
    return token


@transaction.atomic
def end_overlap(agent: Agent, *, by: User) -> None:
    agent = editing.locked(agent)
    if agent.overlap_ends_at:
        agent.previous_token_digest, agent.previous_token_until = "", None
        agent.save(update_fields=_OVERLAP)
        record(by, "agent.token_overlap_ended", agent)
