from django.contrib.auth.views import LogoutView
from django.urls import include, path
from django.views.generic import RedirectView

from console.views import agent_admin, agents, connecting, health, inbox, lists, search, signin

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="inbox"), name="home"),
    path("login", signin.SignIn.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("admin/login/", signin.admin_sign_in, name="admin_login"),
    path("admin/password_change/", signin.admin_password, name="admin_password"),
    path("setup", signin.setup, name="setup"),
    path("healthz", health.healthz, name="healthz"),
    path("inbox", inbox.inbox, name="inbox"),
    path("inbox/<uuid:pk>/claim", inbox.claim, name="claim"),
    path("inbox/<uuid:pk>/release", inbox.release, name="release"),
    path("inbox/<uuid:pk>/people", inbox.people, name="assignable"),
    path("inbox/<uuid:pk>/assign", inbox.assign, name="assign"),
    path("inbox/<uuid:pk>/dismiss", inbox.dismiss, name="dismiss"),
    path("tasks/<uuid:pk>/holder", inbox.holder, name="task_holder"),
    path("search", search.search, name="search"),
    path("conversations", lists.conversations, name="conversations"),
    path("tasks", lists.tasks, name="tasks"),
    path("agents", agents.agents, name="agents"),
    path("agents/connect", connecting.connect, name="connect_agent"),
    path("agents/register", connecting.register, name="register_agent"),
    path("agents/<uuid:agent_id>", agents.agent, name="agent"),
    path("agents/<uuid:agent_id>/refresh", agent_admin.refresh, name="refresh_agent"),
    path("agents/<uuid:agent_id>/settings", agent_admin.settings, name="agent_settings"),
    path("agents/<uuid:agent_id>/token", agent_admin.rotate_token, name="rotate_agent_token"),
    path("agents/<uuid:agent_id>/access", agent_admin.access, name="agent_access"),
    path("grants/<int:grant_id>/revoke", agent_admin.revoke, name="revoke_grant"),
    path("", include("console.conversation.urls")),
    path("", include("console.approvals.urls")),
    path("", include("console.structured.urls")),
    path("", include("console.surfaces.urls")),
]
