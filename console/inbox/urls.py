from django.urls import path

from console.inbox import away_views, note_views, pane_views, selection_views, views

urlpatterns = [
    path("inbox", views.inbox, name="inbox"),
    path("inbox/review", selection_views.review, name="review_selection"),
    path("inbox/review/decide", selection_views.decide, name="decide_selection"),
    path("inbox/<uuid:pk>/pane", pane_views.pane, name="pane"),
    path("inbox/<uuid:pk>/decide", pane_views.decide, name="decide_in_pane"),
    path("inbox/<uuid:pk>/answer", pane_views.answer, name="answer_in_pane"),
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
