"""Read-only, since `submit` and `ingest` are the only writers."""

from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from taskbay.accounts.models import User
from taskbay.audit.admin import ReadOnlyAdmin
from taskbay.tasks.models import Command, Conversation, Event, Task
from taskbay.tasks.models.conversations import admitted

M = TypeVar("M", bound=Model)


class WorkAdmin(ReadOnlyAdmin[M]):
    """Leaves out other people's private conversations."""

    conversation_field = "conversation"

    def shown_to(self, user: User) -> Q:
        return admitted(user, self.conversation_field)


@admin.register(Conversation)
class ConversationAdmin(WorkAdmin[Conversation]):
    conversation_field = "pk"
    list_display = ["title", "agent", "started_by", "updated_at"]
    list_filter = ["agent"]
    list_select_related = ["agent", "started_by"]
    search_fields = ["title", "=context_id"]
    ordering = ["-updated_at", "-id"]


@admin.register(Task)
class TaskAdmin(WorkAdmin[Task]):
    list_display = ["title", "agent", "state", "started_by", "created_at"]
    list_filter = ["state", "agent"]
    list_select_related = ["agent", "started_by"]
    search_fields = ["title", "=remote_id"]
    ordering = ["-created_at", "-id"]


@admin.register(Command)
class CommandAdmin(WorkAdmin[Command]):
    list_display = ["__str__", "user", "status", "attempts", "error", "created_at"]
    list_filter = ["status", "action", "agent"]
    list_select_related = ["agent", "user"]
    ordering = ["-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Command]:
        return super().get_queryset(request).defer("parts")

    def get_fields(self, request: HttpRequest, obj: Command | None = None) -> list[Any]:
        """A message may hold a secret. Its conversation shows it with that masked."""
        fields = super().get_fields(request, obj)
        return [name for name in fields if name not in ("parts", "metadata")]


@admin.register(Event)
class EventAdmin(WorkAdmin[Event]):
    list_display = ["__str__", "task", "source", "dialect", "received_at"]
    list_filter = ["source"]
    list_select_related = ["task"]
    search_fields = ["digest__exact"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).defer("body", "translation")
