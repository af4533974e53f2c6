"""What a task's page shows of the layers above tasks."""

from django import template

from console import inbox
from console.trail import trail_of
from taskbay.tasks.models import Task

register = template.Library()


@register.inclusion_tag("console/task/holder.html", takes_context=True)
def holder(context: template.Context, task: Task) -> dict[str, object]:
    return {"page": inbox.listing_of_task(context["user"], task.pk)}


@register.inclusion_tag("console/task/trail.html")
def trail(task: Task) -> dict[str, object]:
    return {"trail": trail_of(task)}
