from django.contrib import admin
from django.http import HttpRequest

from taskbay.approvals import policies
from taskbay.approvals.models import Approval, Decision, Policy, Revision
from taskbay.audit.admin import AuditedAdmin
from taskbay.protocol.exactjson import Json
from taskbay.tasks.admin import WorkAdmin

_SCOPE = (
    "This applies to the agent's approval requests and tool approvals, pending ones"
    " included, and it binds admins too. Only those record a decision. An approval card in a"
    " component tree, like a form or a button on a surface, is a request for input:"
    " any operator can answer it, and this policy does not apply, unless every reply is approved."
)
_FIELDS = ("agent", "team", "two_people", "people", "bar_starter", "every_reply")


@admin.register(Policy)
class PolicyAdmin(AuditedAdmin[Policy]):
    audit_noun = "policy"
    list_display = ["agent", "team", "people_needed", "bar_starter", "every_reply"]
    list_select_related = ["agent", "team"]
    fieldsets = [(None, {"description": _SCOPE, "fields": _FIELDS})]

    def get_readonly_fields(self, request: HttpRequest, obj: Policy | None = None) -> list[str]:
        return ["agent"] if obj else []

    def audit_detail(self, obj: Policy) -> dict[str, Json]:
        return policies.audit_detail(obj)


@admin.register(Approval)
class ApprovalAdmin(WorkAdmin[Approval]):
    list_display = ["title", "agent", "risk", "status", "created_at"]
    list_filter = ["status", "risk"]
    list_select_related = ["agent"]
    ordering = ["-created_at"]


@admin.register(Revision)
class RevisionAdmin(WorkAdmin[Revision]):
    conversation_field = "approval__conversation"
    list_display = ["approval", "number", "digest"]
    ordering = ["-id"]


@admin.register(Decision)
class DecisionAdmin(WorkAdmin[Decision]):
    conversation_field = "approval__conversation"
    list_display = ["created_at", "username", "outcome", "approval", "revision"]
    ordering = ["-created_at"]
