from django.urls import path

from taskbay.sso import views

urlpatterns = [
    path("login", views.start, name="sso_login"),
    # allauth finds the callback by this name and argument.
    path("callback", views.finish, {"provider_id": views.PROVIDER}, name="openid_connect_callback"),
]
