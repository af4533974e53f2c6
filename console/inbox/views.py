from functools import partial
from uuid import UUID

from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, action, signed_in
from console.inbox.filter_forms import FilterForm, filters_in, is_wanted, query_of
from console.inbox.forms import AssignForm
from console.inbox.rows import View, listing, listing_of_task
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.db.reads import snapshot
from taskbay.errors import Forbidden, Invalid
from taskbay.inbox import assignments
from taskbay.inbox.models import Absence, Subject
from taskbay.protocol.text import printable
from taskbay.tasks.models import Command, Task


@require_safe
@signed_in
@snapshot()
def inbox(request: SignedInRequest) -> HttpResponse:
    if (name := request.GET.get("view", "")) not in View.values:
        raise BadRequest("The inbox has no such view.")
    filters = filters_in(request.GET)
    context = {
        "page": listing(request.user, View(name), request.GET.get("after", ""), filters),
        "filters": query_of(filters),
        "filter_form": is_wanted(request.GET)
        and partial(FilterForm(request.GET).offer_to, request.user),
        "view": name,
        "views": View.choices,
        "absence": Absence.objects.current().filter(user=request.user).first,
        "has_agents": Agent.objects.readable_by(request.user).exists,
    }
    template = "rows" if "HX-Request" in request.headers else "page"
    return render(request, f"console/inbox/{template}.html", context)


@require_safe
@signed_in
def holder(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if not (page := listing_of_task(request.user, pk)).items:
        raise Http404
    return render(request, "console/inbox/holder.html", {"page": page})


@require_safe
@signed_in
def people(request: SignedInRequest, pk: UUID) -> HttpResponse:
    subject = _subject(request.user, pk)
    return _assigning(request, subject, AssignForm(subject))


@action
def claim(request: SignedInRequest, pk: UUID) -> HttpResponse:
    assignments.claim(request.user, _claimable(request.user, pk))
    return _done()


@action
def release(request: SignedInRequest, pk: UUID) -> HttpResponse:
    assignments.release(request.user, _claimable(request.user, pk))
    return _done()


@action
def assign(request: SignedInRequest, pk: UUID) -> HttpResponse:
    subject = _subject(request.user, pk)
    if "username" not in request.POST:
        raise Invalid("Choose a person.")
    form = AssignForm(subject, request.POST)
    if not form.is_valid():
        return _assigning(request, subject, form)
    with transaction.atomic():
        assignments.assign(request.user, subject, printable(form.cleaned_data["username"]))
        if isinstance(subject, Task) and form.changes_due:
            assignments.set_due(request.user, subject, form.cleaned_data["due"])
    return _done()


@action
def dismiss(request: SignedInRequest, pk: UUID) -> HttpResponse:
    command = get_object_or_404(Command.objects.readable_by(request.user), pk=pk)
    assignments.dismiss(request.user, command)
    return _done()


def _subject(user: User, pk: UUID) -> Subject:
    task = Task.objects.readable_by(user).filter(pk=pk).first()
    return task or get_object_or_404(Command.objects.readable_by(user), pk=pk)


def _claimable(user: User, pk: UUID) -> Subject:
    return assignments.claimable_task(user, pk) or _subject(user, pk)


def _assigning(request: SignedInRequest, subject: Subject, form: AssignForm) -> HttpResponse:
    try:
        people = assignments.assignees(request.user, subject)
    except Forbidden:
        raise PermissionDenied from None
    context = {
        "subject": subject,
        "people": people,
        "form": form,
        "has_due": isinstance(subject, Task),
    }
    return render(request, "console/inbox/assign.html", context)


def _done() -> HttpResponse:
    """The page reads its list again at once, with or without its socket."""
    return HttpResponse(status=204, headers={"HX-Trigger": "taskbay:stale"})
