from django.urls import path

from console.rendering import views

_PART = "entries/<int:pk>/parts/<int:index>"

urlpatterns = [
    path(_PART, views.part, name="part"),
    path(f"{_PART}/details", views.details, name="part_details"),
    path(f"{_PART}/download", views.download, name="part_download"),
    path(f"{_PART}/text", views.text, name="part_text"),
    path(f"{_PART}/diagrams/<slug:digest>", views.diagram, name="part_diagram"),
    path(f"{_PART}/pages", views.pages, name="part_pages"),
    path(f"{_PART}/dialog", views.preview_dialog, name="part_preview_dialog"),
    path(f"{_PART}/preview", views.preview, name="part_preview"),
]
