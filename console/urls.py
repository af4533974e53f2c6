from django.urls import include, path

urlpatterns = [
    path("", include("console.conversation.urls")),
]
