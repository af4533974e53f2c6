from django.urls import path

from console.outgoing import views

_ONE = "agents/<uuid:agent_id>/outgoing/<uuid:pk>"

urlpatterns = [
    path("agents/<uuid:agent_id>/outgoing/new", views.add, name="new_outgoing_webhook"),
    path(_ONE, views.webhook, name="outgoing_webhook"),
    path(f"{_ONE}/test", views.send_test, name="test_outgoing_webhook"),
    path(f"{_ONE}/switch", views.switch, name="switch_outgoing_webhook"),
    path(f"{_ONE}/secret", views.replace_secret, name="replace_outgoing_secret"),
    path(f"{_ONE}/remove", views.remove, name="remove_outgoing_webhook"),
    path(
        f"{_ONE}/deliveries/<uuid:delivery_id>/redeliver",
        views.deliver_again,
        name="repeat_outgoing_delivery",
    ),
]
