"""The small forms that a person's page and a team's share. Each answers with a message."""

from django import forms
from django.contrib import messages

from console.common.guards import SignedInRequest
from console.common.refusals import explaining
from console.people.forms import GrantForm, MembershipForm
from taskbay.accounts import teams
from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from taskbay.errors import Invalid


def check(form: forms.Form) -> None:
    """For a form of choices alone, where nothing typed would be lost."""
    if not form.is_valid():
        raise Invalid(" ".join(str(each) for errors in form.errors.values() for each in errors))


def change_membership(request: SignedInRequest, **given: int) -> None:
    with explaining(request):
        check(form := MembershipForm({**request.POST.dict(), **given}))
        team, user, leaves = (form.cleaned_data[name] for name in ("team", "user", "leave"))
        teams.set_member(team, user, is_member=not leaves, by=request.user)
        messages.success(request, f"{user} is {'no longer' if leaves else 'now'} in {team}.")


def grant_to(request: SignedInRequest, holder: User | Team) -> None:
    with explaining(request):
        check(form := GrantForm(request.POST))
        grant = give_grant(holder=holder, **form.cleaned_data, by=request.user)
        messages.success(request, f"{grant}.")
