from django.urls import path

from console.approvals import views

urlpatterns = [
    path("approvals/<uuid:pk>", views.approval, name="approval"),
    path("approvals/<uuid:pk>/decide", views.decide, name="decide"),
    path("approvals/<uuid:pk>/merge", views.merge, name="merge_edit"),
    path("approvals/<uuid:pk>/redeliver", views.redeliver, name="redeliver"),
]
