"""What a task's page and its row in the inbox show of the layers above tasks."""

from django import template
from django.utils.safestring import SafeString

from console.common.fragments import fragment
from console.inbox import rows
from console.templatetags.ui import time
from taskbay.tasks.models import Task
from taskbay.tasks.task_audit import trail_of

register = template.Library()


@register.simple_tag
def inbox_row(row: rows.Row) -> SafeString:
    due = row.due_at and time(row.due_at)
    return fragment("console/inbox/row.html", row=row, since=time(row.since), due=due)


@register.inclusion_tag("console/inbox/holder.html", takes_context=True)
def holder(context: template.Context, task: Task) -> dict[str, object]:
    return {"page": rows.listing_of_task(context["user"], task.pk)}


@register.inclusion_tag("console/audit/trail.html")
def trail(task: Task) -> dict[str, object]:
    return {"trail": trail_of(task)}
