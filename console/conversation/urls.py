from django.urls import include, path

from console.conversation import actions, keeping, pages, task_page
from taskbay.tasks.models import Conversation, Task

urlpatterns = [
    path("agents/<uuid:pk>/new", pages.new_conversation, name="new_conversation"),
    path("agents/<uuid:pk>/send", actions.send, name="send"),
    path("commands/<uuid:pk>/again", actions.again, name="send_again"),
    path("commands/<uuid:pk>/withdraw", actions.withdraw, name="withdraw_message"),
    path("conversations/<uuid:pk>", pages.conversation, name="conversation"),
    path("conversations/<uuid:pk>/earlier", pages.earlier, {"of": Conversation}, name="earlier"),
    path("conversations/<uuid:pk>/rename", keeping.rename, name="rename"),
    path("conversations/<uuid:pk>/export.md", keeping.export_markdown, name="export_markdown"),
    path("conversations/<uuid:pk>/export.json", keeping.export_json, name="export_json"),
    path("entries/<int:pk>/steps", pages.earlier_steps, name="earlier_steps"),
    path("tasks/<uuid:pk>", task_page.task, name="task"),
    path("tasks/<uuid:pk>/earlier", pages.earlier, {"of": Task}, name="task_earlier"),
    path("tasks/<uuid:pk>/events", task_page.events, name="task_events"),
    path("tasks/<uuid:pk>/cancel", actions.cancel, name="cancel_task"),
    path("tasks/<uuid:pk>/close", actions.close, name="close_task"),
    path("tasks/<uuid:pk>/check", actions.check, name="check_task"),
    path("", include("console.rendering.urls")),
]
