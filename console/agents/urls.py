from django.urls import path

from console.agents import admin_views, connect_views, quota_views, views

urlpatterns = [
    path("agents", views.agents, name="agents"),
    path("agents/connect", connect_views.connect, name="connect_agent"),
    path("agents/register", connect_views.register, name="register_agent"),
    path("agents/<uuid:agent_id>", views.agent, name="agent"),
    path("agents/<uuid:agent_id>/refresh", admin_views.refresh, name="refresh_agent"),
    path("agents/<uuid:agent_id>/settings", admin_views.settings, name="agent_settings"),
    path("agents/<uuid:agent_id>/token", admin_views.rotate_token, name="rotate_agent_token"),
    path("agents/<uuid:agent_id>/access", admin_views.access, name="agent_access"),
    path("agents/<uuid:agent_id>/policy", admin_views.policy, name="agent_policy"),
    path("agents/<uuid:agent_id>/privacy", admin_views.default_privacy, name="agent_privacy"),
    path("agents/<uuid:agent_id>/quota", quota_views.quota, name="agent_quota"),
    path("agents/<uuid:agent_id>/discovery", admin_views.discovery, name="agent_discovery"),
    path(
        "agents/<uuid:agent_id>/file-encoding",
        admin_views.file_encoding,
        name="agent_file_encoding",
    ),
    path("grants/<int:grant_id>/revoke", admin_views.revoke, name="revoke_grant"),
]
