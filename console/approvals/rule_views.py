"""An agent's Rules tab, and the page on which one rule is written and tried."""

from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from console.approvals import rule_clauses
from console.approvals.rule_forms import RuleForm, end_of
from console.common.guards import SignedInRequest, admin_only, post_only
from taskbay.agents.models import Agent
from taskbay.approvals.models import TOOL_LENGTH, Approval, Tool
from taskbay.approvals.rules import editing
from taskbay.approvals.rules.judgement import calls_of
from taskbay.approvals.rules.models import NAME_LENGTH, Effect, Rule
from taskbay.approvals.rules.preview import RECENT, preview
from taskbay.errors import NotFound, Refusal
from taskbay.protocol.approvals import Call, read_action
from taskbay.protocol.text import one_line

_DRAFT_LASTS = timedelta(days=30)
_LOOSE = "Some arguments do not fit in the draft, so it would allow any value for those."


@admin_only
@require_safe
def rules(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    stamp = editing.stamp_of(agent)
    context = {"agent": agent, "rules": agent.rules.select_related("team"), "stamp": stamp}
    return render(request, "console/approvals/rules.html", context)


@admin_only
def new_rule(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    """With `approval` and `call`, or with `tool`, it opens on a draft that allows that."""
    rule = _blank(agent_id)
    if request.method == "GET":
        _draft(request, rule)
    return _edit(request, rule)


@admin_only
def rule(request: SignedInRequest, agent_id: UUID, pk: int) -> HttpResponse:
    """An editor whose rule has been removed keeps its input, and goes on as that of a new one."""
    if found := Rule.objects.filter(agent=agent_id, pk=pk).first():
        return _edit(request, found)
    if "stamp" not in request.POST:
        raise Http404
    return _edit(request, _blank(agent_id), was_removed=True)


@admin_only
@post_only
def move_rule(request: SignedInRequest, agent_id: UUID, pk: int) -> HttpResponse:
    """To a position, so that a second click moves it no further."""
    moved = get_object_or_404(Rule, agent=agent_id, pk=pk)
    elsewhere = {str(each) for each in range(editing.MOST_RULES) if each != moved.position}
    if (position := request.POST.get("position", "")) in elsewhere:
        try:
            with editing.as_seen(moved.agent, request.POST.get("stamp", "")):
                editing.change_rule(moved, by=request.user, position=int(position))
        except Refusal as refusal:
            messages.warning(request, str(refusal))
    return redirect("agent_rules", agent_id)


@admin_only
@post_only
def remove_rule(request: SignedInRequest, agent_id: UUID, pk: int) -> HttpResponse:
    if removed := Rule.objects.filter(agent=agent_id, pk=pk).first():
        with suppress(NotFound):
            editing.remove_rule(removed, by=request.user)
        messages.success(request, f"The rule “{removed}” is removed.")
    return redirect("agent_rules", agent_id)


def _blank(agent_id: UUID) -> Rule:
    agent = get_object_or_404(Agent, pk=agent_id)
    return Rule(agent=agent, then=Effect.APPROVE, position=editing.MOST_RULES)


def _edit(request: SignedInRequest, rule: Rule, *, was_removed: bool = False) -> HttpResponse:
    stamp = request.POST.get("stamp") or editing.stamp_of(rule.agent)
    form = RuleForm(rule, request.POST or None)
    if form.is_valid() and form.step == "save":
        try:
            return _save(request, rule, form.terms, stamp)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
            stamp = editing.stamp_of(rule.agent)
    elif form.is_valid():
        rule = Rule(pk=rule.pk, agent=rule.agent, **form.terms)
        stays_cel = form.as_cel and form.step != "fields"
        wanted_fields = form.step == "fields"
        form = RuleForm(rule, as_cel=stays_cel or form.step == "cel")
        if wanted_fields and form.as_cel:
            messages.info(request, "Fields cannot say this condition, so it stays CEL.")
    recent = Approval.objects.readable_by(request.user).filter(agent=rule.agent_id)
    tools = Tool.objects.filter(approval__in=recent.order_by("-created_at")[:RECENT])
    context = {
        "agent": rule.agent,
        "rule": rule,
        "form": form,
        "was_removed": was_removed,
        "stamp": stamp,
        "tools": tools.order_by("name").values_list("name", flat=True).distinct(),
        "preview": preview(request.user, rule) if rule.when and not form.errors else None,
    }
    status = 400 if form.errors else 200
    return render(request, "console/approvals/rule.html", context, status=status)


def _save(request: SignedInRequest, rule: Rule, terms: dict[str, Any], stamp: str) -> HttpResponse:
    alike = rule.agent.rules.filter(**{k: terms[k] for k in terms.keys() - {"position"}})
    saved = alike.filter(pk=rule.pk, position=terms["position"]) if rule.pk else alike
    if not saved.exists():  # A second click finds it saved.
        with editing.as_seen(rule.agent, stamp):
            if rule.pk:
                editing.change_rule(rule, by=request.user, **terms)
            else:
                editing.add_rule(rule.agent, by=request.user, **terms)
    messages.success(request, f"The rule “{terms['name']}” is saved.")
    return redirect("agent_rules", rule.agent_id)


def _draft(request: SignedInRequest, rule: Rule) -> None:
    title, clauses = "", []
    if "approval" in request.GET:
        approval, call = _call_named(request, rule.agent)
        title = call.name or approval.title
        clauses = rule_clauses.describing(call, approval.title)
        if 0 < len(clauses) <= len(call.args):
            messages.warning(request, _LOOSE)
    elif title := one_line(request.GET.get("tool", ""), TOOL_LENGTH):
        clauses = [rule_clauses.Clause.of("tool", "==", title)]
    if clauses:
        rule.name = one_line(f"Allow {title}", NAME_LENGTH)
        rule.when = rule_clauses.write(clauses)
        rule.expires_at = end_of(timezone.now().date() + _DRAFT_LASTS)


def _call_named(request: SignedInRequest, agent: Agent) -> tuple[Approval, Call]:
    readable = Approval.objects.readable_by(request.user).filter(agent=agent)
    try:
        approval = get_object_or_404(readable, pk=UUID(request.GET["approval"]))
        calls = calls_of(read_action(approval.latest.action))
        return approval, calls[int(request.GET.get("call", "0"))]
    except (ValueError, IndexError):
        raise Http404 from None
