"""Tags for forms and approvals."""

import uuid

from django import template

from console.agent_forms.sheets import Sheet
from taskbay.agents.models import Agent
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.text import revealed
from taskbay.tasks import forms
from taskbay.timeline import badges

register = template.Library()
register.filter(revealed)


@register.inclusion_tag("console/agent_forms/start.html")
def start_form(agent: Agent) -> dict[str, object]:
    try:
        form = forms.start_form(agent)
    except Malformed as error:
        return {"problem": error}
    return {"drawn": form and Sheet.starting(agent, form, uuid.uuid4()).draw()}


@register.inclusion_tag("console/approvals/badge.html")
def approval_status(status: str) -> dict[str, object]:
    return {"look": badges.STATUSES[status], "status": status}


@register.inclusion_tag("console/approvals/badge.html")
def approval_risk(risk: str) -> dict[str, object]:
    return {"look": badges.RISKS[risk]}
