"""What a task's page shows of the layers above tasks."""

from django import template

from console import inbox
from taskbay.tasks.models import Task

register = template.Library()


@register.inclusion_tag("console/task/holder.html", takes_context=True)
def holder(context: template.Context, task: Task) -> dict[str, object]:
    return {"page": inbox.listing_of_task(context["user"], task.pk)}
