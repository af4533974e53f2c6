from django.urls import path

from console.insights import views

urlpatterns = [path("insights", views.insights, name="insights")]
