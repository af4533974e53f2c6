"""What a task's page shows of the layers above tasks."""

from django import template

from console.audit.task_audit import trail_of
from console.inbox import rows
from taskbay.tasks.models import Task

register = template.Library()


@register.inclusion_tag("console/inbox/holder.html", takes_context=True)
def holder(context: template.Context, task: Task) -> dict[str, object]:
    return {"page": rows.listing_of_task(context["user"], task.pk)}


@register.inclusion_tag("console/audit/trail.html")
def trail(task: Task) -> dict[str, object]:
    return {"trail": trail_of(task)}
