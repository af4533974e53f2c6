import uuid
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from console.approvals import editing
from console.approvals.review import Review
from console.guards import SignedInRequest, signed_in
from console.refusals import action
from taskbay.approvals import decisions
from taskbay.approvals.models import Approval, Outcome
from taskbay.db.reads import snapshot
from taskbay.errors import Forbidden, Invalid, Refusal
from taskbay.tasks.forms import Answers


class Choice(forms.Form):
    outcome = forms.TypedChoiceField(choices=Outcome.choices, coerce=Outcome)
    revision = forms.IntegerField()
    key = forms.CharField(required=False)


@signed_in
@require_safe
@snapshot()
def approval(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """The page asks again with the stamp that it has `seen` and the revision that was `read`."""
    review = _review(request, pk)
    if request.GET.get("seen") == review.stamp:
        return HttpResponse(status=204)
    return _page(request, review, editing.editor(review.action))


@action
def decide(request: SignedInRequest, pk: UUID) -> HttpResponse:
    review = _review(request, pk)
    edits = request.POST.get("outcome") == Outcome.EDIT
    answers = editing.editor(review.action, request.POST if edits else None)
    try:
        decisions.decide(request.user, review.approval, _verdict(request, review, answers))
    except Refusal as refusal:
        with snapshot():
            return _page(request, _review(request, pk), answers, refusal)
    return redirect(review.approval)


@action
def redeliver(request: SignedInRequest, pk: UUID) -> HttpResponse:
    approval = _review(request, pk).approval
    decisions.redeliver(request.user, approval)
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


def _review(request: SignedInRequest, pk: UUID) -> Review:
    approvals = Approval.objects.readable_by(request.user)
    related = approvals.select_related("agent", "task__started_by", "command")
    return Review(get_object_or_404(related, pk=pk), request.user)


def _verdict(request: SignedInRequest, review: Review, answers: Answers) -> decisions.Verdict:
    if review.bar:
        raise Forbidden(review.bar)
    choice = Choice(request.POST)
    if not choice.is_valid():
        raise Invalid("Choose whether to approve, edit or reject.")
    outcome = choice.cleaned_data["outcome"]
    rationale = request.POST.get("rationale", "").replace("\r\n", "\n").strip()
    if outcome == Outcome.REJECT and not rationale:
        raise Invalid("Give a reason for rejecting this.")
    edit = editing.edit_of(review.action, answers) if outcome == Outcome.EDIT else None
    if outcome == Outcome.EDIT and edit is None:
        raise Invalid("Nothing was decided. Correct the fields that are marked below.")
    return decisions.Verdict(**choice.cleaned_data, rationale=rationale, action=edit)


def _page(
    request: SignedInRequest, review: Review, answers: Answers, refusal: Refusal | None = None
) -> HttpResponse:
    # A person moves on to a newer revision only by loading it, or by being told that it is there.
    told = refusal and refusal.code == "stale"
    read = None if told else request.POST.get("revision") or request.GET.get("read")
    context = {
        "review": review,
        "approval": review.approval,
        "read": read or str(review.approval.revision),
        "answers": answers,
        "key": uuid.uuid4(),
        "refusal": refusal,
        "rationale": request.POST.get("rationale", ""),
    }
    status = refusal.status if refusal else 200
    return render(request, "console/approvals/page.html", context, status=status)
