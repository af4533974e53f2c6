"""Who can see a conversation."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, admin_only, post_only, signed_in
from console.conversations.sharing_forms import OpeningForm, ShareForm
from taskbay.errors import Forbidden, Refusal
from taskbay.tasks import privacy
from taskbay.tasks.models import Conversation

MOST_OPENINGS = 50


@signed_in
@require_safe
def sharing(request: SignedInRequest, pk: UUID) -> HttpResponse:
    conversation = _readable(request, pk)
    context = {
        "conversation": conversation,
        "is_owner": conversation.started_by_id == request.user.pk,
        "shares": conversation.shares.select_related("user", "team").order_by("pk"),
        "openings": privacy.openings_of(conversation)[:MOST_OPENINGS],
        "form": ShareForm(conversation),
    }
    return render(request, "console/conversations/sharing.html", context)


@signed_in
@post_only
def set_private(request: SignedInRequest, pk: UUID) -> HttpResponse:
    private = request.POST.get("private") != "false"
    with _explaining(request):
        privacy.set_private(request.user, _readable(request, pk), private=private)
    return redirect("sharing", pk)


@signed_in
@post_only
def share(request: SignedInRequest, pk: UUID) -> HttpResponse:
    conversation = _readable(request, pk)
    with _explaining(request):
        privacy.check_owner(request.user, conversation)
        privacy.share(request.user, conversation, ShareForm(conversation, request.POST).chosen())
    return redirect("sharing", pk)


@signed_in
@post_only
def unshare(request: SignedInRequest, pk: UUID, share_id: int) -> HttpResponse:
    conversation = _readable(request, pk)
    with _explaining(request):
        if share := conversation.shares.filter(pk=share_id).first():
            privacy.unshare(request.user, share)
    if Conversation.objects.readable_by(request.user).contains(conversation):
        return redirect("sharing", pk)
    messages.success(request, "You have left the conversation.")
    return redirect("conversations")


@admin_only
def open_as_admin(request: SignedInRequest, pk: UUID) -> HttpResponse:
    if not (conversation := privacy.conversation_behind(pk)):
        raise Http404
    form = OpeningForm(request.POST if request.method == "POST" else None)
    if Conversation.objects.readable_by(request.user).contains(conversation):
        return redirect(conversation)
    if form.is_valid():
        with _explaining(request):
            privacy.open_as_admin(request.user, conversation, form.cleaned_data["purpose"])
            return redirect(conversation)
    context = {"agent": conversation.agent, "owner": conversation.started_by, "form": form}
    return render(request, "console/conversations/opening.html", context)


def _readable(request: SignedInRequest, pk: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(request.user), pk=pk)


@contextmanager
def _explaining(request: SignedInRequest) -> Iterator[None]:
    """A page that was out of date is shown again, with the reason."""
    try:
        yield
    except Forbidden as refusal:
        raise PermissionDenied(str(refusal)) from None
    except Refusal as refusal:
        messages.error(request, str(refusal))
