from typing import Any

import axes.admin  # noqa: F401  Registers the pages that are taken away below.
from allauth.account.admin import EmailAddress
from allauth.mfa.admin import Authenticator
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import BaseUserCreationForm, UserChangeForm
from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from taskbay.accounts import formkeys, removal, teams, token_forms, users
from taskbay.accounts.models import ApiToken, Identity, Role, Team, User
from taskbay.audit.admin import AuditedAdmin
from taskbay.protocol.exactjson import Json

# Roles and teams take the place of groups, and the audit log that of the throttle's own logs.
admin.site.unregister([Group, AccessAttempt, AccessFailureLog, AccessLog])
# Importing these has registered them. One is unused, and the other would show secrets.
admin.site.unregister([EmailAddress, Authenticator])


class UserForm(UserChangeForm[User]):
    def clean(self) -> None:
        data = super().clean() or {}
        stays_admin = data.get("role") == Role.ADMIN and data.get("is_active")
        if not stays_admin and users.is_last_admin(self.instance):
            raise forms.ValidationError(users.LAST_ADMIN)


@admin.register(User)
class UserAdmin(AuditedAdmin[User], auth_admin.UserAdmin[User]):
    audit_noun = "user"
    form = UserForm
    add_form = BaseUserCreationForm
    add_fieldsets = ((None, {"fields": ("username", "role", "password1", "password2")}),)
    fieldsets = (
        (None, {"fields": ("username", "password", "name", "email")}),
        ("Access", {"fields": ("role", "is_active", "last_login", "created_at")}),
    )
    readonly_fields = ["last_login", "created_at"]
    list_display = ["username", "name", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active", "teams"]
    search_fields = ["username", "name", "email"]
    filter_horizontal = []

    def audit_detail(self, obj: User) -> dict[str, Json]:
        return users.audit_detail(obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return not (obj and obj.is_admin and users.is_last_admin(obj))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        rows, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        # An identity outlasts its user's removal.
        counts.pop(Identity._meta.verbose_name_plural, None)
        identities = reverse("admin:accounts_identity_changelist")
        return [row for row in rows if identities not in row], counts, forbidden, protected

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
        is_kept = removal.has_history(context["object"])
        return super().render_delete_form(request, context | {"is_kept": is_kept})

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        super().delete_model(request, obj)
        if obj.removed_at:
            messages.info(request, f"History keeps the name, as “{obj}”.")

    def user_change_password(
        self, request: HttpRequest, id: str, form_url: str = ""
    ) -> HttpResponse:
        # Unlike Django's other admin views, this one has no transaction of its own.
        with transaction.atomic():
            return super().user_change_password(request, id, form_url)


@admin.register(Team)
class TeamAdmin(AuditedAdmin[Team]):
    audit_noun = "team"
    fields = ["name", "sso_group", "members"]
    list_display = ["name", "sso_group"]
    search_fields = ["name"]
    filter_horizontal = ["members"]

    def audit_detail(self, obj: Team) -> dict[str, Json]:
        return teams.audit_detail(obj)


@admin.register(Identity)
class IdentityAdmin(AuditedAdmin[Identity]):
    """Adding one lets an existing user sign in through the provider."""

    audit_noun = "identity"
    list_display = ["user", "subject", "issuer"]
    search_fields = ["user__username", "subject"]

    def audit_detail(self, obj: Identity) -> dict[str, Json]:
        return {"user": obj.user.username}

    def get_readonly_fields(self, request: HttpRequest, obj: Identity | None = None) -> list[str]:
        return ["user"] if obj and obj.pk and obj.user.removed_at else []

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(settings.TASKBAY_OIDC_ISSUER) and super().has_module_permission(request)


class TokenForm(token_forms.TokenForm):
    field_order = ["user"]

    user = forms.ModelChoiceField(User.objects.filter(is_active=True))
    label = forms.CharField(max_length=100, required=False, help_text="What the token is for.")


@admin.register(ApiToken)
class ApiTokenAdmin(AuditedAdmin[ApiToken]):
    audit_noun = "token"
    deleted_verb = "revoked"
    list_display = ["__str__", "user", "rights", "expires_at", "last_used_at"]
    fields = ["user", "label", "rights", "expires_at", "created_at", "last_used_at"]
    search_fields = ["label", "user__username"]

    def has_change_permission(self, request: HttpRequest, obj: ApiToken | None = None) -> bool:
        return False

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        assert request.user.is_authenticated
        form = TokenForm(request.POST or None)
        context = self.admin_site.each_context(request) | {"title": "Issue an API token"}
        if form.is_valid():
            with transaction.atomic():
                if formkeys.is_repeat(request):
                    messages.warning(request, formkeys.REPEATED)
                    return redirect("admin:accounts_apitoken_changelist")
                context["secret"] = form.issue(form.cleaned_data["user"], by=request.user)
        return render(request, "admin/issue_token.html", context | {"form": form})


@admin.register(AccessAttempt)
class AccessAttemptAdmin(AuditedAdmin[AccessAttempt]):
    """Deleting one lifts the pause that failed sign-ins brought on."""

    audit_noun = "lockout"
    deleted_verb = "lifted"
    list_display = ["username", "ip_address", "failures_since_start", "attempt_time"]
    fields = ["username", "ip_address", "failures_since_start", "attempt_time"]
    search_fields = ["username"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
