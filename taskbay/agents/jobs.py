from celery import shared_task
from django.utils import timezone

from taskbay.agents import cards, registry
from taskbay.agents.models import Agent
from taskbay.background import sweep_rows
from taskbay.turns import AGENT_CALLS, release_connection


@shared_task
def refresh_card(agent_id: str) -> None:
    AGENT_CALLS.run(agent_id, _refresh_card, agent_id)


def _refresh_card(agent_id: str) -> None:
    if agent := Agent.objects.filter(pk=agent_id).first():
        release_connection()
        registry.refresh_card(agent)


def sweep() -> None:
    now, later = timezone.now(), cards.next_reading()
    due = Agent.objects.filter(enabled=True, card_due_at__lte=now)

    def queue(agent: Agent) -> None:
        if due.filter(pk=agent.pk).update(card_due_at=later):
            refresh_card.delay(str(agent.pk))

    sweep_rows(due.only("pk"), queue)
