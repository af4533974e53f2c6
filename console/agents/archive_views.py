"""The end of an agent: archived if it has history, and deleted only if it has none."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from console.common.guards import SignedInRequest, admin_only, post_only
from taskbay.agents.editing import delete_agent
from taskbay.agents.models import Agent
from taskbay.errors import Refusal
from taskbay.tasks.archive import archive_agent, restore_agent


@admin_only
@post_only
def archive(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    return redirect(archive_agent(get_object_or_404(Agent, pk=agent_id), by=request.user))


@admin_only
@post_only
def restore(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = restore_agent(get_object_or_404(Agent, pk=agent_id), by=request.user)
    messages.success(request, f"{agent} is restored.")
    return redirect(agent)


@admin_only
@post_only
def delete(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    try:
        delete_agent(agent, by=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("agent_settings", agent.pk)
    messages.success(request, f"{agent} is deleted.")
    return redirect("agents")
