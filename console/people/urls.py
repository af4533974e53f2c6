from django.urls import path

from console.people import invitation_views, link_views, team_views, views

urlpatterns = [
    path("people", views.people, name="people"),
    path("people/<int:pk>", views.person, name="person"),
    path("people/<int:pk>/role", views.role, name="person_role"),
    path("people/<int:pk>/active", views.active, name="person_active"),
    path("people/<int:pk>/teams", views.membership, name="person_teams"),
    path("people/<int:pk>/grants", views.grant, name="person_grants"),
    path("people/<int:pk>/reset-link", views.reset_link, name="person_reset_link"),
    path("people/<int:pk>/reset-factors", views.reset_factors, name="person_reset_factors"),
    path("people/invitations", invitation_views.pending, name="invitations"),
    path("people/invitations/<int:pk>/renew", invitation_views.renew, name="renew_invitation"),
    path("people/invitations/<int:pk>/revoke", invitation_views.revoke, name="revoke_invitation"),
    path("people/teams", team_views.all_teams, name="teams"),
    path("people/teams/<int:pk>", team_views.team, name="team"),
    path("people/teams/<int:pk>/members", team_views.membership, name="team_members"),
    path("people/teams/<int:pk>/grants", team_views.grant, name="team_grants"),
    path("people/teams/<int:pk>/delete", team_views.delete, name="delete_team"),
    path("join", link_views.join, name="join"),
    path("password/forgot", link_views.forgot, name="forgot_password"),
    path("password/reset", link_views.reset, name="reset_password"),
]
