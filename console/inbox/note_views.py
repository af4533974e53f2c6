"""The notes of a task or an approval, as a fragment that any page can hold."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, action, signed_in
from taskbay.accounts.models import User
from taskbay.approvals.models import Approval
from taskbay.inbox import notes
from taskbay.tasks.models import Task


@require_safe
@signed_in
def show(request: SignedInRequest, pk: UUID) -> HttpResponse:
    return _fragment(request, _place(request.user, pk))


@action
def add(request: SignedInRequest, pk: UUID) -> HttpResponse:
    place = _place(request.user, pk)
    return _fragment(request, place, notes.write(request.user, place, request.POST.get("text", "")))


def stamp(user: User, pk: UUID) -> str:
    """Notes are only ever added, so their number will do."""
    try:
        return str(notes.shown_at(user, _place(user, pk)).count())
    except Http404:
        return "0"


def _place(user: User, pk: UUID) -> notes.Place:
    task = Task.objects.readable_by(user).only("conversation", "title").filter(pk=pk).first()
    if not (place := task or Approval.objects.readable_by(user).filter(pk=pk).first()):
        raise Http404
    return place


def _fragment(
    request: SignedInRequest, place: notes.Place, written: notes.Written | None = None
) -> HttpResponse:
    shown = notes.shown_at(request.user, place).select_related("author").order_by("created_at")
    context = {
        "place": place,
        "is_approval": isinstance(place, Approval),
        "notes": list(shown),
        "written": written,
        "folded": "folded" in request.GET,
        "may_write": notes.may_write(request.user, place),
        "longest": notes.LONGEST,
    }
    return render(request, "console/inbox/note_list.html", context)
