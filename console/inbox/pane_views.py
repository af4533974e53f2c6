"""The reading pane beside the list.

A pane that is read again names the request and revision, or the question, that it shows. So it
never turns into another under a person's hands: it says that this one has changed or gone.
"""

import uuid
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.approvals.forms import verdict_in
from console.approvals.review import GONE, Review
from console.common.guards import SignedInRequest, action, signed_in
from console.inbox import rows
from console.inbox.asking import Asking
from console.inbox.selection import report_on
from taskbay.approvals import decisions
from taskbay.approvals.models import Approval
from taskbay.db.reads import snapshot
from taskbay.errors import Forbidden, NotFound
from taskbay.protocol.text import revealed
from taskbay.tasks.commands.submit import submit
from taskbay.tasks.models import SignOff, Task


@require_safe
@signed_in
@snapshot()
def pane(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """Of a row of the inbox, or of an approval."""
    seen, row = request.GET.get("seen"), rows.find(request.user, pk)
    if row and not (row.approval and seen is None):
        return _of_row(request, row, seen)
    if not (review := Review.find(request.user, row.approval if row and row.approval else pk)):
        raise Http404
    revision = str(review.approval.revision)
    context = {
        "review": review,
        "approval": review.approval,
        "read": seen or revision,
        "is_edited": seen not in (None, revision),
        "key": uuid.uuid4(),
    }
    return render(request, "console/inbox/pane/approval.html", context)


@action
def decide(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if not (approval := Approval.objects.readable_by(request.user).filter(pk=pk).first()):
        raise NotFound(GONE)
    if reason := decisions.denial_reason(request.user, approval):
        raise Forbidden(reason)
    decisions.decide(request.user, approval, verdict_in(request.POST))
    approval.refresh_from_db()
    return _done(f"“{revealed(approval.title)}”: {report_on(approval)}")


@action
def answer(request: SignedInRequest, pk: UUID) -> HttpResponse:
    task = get_object_or_404(Task.objects.readable_by(request.user), pk=pk)
    command = submit(request.user, Asking.submission(request.user, task, request.POST))
    if command.sign_off == SignOff.AWAITED:
        return _done(f"Your answer to {task.agent} waits for approval.")
    return _done(f"Your answer is on its way to {task.agent}.")


def _of_row(request: SignedInRequest, row: rows.Row, seen: str | None) -> HttpResponse:
    asking = None if row.approval else Asking.find(request.user, row.id)
    present = asking.name if asking else str(row.approval or "")
    context = {
        "row": row,
        "noted": {"pk": row.id},
        "seen": present if seen is None else seen,
        "has_moved_on": seen not in (None, present),
        "asking": asking if seen in (None, present) else None,
        "stamp": rows.listing_of_task(request.user, row.id).stamp,
        "key": uuid.uuid4(),
    }
    return render(request, "console/inbox/pane/task.html", context)


def _done(report: str) -> HttpResponse:
    return HttpResponse(
        report, "text/plain; charset=utf-8", headers={"HX-Trigger": "taskbay:stale"}
    )
