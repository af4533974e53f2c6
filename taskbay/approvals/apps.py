from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "taskbay.approvals"

    def ready(self) -> None:
        from taskbay.approvals.lifecycle import follow
        from taskbay.tasks.changes import changed

        changed.connect(follow)
