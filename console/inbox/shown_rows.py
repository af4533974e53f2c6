"""Whether a person may still see what an open page shows. static/js/pulse.js asks for it."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval
from taskbay.tasks.models import Conversation, Task

_ALLOWED: dict[str, Callable[[User], QuerySet[Any]]] = {
    "agent": Agent.objects.readable_by,
    "operable": Agent.objects.operable_by,
    "approval": Approval.objects.readable_by,
    "conversation": Conversation.objects.readable_by,
    "task": Task.objects.readable_by,
}


def stamp(user: User, groups: Iterable[str]) -> str:
    """Empty while the user has all that is named. A group reads `task=ID,ID` or `admin`."""
    for kind, _, listed in (group.partition("=") for group in groups):
        if kind == "admin" and not user.is_admin:
            return "lost"
        ids = set(map(UUID, filter(None, listed.split(","))))
        if kind in _ALLOWED and _ALLOWED[kind](user).filter(pk__in=ids).count() < len(ids):
            return "lost"
    return ""
