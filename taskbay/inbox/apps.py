from django.apps import AppConfig


class InboxConfig(AppConfig):
    name = "taskbay.inbox"

    def ready(self) -> None:
        from taskbay.approvals import signals
        from taskbay.inbox import assignments, tracking
        from taskbay.inbox.search import indexing
        from taskbay.tasks.changes import changed

        changed.connect(tracking.track)
        changed.connect(indexing.index)
        signals.opened.connect(assignments.free_for_deciders)
        signals.advanced.connect(assignments.free_for_deciders)
        signals.settled.connect(tracking.let_go)
        for signal in signals.opened, signals.advanced, signals.settled:
            signal.connect(tracking.wake)
