from django.urls import path

from console.audit import views

urlpatterns = [
    path("audit", views.audit, name="audit"),
    path("audit.csv", views.export, name="audit_export"),
    path("tasks/<uuid:pk>/trail", views.trail, name="task_trail"),
]
