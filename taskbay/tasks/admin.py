"""Read-only, since `submit` and `ingest` are the only writers."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from taskbay.audit.admin import ReadOnlyAdmin
from taskbay.tasks.models import Command, Conversation, Event, Task


@admin.register(Conversation)
class ConversationAdmin(ReadOnlyAdmin[Conversation]):
    list_display = ["title", "agent", "started_by", "updated_at"]
    list_filter = ["agent"]
    list_select_related = ["agent", "started_by"]
    search_fields = ["title", "=context_id"]
    ordering = ["-updated_at", "-id"]


@admin.register(Task)
class TaskAdmin(ReadOnlyAdmin[Task]):
    list_display = ["title", "agent", "state", "started_by", "created_at"]
    list_filter = ["state", "agent"]
    list_select_related = ["agent", "started_by"]
    search_fields = ["title", "=remote_id"]
    ordering = ["-created_at", "-id"]


@admin.register(Command)
class CommandAdmin(ReadOnlyAdmin[Command]):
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
class EventAdmin(ReadOnlyAdmin[Event]):
    list_display = ["__str__", "task", "source", "dialect", "received_at"]
    list_filter = ["source"]
    list_select_related = ["task"]
    search_fields = ["digest__exact"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).defer("body", "translation")
