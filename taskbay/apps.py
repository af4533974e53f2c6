from django.apps import AppConfig


class TaskbayConfig(AppConfig):
    name = "taskbay"

    def ready(self) -> None:
        # Jobs are declared with `shared_task`, which publishes through the current Celery app.
        from taskbay import celery, receivers  # noqa: F401

        receivers.connect()
