from django.urls import path

from console.inbox import away_views, note_views, views

urlpatterns = [
    path("inbox", views.inbox, name="inbox"),
    path("inbox/<uuid:pk>/claim", views.claim, name="claim"),
    path("inbox/<uuid:pk>/release", views.release, name="release"),
    path("inbox/<uuid:pk>/people", views.people, name="assignable"),
    path("inbox/<uuid:pk>/assign", views.assign, name="assign"),
    path("inbox/<uuid:pk>/dismiss", views.dismiss, name="dismiss"),
    path("tasks/<uuid:pk>/holder", views.holder, name="task_holder"),
    path("notes/<uuid:pk>", note_views.show, name="notes"),
    path("notes/<uuid:pk>/add", note_views.add, name="add_note"),
    path("settings/away", away_views.away, name="away_settings"),
    path("settings/away/end", away_views.back, name="back_settings"),
]
