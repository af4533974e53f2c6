"""Invitations, as an admin makes, renews and revokes them."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from console.common.guards import SignedInRequest, admin_only, post_only
from console.common.pagination import PAGE_SIZE
from console.common.refusals import explaining
from console.people.forms import InvitationForm
from taskbay.accounts import formkeys, invitations
from taskbay.accounts.models import Invitation
from taskbay.errors import Refusal
from taskbay.notifications import account_mail
from taskbay.web.links import absolute_url

_REPEATED = (
    "That form was already sent, so nothing more was done. "
    "A link is shown only once: if you have no copy, renew its invitation."
)


@admin_only
def pending(request: SignedInRequest) -> HttpResponse:
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return _page(request, form)
    send = form.cleaned_data.pop("send")
    try:
        with transaction.atomic():
            if formkeys.is_repeat(request):
                messages.warning(request, _REPEATED)
                return redirect("invitations")
            invitation, secret = invitations.invite(by=request.user, **form.cleaned_data)
    except Refusal as refusal:
        form.add_error("email", str(refusal))
        return _page(request, form)
    return _issued(request, invitation, secret, send=send)


@admin_only
@post_only
def renew(request: SignedInRequest, pk: int) -> HttpResponse:
    renewed = None
    with explaining(request), transaction.atomic():
        if formkeys.is_repeat(request):
            messages.warning(request, _REPEATED)
        else:
            renewed = invitations.renew(Invitation(pk=pk), by=request.user)
    if not renewed:
        return redirect("invitations")
    return _issued(request, *renewed, send=bool(renewed[0].email and settings.TASKBAY_MAIL_URL))


@admin_only
@post_only
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    with explaining(request):
        invitations.revoke(Invitation(pk=pk), by=request.user)
        messages.success(request, "The invitation is revoked.")
    return redirect("invitations")


def _issued(request: SignedInRequest, row: Invitation, secret: str, *, send: bool) -> HttpResponse:
    link = absolute_url(request, account_mail.invitation_path(secret))
    if send and (error := account_mail.send_invitation(row, link)):
        messages.error(request, f"The email was not sent. {error} Pass the link on yourself.")
    elif send:
        messages.success(request, f"The invitation was sent to {row.email}.")
    return _page(request, InvitationForm(), link)


def _page(request: SignedInRequest, form: InvitationForm, link: str = "") -> HttpResponse:
    rows = Invitation.objects.select_related("invited_by").prefetch_related("teams")
    context = {
        "form": form,
        "link": link,
        "page": Paginator(rows.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page")),
        "sends_mail": bool(settings.TASKBAY_MAIL_URL),
        "has_sso": bool(settings.TASKBAY_OIDC_ISSUER),
    }
    return render(request, "console/people/invitations.html", context)
