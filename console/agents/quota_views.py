"""An agent's quota, beside what it has used."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console.common.guards import SignedInRequest, admin_only
from taskbay.agents.models import Agent
from taskbay.stale_forms import KeepsUntouched
from taskbay.tasks import quotas
from taskbay.tasks.models import Quota
from taskbay.tasks.models.quotas import MB


class QuotaForm(KeepsUntouched, forms.ModelForm[Quota]):
    class Meta:
        model = Quota
        fields = Quota.LIMITS


@admin_only
def quota(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    stored = Quota.of(agent.pk)
    context = {
        "agent": agent,
        "used_bytes": stored.used_bytes,
        "storage_bytes": stored.storage_mb * MB,
        "open_tasks": quotas.open_tasks(agent.pk),
        "most_open_tasks": stored.open_tasks,
        "obstacle": quotas.obstacle_to_new_work(agent.pk),
    }
    form = QuotaForm(request.POST if request.method == "POST" else None, instance=stored)
    if form.is_valid():
        quotas.set_limits(agent, by=request.user, **form.cleaned_data)
        messages.success(request, "The quota is saved.")
        return redirect("agent_quota", agent.pk)
    return render(request, "console/agents/quota.html", context | {"form": form})
