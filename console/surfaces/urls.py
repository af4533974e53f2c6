from django.urls import path

from console.surfaces import views

urlpatterns = [
    path("surfaces/<int:pk>/press", views.press, name="press_button"),
    path("surfaces/<int:pk>/choose", views.choose, name="choose_surface"),
]
