from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from console.approvals.forms import reason_in
from console.common.guards import SignedInRequest, action, signed_in
from console.inbox.selection import Line, Selection
from taskbay.approvals.decisions import MOST_AT_ONCE, decide_many
from taskbay.approvals.models import Outcome
from taskbay.db.reads import snapshot
from taskbay.errors import Invalid, Refusal


@require_safe
@signed_in
@snapshot()
def review(request: SignedInRequest) -> HttpResponse:
    return _page(request, Selection.of(request.user, _ids(request.GET)))


@action
def decide(request: SignedInRequest) -> HttpResponse:
    ids, seen = _ids(request.POST), _seen(request.POST)
    try:
        if (outcome := request.POST.get("outcome")) not in (Outcome.APPROVE, Outcome.REJECT):
            raise Invalid("Choose whether to approve or reject.")
        if not seen:
            raise Invalid("Include at least one request.")
        reason = reason_in(request.POST)
        attempts = decide_many(request.user, list(seen.items()), Outcome(outcome), reason)
    except Refusal as refusal:
        with snapshot():
            return _page(request, Selection.of(request.user, ids, seen), refusal=refusal)
    refused = [each.id for each in attempts if each.refusal]
    with snapshot():
        # None starts as included, so that a second press decides nothing.
        again = Selection(Selection.of(request.user, refused, seen={}).shown)
        return _page(request, again, [Line.of(each) for each in attempts])


def _ids(query: QueryDict) -> list[UUID]:
    if len(named := query.getlist("id")) > MOST_AT_ONCE:
        raise BadRequest(f"At most {MOST_AT_ONCE} requests can be decided at once.")
    try:
        return list(dict.fromkeys(map(UUID, named)))
    except ValueError:
        raise BadRequest("That is not the id of a request.") from None


def _seen(posted: QueryDict) -> dict[UUID, int]:
    try:
        pairs = (each.split(":") for each in posted.getlist("seen"))
        return {UUID(pk): int(revision) for pk, revision in pairs}
    except ValueError:
        raise BadRequest("That is not a revision of a request.") from None


def _page(
    request: SignedInRequest,
    selection: Selection,
    results: list[Line] | None = None,
    refusal: Refusal | None = None,
) -> HttpResponse:
    back = (request.POST or request.GET).get("back", "")
    context = {
        "selection": selection,
        "results": results and sorted(results, key=lambda line: line.is_done),
        "decided": sum(line.is_done for line in results or ()),
        "refusal": refusal,
        "rationale": request.POST.get("rationale", ""),
        "back": back,
        "inbox_url": reverse("inbox", query=QueryDict(back)),
    }
    status = refusal.status if refusal else 200
    return render(request, "console/inbox/selection.html", context, status=status)
