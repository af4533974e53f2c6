from django.urls import path

from console.inbox import views

urlpatterns = [
    path("inbox", views.inbox, name="inbox"),
    path("inbox/<uuid:pk>/claim", views.claim, name="claim"),
    path("inbox/<uuid:pk>/release", views.release, name="release"),
    path("inbox/<uuid:pk>/people", views.people, name="assignable"),
    path("inbox/<uuid:pk>/assign", views.assign, name="assign"),
    path("inbox/<uuid:pk>/dismiss", views.dismiss, name="dismiss"),
    path("tasks/<uuid:pk>/holder", views.holder, name="task_holder"),
]
