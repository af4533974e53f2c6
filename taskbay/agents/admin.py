from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextInputWidget
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone

from taskbay.agents import editing
from taskbay.agents.credentials import set_credentials
from taskbay.agents.models import Agent, Grant
from taskbay.agents.secret_forms import SecretForm
from taskbay.audit.admin import AuditedAdmin
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Json

_GENERAL: Any = (None, {"fields": ["name", "enabled", "private_by_default", "a2ui_functions"]})
_ADDRESS: Any = ("Address", {"fields": ["card_url", "origin", "dialect"]})
_FILES: Any = ("Files", {"fields": ["file_encoding"]})
_CREDENTIALS: Any = ("Credentials", {"fields": ["auth_scheme", "secret", "auth_header"]})


class CardAgentForm(SecretForm, forms.ModelForm[Agent]):
    secret_goes_with = "auth_scheme", "auth_header"

    card_url = forms.CharField(label="Card URL", max_length=2000, widget=AdminTextInputWidget)
    origin = forms.CharField(
        widget=AdminTextInputWidget,
        help_text="The only origin that gets messages, whatever the card names.",
    )
    secret = forms.CharField(
        label="New token or key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave empty to keep the stored one, which is never shown. "
        "An OAuth2 client is set up on the agent's Settings tab.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if field := self.fields.get("file_encoding"):
            field.required = False

    def clean_file_encoding(self) -> str:
        return str(self.cleaned_data["file_encoding"] or self.instance.file_encoding)

    def clean_card_url(self) -> str:
        url: str = self.cleaned_data["card_url"]
        _origin_of(url)
        return url

    def clean_origin(self) -> str:
        return _origin_of(self.cleaned_data["origin"])

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        data = self.cleaned_data
        if {"auth_scheme", "secret", "auth_header"} & set(self.changed_data):
            if bool(data["auth_scheme"]) != bool(data["secret"]):
                raise forms.ValidationError(
                    "To change the credentials, choose their kind and enter the token or key."
                )
            try:
                given = (data["auth_scheme"], data["secret"], data["auth_header"])
                set_credentials(self.instance, *given, self.instance.oauth_client)
            except Invalid as refusal:
                raise forms.ValidationError(str(refusal)) from None
        self.instance.card_due_at, self.instance.fails_messages = timezone.now(), False


def _origin_of(url: str) -> str:
    try:
        return editing.checked_origin(url)
    except Invalid as refusal:
        raise forms.ValidationError(str(refusal)) from None


@admin.register(Agent)
class AgentAdmin(AuditedAdmin[Agent]):
    audit_noun = "agent"
    list_display = ["name", "origin", "enabled", "archived_at", "card_read_at", "last_error"]
    list_filter = ["enabled", ("archived_at", admin.EmptyFieldListFilter)]
    search_fields = ["name", "origin"]

    def audit_detail(self, obj: Agent) -> dict[str, Json]:
        return editing.audit_detail(obj)

    def get_fieldsets(self, request: HttpRequest, obj: Agent | None = None) -> Any:
        if not (obj and obj.has_card):
            return [_GENERAL]
        return [_GENERAL, _ADDRESS, _CREDENTIALS, *([_FILES] if obj.has_file_encoding else [])]

    def get_form(
        self, request: HttpRequest, obj: Agent | None = None, change: bool = False, **kwargs: Any
    ) -> type[forms.ModelForm[Agent]]:
        if obj and obj.has_card:
            kwargs["form"] = CardAgentForm
        return super().get_form(request, obj, change, **kwargs)

    def view_on_site(self, obj: Agent) -> str:
        return obj.get_absolute_url()

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """The console shows the card before anything is saved, and the token after."""
        return redirect("connect_agent")

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        """Django's own page would list what stands in the way, and that may be private."""
        agent = self.get_object(request, object_id)
        if not (agent and (reason := editing.obstacle_to_deleting(agent))):
            return super().delete_view(request, object_id, extra_context)
        context = {"title": "This agent has history", "agent": agent, "reason": reason}
        return TemplateResponse(
            request,
            "admin/agent_with_history.html",
            self.admin_site.each_context(request) | context,
            status=403 if request.method == "POST" else 200,
        )


@admin.register(Grant)
class GrantAdmin(AuditedAdmin[Grant]):
    audit_noun = "grant"
    added_verb = "given"
    deleted_verb = "revoked"
    list_display = ["agent", "user", "team", "level", "skill_id"]
    list_filter = ["level", "agent"]
    list_select_related = ["agent", "user", "team"]
    search_fields = ["agent__name", "user__username", "team__name"]
    formfield_overrides = {models.TextField: {"widget": AdminTextInputWidget}}

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and db_field.name == "agent":
            # Connecting happens in the console, which cannot answer a pop-up.
            field.widget.can_add_related = False
        return field
