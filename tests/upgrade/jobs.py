"""Jobs that the released program had yet to run when it stopped.

A running worker leaves none, so they are made in its shell afterwards. On a cluster they wait in
the queue, under their old names. Embedded, the queue is gone and the sweep must find their rows.
"""

import json
from types import SimpleNamespace

import redis

from taskbay.demo import media
from tests.support import cluster
from tests.upgrade.agents import artifact, update
from tests.upgrade.site import as_agent, webhook_of

_IN_THE_SHELL = """
import json
import sys

from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client
from django.utils import timezone
from taskbay.celery import app

def rows(label):
    return apps.get_model(label).objects

app.loader.import_default_modules()
agent, path, headers, events = json.load(sys.stdin)
answer = Client(headers=headers, SERVER_NAME="127.0.0.1").post(path, events, "application/json")
assert answer.status_code == 200, answer.content

# One failure gets as far as its delivery.
notice = rows("notifications.Notice").filter(agent=agent, topic="failure").first()
app.tasks["taskbay.notifications.jobs.spread"](notice.pk)

# Retention was cut off between a file's row and its bytes.
digest = "0" * 64
default_storage.save(f"00/{digest}", ContentFile(b"discarded"))
rows("operations.DiscardedFile").create(digest=digest)

called = rows("agents.Agent").exclude(card_url="").latest("created_at")
app.send_task("taskbay.agents.jobs.refresh_card", [str(called.pk)])
app.send_task("taskbay.inbox.jobs.free_stranded")
app.send_task("taskbay.operations.jobs.prune")

# An upgrade outlasts the sweep's patience. On a cluster the sweep would hide a lost job.
for label, due_at in [
    ("artifacts.Blob", "archive_due_at"),
    ("artifacts.Document", "due_at"),
    ("notifications.Notice", "due_at"),
    ("notifications.Dispatch", "due_at"),
]:
    wait = timezone.timedelta(days=0 if settings.TASKBAY_EMBEDDED else 1)
    rows(label).exclude(**{due_at: None}).update(**{due_at: timezone.now() + wait})

names = [name for name in app.tasks if not name.startswith("celery.")]
print(json.dumps({"names": names, "task": answer.json()["tasks"][0]}))
"""


def leave_jobs(site, agent):
    """Have a program report a PDF and two failures to a site that is stopped."""
    pdf = site.file(media.pdf(pages=3), "late.pdf", "application/pdf")
    events = [artifact("Late", pdf), update("failed"), update("failed", task_id="t2")]
    given = [agent["id"], webhook_of(agent), as_agent(agent), events]
    left = json.loads(site.server.python(_IN_THE_SHELL, stdin=json.dumps(given)))
    return SimpleNamespace(
        **left,
        queued=queued(site.server),
        discarded=site.server.data_dir / "blobs" / "00" / ("0" * 64),
    )


def queued(server):
    """The names of the jobs in a cluster's queue."""
    if not cluster.ENABLED:
        return set()
    with redis.from_url(server.env["REDIS_URL"]) as broker:
        return {json.loads(each)["headers"]["task"] for each in broker.lrange("celery", 0, -1)}
