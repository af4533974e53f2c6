"""The list of people, and one person's page."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, admin_only, post_only
from console.common.pagination import PAGE_SIZE
from console.common.refusals import explaining
from console.people import changes
from console.people.forms import GrantForm, RoleForm, SearchForm
from taskbay.accounts import factors, formkeys, resets, users
from taskbay.accounts.models import Invitation, Team, User, folded, has_factor
from taskbay.notifications.account_mail import reset_path
from taskbay.tasks.reach import reach_of
from taskbay.web.links import absolute_url


@admin_only
@require_safe
def people(request: SignedInRequest) -> HttpResponse:
    search = SearchForm(request.GET)
    removed = User.objects.with_removed().exclude(removed_at=None)
    found = User.objects.all() if search.is_valid() else User.objects.none()
    if shows_removed := search.cleaned_data["removed"]:
        found = removed
    if words := search.cleaned_data.get("q"):
        found = found.filter(
            Q(folded_username__contains=folded(words))
            | Q(name__icontains=words)
            | Q(email__icontains=words)
            | Q(pk__in=User.objects.filter(teams__name__icontains=words))
        )
    listed = found.annotate(has_factor=has_factor()).order_by("folded_username")
    listed = listed.prefetch_related("teams", "identities")
    context = {
        "page": Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page")),
        "query": words,
        "shows_removed": shows_removed,
        "has_removed": removed.exists(),
        "invited": Invitation.objects.usable().count(),
    }
    return render(request, "console/people/list.html", context)


@admin_only
@require_safe
def person(request: SignedInRequest, pk: int) -> HttpResponse:
    return _person_page(request, get_object_or_404(User, pk=pk))


@admin_only
@post_only
def role(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    with explaining(request):
        changes.check(form := RoleForm(request.POST, initial={"role": user.role}))
        if form.has_changed():
            user = users.change_user(user, by=request.user, **form.cleaned_data)
        messages.success(request, f"The role of {user} is {user.role}.")
    return _back_to(request, user)


@admin_only
@post_only
def active(request: SignedInRequest, pk: int) -> HttpResponse:
    user, is_active = get_object_or_404(User, pk=pk), request.POST.get("active") == "true"
    with explaining(request):
        user = users.change_user(user, by=request.user, is_active=is_active)
        messages.success(request, f"{user} is {'active again' if is_active else 'deactivated'}.")
    return _back_to(request, user)


@admin_only
@post_only
def membership(request: SignedInRequest, pk: int) -> HttpResponse:
    changes.change_membership(request, user=get_object_or_404(User, pk=pk).pk)
    return redirect("person", pk)


@admin_only
@post_only
def grant(request: SignedInRequest, pk: int) -> HttpResponse:
    changes.grant_to(request, get_object_or_404(User, pk=pk))
    return redirect("person", pk)


@admin_only
@post_only
def reset_link(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    with explaining(request), transaction.atomic():
        if not formkeys.is_repeat(request):
            link = absolute_url(request, reset_path(resets.issue(user, by=request.user)))
            return _person_page(request, user, link=link)
        messages.warning(request, "A link is shown only once. If you have no copy, make another.")
    return redirect("person", pk)


@admin_only
@post_only
def reset_factors(request: SignedInRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    with explaining(request):
        factors.reset(user, by=request.user)
        messages.success(request, f"{user} now has no second factor.")
    return redirect("person", pk)


def _person_page(request: SignedInRequest, user: User, link: str = "") -> HttpResponse:
    context = {
        "person": user,
        "link": link,
        "role_form": RoleForm(initial={"role": user.role}),
        "grant_form": GrantForm(),
        "other_teams": Team.objects.exclude(members=user),
        "reach": reach_of(user),
        "factors": factors.factors_of(user),
        "tokens": user.tokens.order_by("-created_at"),
    }
    return render(request, "console/people/person/page.html", context)


def _back_to(request: SignedInRequest, user: User) -> HttpResponse:
    """Admins who have stepped down can no longer open their own page."""
    has_stepped_down = user == request.user and not user.is_admin
    return redirect("inbox") if has_stepped_down else redirect("person", user.pk)
