from django.urls import path

from console.conversations import (
    actions,
    export_views,
    file_views,
    list_views,
    sharing_views,
    task_views,
    views,
)
from taskbay.tasks.models import Conversation, Task

urlpatterns = [
    path("agents/<uuid:pk>/new", views.new_conversation, name="new_conversation"),
    path("agents/<uuid:pk>/send", actions.send, name="send"),
    path("commands/<uuid:pk>/again", actions.again, name="send_again"),
    path("commands/<uuid:pk>/withdraw", actions.withdraw, name="withdraw_message"),
    path("conversations", list_views.conversations, name="conversations"),
    path("conversations/<uuid:pk>", views.conversation, name="conversation"),
    path("conversations/<uuid:pk>/earlier", views.earlier, {"of": Conversation}, name="earlier"),
    path("conversations/<uuid:pk>/files", file_views.files, name="conversation_files"),
    path("conversations/<uuid:pk>/rename", actions.rename, name="rename"),
    path("conversations/<uuid:pk>/export.md", export_views.export_markdown, name="export_markdown"),
    path("conversations/<uuid:pk>/export.json", export_views.export_json, name="export_json"),
    path("conversations/<uuid:pk>/sharing", sharing_views.sharing, name="sharing"),
    path("conversations/<uuid:pk>/sharing/private", sharing_views.set_private, name="set_private"),
    path("conversations/<uuid:pk>/sharing/add", sharing_views.share, name="share"),
    path(
        "conversations/<uuid:pk>/sharing/<int:share_id>/remove",
        sharing_views.unshare,
        name="unshare",
    ),
    path("conversations/<uuid:pk>/open", sharing_views.open_as_admin, name="open_private"),
    path("entries/<int:pk>/steps", views.earlier_steps, name="earlier_steps"),
    path("tasks", list_views.tasks, name="tasks"),
    path("tasks/<uuid:pk>", task_views.task, name="task"),
    path("tasks/<uuid:pk>/earlier", views.earlier, {"of": Task}, name="task_earlier"),
    path("tasks/<uuid:pk>/events", task_views.events, name="task_events"),
    path("tasks/<uuid:pk>/cancel", actions.cancel, name="cancel_task"),
    path("tasks/<uuid:pk>/close", actions.close, name="close_task"),
    path("tasks/<uuid:pk>/check", actions.check, name="check_task"),
]
