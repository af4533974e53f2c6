"""The Celery app. Its work lives in each app's `jobs.py`, since "task" means an A2A task here."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "taskbay.settings")

# These would override our settings, and are meant for another application on the same machine.
for _name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[_name]

app = Celery("taskbay")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(related_name="jobs")
app.set_default()
