"""Messages that an agent could take for an answer, when its policy wants every reply approved.

Such a command is stored, and waits. `taskbay.approvals` opens an approval for it, and lets it go.
"""

from uuid import UUID

from django.db.models import Q, QuerySet

from taskbay.agents.models import Agent
from taskbay.db import prepared
from taskbay.protocol.events import PAUSED
from taskbay.tasks.models import Command, Entry, Place, SignOff

TOO_LATE = "This agent's replies need approval, and this message has had none."
BESIDE_QUESTION = (
    "This agent's replies need approval, and it could take this message for one."
    " Send it to the open task, or start a new conversation."
)


def is_needed(command: Command) -> bool:
    """Whether it goes to a task, or to a conversation whose agent may still wait for an answer."""
    is_approved = command.outcome or command.sign_off in (SignOff.GIVEN, SignOff.FOLLOWS)
    if not command.is_message or is_approved:
        return False
    if not _wants_every_reply(command.agent_id):
        return False
    # Closing a task, unlike cancelling it, tells its agent nothing.
    unsettled = Q(task__finished_at=None) | Q(task__closed_by__isnull=False)
    asked = Entry.objects.filter(unsettled, place=Place.QUESTION, name__in=PAUSED)
    return bool(command.task_id) or asked.filter(conversation=command.conversation_id).exists()


@prepared.select
def _wants_every_reply(agent_id: UUID) -> QuerySet[Agent, tuple[UUID]]:
    return Agent.objects.filter(pk=agent_id, approval_policy__every_reply=True).values_list("pk")
