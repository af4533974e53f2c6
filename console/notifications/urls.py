from django.urls import path

from console.notifications import views

urlpatterns = [
    path("notifications", views.notifications, name="notifications"),
    path("notifications/read", views.read_all, name="read_notifications"),
    path("notifications/<uuid:pk>", views.follow, name="notification"),
    path("settings/notifications", views.preferences, name="notification_settings"),
    path("settings/channels", views.add_own_channel, name="add_own_channel"),
    path("channels/<int:pk>/test", views.try_channel, name="try_channel"),
    path("channels/<int:pk>/remove", views.remove_channel, name="remove_channel"),
    path("agents/<uuid:agent_id>/channels", views.team_channels, name="agent_channels"),
]
