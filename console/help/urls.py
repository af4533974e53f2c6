from django.urls import path
from django.views.generic import RedirectView

from console.help import views

urlpatterns = [
    path("help", RedirectView.as_view(pattern_name="help")),
    path("help/", views.index, name="help"),
    path("help/<slug:slug>", views.page, name="help_page"),
    path("help/images/<slug:slug>.png", views.picture, name="help_picture"),
]
