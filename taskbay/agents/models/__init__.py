from taskbay.agents.models.agents import WEBHOOK, Agent, AgentQuerySet, AuthScheme, Signature
from taskbay.agents.models.grants import Grant, GrantQuerySet, Level
from taskbay.agents.models.identity_keys import IdentityKey, KeyUse

__all__ = [
    "WEBHOOK",
    "Agent",
    "AgentQuerySet",
    "AuthScheme",
    "Grant",
    "GrantQuerySet",
    "IdentityKey",
    "KeyUse",
    "Level",
    "Signature",
]
