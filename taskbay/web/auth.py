"""Who is calling: a person by token or session, or an agent by its own token."""

from collections.abc import Iterable
from hmac import compare_digest
from uuid import UUID

from django.contrib.auth import get_user
from django.http import HttpRequest
from ninja.utils import check_csrf

from taskbay.accounts.models import Scope, User
from taskbay.accounts.tokens import hash_secret, user_for_token, why_refused
from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.errors import Forbidden, Refusal


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"


class ApiRequest(HttpRequest):
    """What a view gets once `authenticate` has passed."""

    auth: User


def authenticate(request: HttpRequest) -> User:
    """A token decides alone, so a wrong one is never made good by a session."""
    if (token := _bearer_token(request)) is not None:
        if user := user_for_token(token):
            return user
        raise Unauthenticated(why_refused(token))
    if not isinstance(request.user, User):
        raise Unauthenticated("Send an API token as `Authorization: Bearer TOKEN`, or sign in.")
    if check_csrf(request):
        raise Forbidden("A session must send its CSRF token as X-CSRFToken.", code="csrf_failed")
    return request.user


def current_user(request: HttpRequest) -> User | None:
    """Who a long request's token or session stands for by now, if anyone."""
    if (token := _bearer_token(request)) is not None:
        return user_for_token(token)
    uncached = HttpRequest()
    uncached.session = type(request.session)(request.session.session_key)
    user = get_user(uncached)
    return user if isinstance(user, User) else None


def token_holder(request: HttpRequest) -> User | Agent:
    """Whose API token or webhook token the request bears. A session counts for nothing."""
    if not (token := _bearer_token(request)):
        raise Unauthenticated("Send an API or webhook token as `Authorization: Bearer TOKEN`.")
    agents = Agent.objects.filter(webhook_token_digest=hash_secret(token))
    if not (holder := user_for_token(token) or agents.first()):
        raise Unauthenticated(why_refused(token))
    return holder


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin may do that.")
    user.require_scope(Scope.ADMIN)


def agent_tokens(request: HttpRequest) -> list[str]:
    """What a webhook's caller presents. Senders of push use either header, or both."""
    tokens = _bearer_token(request), request.headers.get("X-A2A-Notification-Token")
    return list(dict.fromkeys(filter(None, tokens)))


def calling_agent(request: HttpRequest, agent_id: UUID) -> Agent | None:
    """The agent, if the request bears its webhook token."""
    tokens = agent_tokens(request)
    agent = rows.find(Agent, agent_id) if tokens else None
    return agent if agent and is_own_token(agent, tokens) else None


def is_own_token(agent: Agent, tokens: Iterable[str]) -> bool:
    return any(compare_digest(hash_secret(each), agent.webhook_token_digest) for each in tokens)


def _bearer_token(request: HttpRequest) -> str | None:
    """Other schemes are let be: a proxy in front may use Basic for its own ends."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
