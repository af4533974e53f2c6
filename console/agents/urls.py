from django.urls import path

from console.agents import (
    admin_views,
    archive_views,
    connect_views,
    quota_views,
    trust_views,
    views,
)

_TRUST = "agents/<uuid:agent_id>/trust"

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
    path("agents/<uuid:agent_id>/token/end", admin_views.end_overlap, name="end_token_overlap"),
    path("agents/<uuid:agent_id>/archive", archive_views.archive, name="archive_agent"),
    path("agents/<uuid:agent_id>/restore", archive_views.restore, name="restore_agent"),
    path("agents/<uuid:agent_id>/delete", archive_views.delete, name="delete_agent"),
    path(_TRUST, trust_views.page, name="agent_trust"),
    path(f"{_TRUST}/identify", trust_views.identify, name="agent_identify"),
    path(f"{_TRUST}/identity-keys", trust_views.rotate_keys, name="rotate_identity_keys"),
    path(f"{_TRUST}/ca", trust_views.ca, name="agent_ca"),
    path(f"{_TRUST}/client", trust_views.client_certificate, name="agent_client_certificate"),
    path(f"{_TRUST}/card-keys", trust_views.card_keys, name="agent_card_keys"),
    path("grants/<int:grant_id>/revoke", admin_views.revoke, name="revoke_grant"),
]
