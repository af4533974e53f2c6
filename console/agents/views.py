from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.agents.mcp import mcp_snippet
from console.common.guards import SignedInRequest, signed_in
from console.conversations.list_views import conversation_rows
from taskbay.agents import registry
from taskbay.agents.access import operable_skills
from taskbay.agents.models import Agent
from taskbay.approvals import policies
from taskbay.notifications.audience import has_only_admins
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.timeline.badges import awaiting_approval

_RECENT = 5


@require_safe
@signed_in
def agents(request: SignedInRequest) -> HttpResponse:
    readable, is_admin = Agent.objects.readable_by(request.user), request.user.is_admin
    is_archive = is_admin and "archived" in request.GET
    context = {
        "agents": readable.archived() if is_archive else readable.listed(),
        "is_archive": is_archive,
        "archived_count": is_admin and readable.archived().count(),
    }
    return render(request, "console/agents/list.html", context)


@require_safe
@signed_in
def agent(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    user = request.user
    agent = get_object_or_404(Agent.objects.readable_by(user), pk=agent_id)
    operable = operable_skills(user, agent) if agent.is_called and agent.enabled else set()
    recent = conversation_rows(user).filter(agent=agent).order_by("-updated_at")[:_RECENT]
    context = {
        "agent": agent,
        "problems": registry.problems_of(agent) if user.is_admin else (),
        "covers_nothing": user.is_admin and policies.covers_nothing(agent),
        "only_admins": user.is_admin and agent.enabled and has_only_admins(agent),
        "may_start": bool(operable),
        "startable": {skill.id for skill in agent.card.skills if operable & {"", skill.id}},
        "routes_skills": agent.advertises(SKILL_ROUTING),
        "mcp_snippet": user.is_admin
        and not (agent.is_called or agent.is_archived)
        and mcp_snippet(request),
        "conversations": recent,
        "awaiting": awaiting_approval(recent),
    }
    return render(request, "console/agents/overview.html", context)
