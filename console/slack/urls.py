from django.urls import path

from console.slack import views

urlpatterns = [
    path("settings/slack", views.settings, name="slack_settings"),
    path("settings/slack/link", views.link, name="link_slack"),
    path("settings/slack/unlink", views.unlink, name="unlink_slack"),
    path("settings/slack/unlink/<int:user_id>", views.unlink_other, name="unlink_slack_of"),
    path("settings/slack/install", views.install, name="install_slack"),
    path("settings/slack/remove", views.uninstall, name="uninstall_slack"),
    path("agents/<uuid:agent_id>/slack", views.route, name="agent_slack"),
]
