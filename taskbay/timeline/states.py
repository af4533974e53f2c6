"""The one state that a list gives a conversation, which may hold many tasks or none."""

from django.db.models import Case, CharField, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from taskbay.protocol.events import FINISHED, PAUSED
from taskbay.tasks.models import Action, Command, Conversation, Task
from taskbay.timeline.badges import MESSAGE_STATES

_RARE = 500


def with_state(conversations: QuerySet[Conversation], only: str = "") -> QuerySet[Conversation]:
    """Each with its `state` and, if one is named, only those in it."""
    rows = conversations.annotate(state=state_of_conversation())
    return rows.filter(could_be_in(only), state=only) if only else rows


def state_of_conversation() -> Coalesce:
    """A question that waits, or else work that goes on, or else whatever happened last.

    Each subquery reads one conversation's rows, and runs only if those before it found nothing.
    """
    tasks = Task.objects.filter(conversation=OuterRef("pk"))
    newest = "-created_at", "-id"
    waits = Q(state__in=sorted(PAUSED), replied=False)
    open_tasks = tasks.filter(forgotten=False).exclude(state__in=sorted(FINISHED))

    messages = Command.objects.filter(conversation=OuterRef("pk"), task=None, action=Action.SEND)
    later_work = Task.objects.filter(
        conversation=OuterRef("conversation"), updated_at__gt=OuterRef("settled_at")
    )
    last_word = messages.filter(~Exists(later_work), withdrawn=False)
    delivery = Case(*(When(status=key, then=Value(state)) for key, state in MESSAGE_STATES.items()))
    return Coalesce(
        Subquery(
            open_tasks.order_by(Case(When(waits, then=0), default=1), *newest).values("state")[:1]
        ),
        Subquery(last_word.order_by("-position").values(state=delivery)[:1]),
        Subquery(tasks.order_by(*newest).values("state")[:1]),
        Subquery(messages.order_by("-position").values(state=delivery)[:1]),
        output_field=CharField(),
    )


def could_be_in(state: str) -> Q:
    """Narrows a search for a rare state, which would else work out that of every conversation."""
    statuses = [status for status, each in MESSAGE_STATES.items() if each == state]
    messages = Command.objects.filter(status__in=statuses, task=None)
    holders = messages if statuses else Task.objects.filter(state=state)
    ids = list(holders.values_list("conversation", flat=True)[:_RARE])
    return Q(pk__in=ids) if len(ids) < _RARE else Q()
