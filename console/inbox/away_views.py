from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from console.common.guards import SignedInRequest, post_only, signed_in
from console.inbox.forms import AwayForm
from taskbay.errors import Refusal
from taskbay.inbox import absences
from taskbay.inbox.stand_ins import Roster


@signed_in
def away(request: SignedInRequest) -> HttpResponse:
    form = AwayForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        until, delegate = form.cleaned_data["until"], form.cleaned_data["delegate"]
        try:
            absences.go_away(request.user, until, delegate.username if delegate else "")
        except Refusal as refusal:
            form.add_error("until", str(refusal))
        else:
            return redirect("away_settings")
    named = Roster().absences
    context = {
        "form": form,
        "delegates_absence": form.absence and named.get(form.absence.delegate_id or 0),
        "covering": [each for each in named.values() if each.delegate == request.user],
    }
    return render(request, "console/inbox/away.html", context)


@signed_in
@post_only
def back(request: SignedInRequest) -> HttpResponse:
    absences.come_back(request.user)
    messages.success(request, "Welcome back. Your work is yours again.")
    return redirect("away_settings")
