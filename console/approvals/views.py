import uuid
from dataclasses import replace
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from console.approvals import forms
from console.approvals.merge import Draft, blank, merged
from console.approvals.review import GONE, Review
from console.common.guards import SignedInRequest, action, signed_in
from taskbay.approvals import decisions
from taskbay.approvals.models import Outcome
from taskbay.db.reads import snapshot
from taskbay.errors import Forbidden, Invalid, Refusal


@signed_in
@require_safe
@snapshot()
def approval(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """On a change, the page asks with the stamp that it has `seen` and the revision `read`."""
    if not (review := Review.find(request.user, pk)):
        if "read" in request.GET:
            return _gone(request)
        raise Http404
    if request.GET.get("seen") == review.stamp:
        return HttpResponse(status=204)
    return _page(request, review)


@action
def decide(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if not (review := Review.find(request.user, pk)):
        return _gone(request)
    try:
        decisions.decide(request.user, review.approval, _verdict(request, review))
    except Refusal as refusal:
        with snapshot():
            current = Review.find(request.user, pk)
            return _page(request, current, refusal) if current else _gone(request)
    return redirect(review.approval)


@action
@snapshot()
def merge(request: SignedInRequest, pk: UUID) -> HttpResponse:
    """The page with what was entered carried over to the latest revision. It decides nothing."""
    review = _review(request, pk)
    if review.bar:
        raise Forbidden(review.bar)
    return _page(request, review)


@action
def redeliver(request: SignedInRequest, pk: UUID) -> HttpResponse:
    approval = _review(request, pk).approval
    decisions.redeliver(request.user, approval)
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


def _review(request: SignedInRequest, pk: UUID) -> Review:
    if not (review := Review.find(request.user, pk)):
        raise Http404
    return review


def _gone(request: SignedInRequest) -> HttpResponse:
    """A private conversation's request closes to an outsider once a colleague has settled it."""
    context = {"explanation": GONE, "rationale": request.POST.get("rationale", "")}
    return render(request, "console/approvals/gone.html", context, status=404)


def _verdict(request: SignedInRequest, review: Review) -> decisions.Verdict:
    if review.bar:
        raise Forbidden(review.bar)
    verdict = forms.verdict_in(request.POST)
    if verdict.outcome != Outcome.EDIT:
        return verdict
    if (edit := forms.edit_of(review.action, _draft(request, review).answers)) is None:
        raise Invalid("Nothing was decided. Correct the fields that are marked below.")
    # An editor that has not caught up has not shown what this edit would replace.
    revision = min(verdict.revision, _base(request, review) or verdict.revision)
    return replace(verdict, revision=revision, action=edit)


def _base(request: SignedInRequest, review: Review) -> int | None:
    """The revision that the posted editor was drawn over, which may be later than the one read."""
    edits = request.POST.get("outcome") == Outcome.EDIT
    named = request.POST.get("base", request.POST.get("revision") if edits else None)
    return next((number for number in review.actions if str(number) == named), None)


def _draft(request: SignedInRequest, review: Review) -> Draft:
    editable = review.approval.editable
    if base := _base(request, review):
        return merged(review.actions[base], review.action, request.POST, editable)
    return blank(review.action, editable)


def _read(request: SignedInRequest, review: Review, refusal: Refusal | None) -> str:
    """The revision that a decision will name, or nothing on a page that has no form.

    A person moves on to a newer one only by asking for it, or by being told that it is there.
    """
    if named := request.GET.get("read"):
        return named
    if not review.may_decide:
        return ""
    told = refusal and refusal.code == "stale"
    return ("" if told else request.POST.get("revision")) or str(review.approval.revision)


def _page(request: SignedInRequest, review: Review, refusal: Refusal | None = None) -> HttpResponse:
    draft, outcome = _draft(request, review), request.POST.get("outcome")
    context = {
        "review": review,
        "approval": review.approval,
        "read": _read(request, review, refusal),
        "draft": draft,
        "is_editing": outcome == Outcome.EDIT or (outcome == Outcome.REJECT and draft.is_changed),
        "key": uuid.uuid4(),
        "refusal": refusal,
        "lacks_reason": refusal and refusal.code == "no_reason",
        "rationale": request.POST.get("rationale", ""),
    }
    status = refusal.status if refusal else 200
    return render(request, "console/approvals/page.html", context, status=status)
