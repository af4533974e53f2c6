from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.common.pagination import page_of
from console.conversations.forms import ConversationFilters, Filters
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.inbox.queries import of_agents
from taskbay.tasks.models import Conversation, Task
from taskbay.timeline.badges import awaiting_approval
from taskbay.timeline.states import with_state


def conversation_rows(user: User) -> QuerySet[Conversation]:
    """Conversations as a list shows them: each with a `state`."""
    readable = Conversation.objects.readable_by(user).select_related("agent", "started_by")
    return with_state(readable.defer("agent__card_json"))


@require_safe
@signed_in
def conversations(request: SignedInRequest) -> HttpResponse:
    filters = ConversationFilters(request.GET, request.user)
    rows = filters.narrow(conversation_rows(request.user))
    page = page_of(rows, "updated_at", request.GET.get("after", ""))
    context = {"page": page, "filters": filters, "has_agents": bool(filters.agents)}
    context["awaiting"] = awaiting_approval(page.items)
    return render(request, "console/conversations/lists/conversations.html", context)


@require_safe
@signed_in
def tasks(request: SignedInRequest) -> HttpResponse:
    filters = Filters(request.GET, request.user)
    rows = filters.narrow(Task.objects.readable_by(request.user).filter(of_agents(request.user)))
    shown = "agent", "started_by", "title", "state", "problem", "created_at"
    page = page_of(rows.only(*shown), "created_at", request.GET.get("after", ""))
    # With a join, SQLite would read every task of those agents before it sorted them.
    agents = Prefetch("agent", Agent.objects.only("name"))
    prefetch_related_objects(page.items, agents, "started_by")
    context = {"page": page, "filters": filters, "has_agents": bool(filters.agents)}
    context["awaiting"] = awaiting_approval(page.items)
    return render(request, "console/conversations/lists/tasks.html", context)
