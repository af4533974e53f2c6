from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.background import sweep_rows
from taskbay.tasks import archive, discovery, quotas
from taskbay.turns import AGENT_CALLS, release_connection

DISCOVERY_SECONDS = 15


@shared_task
def discover(agent_id: str) -> None:
    AGENT_CALLS.run(agent_id, _discover, agent_id)


def _discover(agent_id: str) -> None:
    """The next search is timed from the end of this one, so that a slow agent builds no queue."""
    searched = Agent.objects.filter(pk=agent_id, discovery_due_at__isnull=False)
    if agent := searched.listed().first():
        if not quotas.obstacle_to_new_work(agent.pk):
            release_connection()
            discovery.discover(agent)
        searched.update(discovery_due_at=timezone.now() + timedelta(seconds=DISCOVERY_SECONDS))


def sweep() -> None:
    now = timezone.now()
    if_lost = now + timedelta(seconds=4 * discovery.TIMEOUT_SECONDS)
    due = Agent.objects.filter(enabled=True, discovery_due_at__lte=now)

    def queue(agent: Agent) -> None:
        if due.filter(pk=agent.pk).update(discovery_due_at=if_lost):
            discover.delay(str(agent.pk))

    sweep_rows(due.only("pk"), queue)
    archive.sweep()
