"""The list of teams, and one team's page."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console.common.guards import SignedInRequest, admin_only, post_only
from console.common.refusals import explaining
from console.people import changes
from console.people.forms import GrantForm, TeamForm
from taskbay.accounts import teams
from taskbay.accounts.models import Team, User
from taskbay.errors import Refusal


@admin_only
def all_teams(request: SignedInRequest) -> HttpResponse:
    form = TeamForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect("team", teams.add_team(by=request.user, **form.cleaned_data).pk)
        except Refusal as refusal:
            _refuse_name(form, refusal)
    listed = Team.objects.annotate(size=Count("members")).order_by("name")
    return render(request, "console/people/teams.html", {"form": form, "teams": listed})


@admin_only
def team(request: SignedInRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(Team, pk=pk)
    data = request.POST if request.method == "POST" else None
    form = TeamForm(data, initial={"name": shown.name})
    if form.is_valid():
        try:
            if form.has_changed():
                teams.change_team(shown, by=request.user, **form.cleaned_data)
                messages.success(request, "The team is renamed.")
            return redirect("team", pk)
        except Refusal as refusal:
            _refuse_name(form, refusal)
    context = {
        "team": shown,
        "form": form,
        "grant_form": GrantForm(),
        "grants": shown.grants.select_related("agent").order_by("agent__name", "pk"),
        "others": User.objects.filter(is_active=True).exclude(teams=shown),
    }
    return render(request, "console/people/team.html", context)


@admin_only
@post_only
def membership(request: SignedInRequest, pk: int) -> HttpResponse:
    changes.change_membership(request, team=get_object_or_404(Team, pk=pk).pk)
    return redirect("team", pk)


@admin_only
@post_only
def grant(request: SignedInRequest, pk: int) -> HttpResponse:
    changes.grant_to(request, get_object_or_404(Team, pk=pk))
    return redirect("team", pk)


@admin_only
@post_only
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    with explaining(request):
        if doomed := Team.objects.filter(pk=pk).first():
            teams.delete_team(doomed, by=request.user)
        messages.success(request, "The team is deleted.")
        return redirect("teams")
    return redirect("team", pk)


def _refuse_name(form: TeamForm, refusal: Refusal) -> None:
    form.add_error("name", str(refusal).removeprefix("name: "))
