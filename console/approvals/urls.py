from django.urls import path

from console.approvals import rule_views, views

urlpatterns = [
    path("approvals/<uuid:pk>", views.approval, name="approval"),
    path("approvals/<uuid:pk>/decide", views.decide, name="decide"),
    path("approvals/<uuid:pk>/merge", views.merge, name="merge_edit"),
    path("approvals/<uuid:pk>/redeliver", views.redeliver, name="redeliver"),
    path("agents/<uuid:agent_id>/rules", rule_views.rules, name="agent_rules"),
    path("agents/<uuid:agent_id>/rules/new", rule_views.new_rule, name="new_rule"),
    path("agents/<uuid:agent_id>/rules/<int:pk>", rule_views.rule, name="rule"),
    path("agents/<uuid:agent_id>/rules/<int:pk>/move", rule_views.move_rule, name="move_rule"),
    path(
        "agents/<uuid:agent_id>/rules/<int:pk>/remove", rule_views.remove_rule, name="remove_rule"
    ),
]
