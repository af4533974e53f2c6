from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.insights import charts
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.insights import FEWEST_APPROVALS, PERIODS, USUAL_DAYS, Fate, insights_for
from taskbay.db.reads import snapshot


class Filters(forms.Form):
    days = forms.TypedChoiceField(
        choices=[(days, f"Last {days} days") for days in PERIODS],
        coerce=int,
        widget=forms.Select({"aria-label": "Period"}),
    )

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__({"days": USUAL_DAYS, **query.dict()})
        self.fields["agent"] = forms.ModelChoiceField(
            Agent.objects.readable_by(user).listed(query.get("agent", "")).only("name"),
            required=False,
            empty_label="All agents",
            widget=forms.Select({"aria-label": "Agent"}),
        )


@require_safe
@signed_in
@snapshot()
def insights(request: SignedInRequest) -> HttpResponse:
    filters = Filters(request.GET, request.user)
    if not filters.is_valid():
        raise BadRequest("Insights has no such period or agent.")
    found = insights_for(request.user, **filters.cleaned_data)
    context = {
        "filters": filters,
        "insights": found,
        "legend": [(fate, found.totals[fate]) for fate in Fate if found.totals[fate]],
        "chart": charts.by_day(found.days),
        "waits": charts.by_agent(found.waits),
        "fewest": FEWEST_APPROVALS,
    }
    return render(request, "console/insights/page.html", context)
