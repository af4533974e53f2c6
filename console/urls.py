from django.contrib.auth.views import LogoutView
from django.urls import include, path
from django.views.generic import RedirectView

from console.views import agents, health, inbox, lists, signin

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="inbox"), name="home"),
    path("login", signin.SignIn.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("admin/login/", signin.admin_sign_in, name="admin_login"),
    path("setup", signin.setup, name="setup"),
    path("healthz", health.healthz, name="healthz"),
    path("inbox", inbox.inbox, name="inbox"),
    path("conversations", lists.conversations, name="conversations"),
    path("tasks", lists.tasks, name="tasks"),
    path("agents", agents.agents, name="agents"),
    path("", include("console.conversation.urls")),
]
