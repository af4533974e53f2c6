from django.apps import AppConfig


class OutgoingConfig(AppConfig):
    name = "taskbay.outgoing"
    verbose_name = "Outgoing webhooks"
