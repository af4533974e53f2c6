from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "taskbay.notifications"

    def ready(self) -> None:
        from taskbay.approvals import signals
        from taskbay.inbox.assignments import assigned
        from taskbay.notifications import noticing
        from taskbay.tasks.changes import changed

        changed.connect(noticing.on_change)
        assigned.connect(noticing.on_assignment)
        signals.opened.connect(noticing.on_request)
        signals.advanced.connect(noticing.on_first_approval)
        signals.settled.connect(noticing.on_settlement)
