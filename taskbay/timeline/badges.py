"""How a task's state and an approval's status and risk are shown: a word, an icon and a tone."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from taskbay.approvals.models import Approval, Risk, Status
from taskbay.protocol.events import State
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Conversation, Delivery, Task


@dataclass(frozen=True, slots=True)
class Look:
    label: str
    icon: str
    tone: str


LOOKS: dict[str, Look] = {
    State.SUBMITTED: Look("Submitted", "circle-dashed", "neutral"),
    State.WORKING: Look("Working", "loader-circle", "info"),
    State.INPUT_REQUIRED: Look("Needs input", "message-circle-question-mark", "warning"),
    State.AUTH_REQUIRED: Look("Needs sign-in", "key-round", "warning"),
    State.COMPLETED: Look("Completed", "circle-check", "success"),
    State.FAILED: Look("Failed", "circle-x", "danger"),
    State.CANCELED: Look("Canceled", "circle-slash", "neutral"),
    State.REJECTED: Look("Rejected", "ban", "danger"),
}
NEEDS_APPROVAL = Look("Needs approval", "shield-check", "warning")

# A conversation whose last message has started no task takes its state from that one's delivery.
MESSAGE_STATES: dict[str, str] = {
    Delivery.PENDING: "MESSAGE_SENDING",
    Delivery.DISPATCHING: "MESSAGE_SENDING",
    Delivery.SUCCEEDED: "MESSAGE_ANSWERED",
    Delivery.REJECTED: "MESSAGE_REFUSED",
    Delivery.FAILED: "MESSAGE_NOT_SENT",
    Delivery.UNCERTAIN: "MESSAGE_UNCERTAIN",
}
CONVERSATION_LOOKS: dict[str, Look] = LOOKS | {
    "MESSAGE_SENDING": Look("Sending", "clock", "neutral"),
    "MESSAGE_ANSWERED": Look("Answered", "message-circle", "success"),
    "MESSAGE_REFUSED": Look("Refused", "ban", "danger"),
    "MESSAGE_NOT_SENT": Look("Not sent", "circle-alert", "danger"),
    "MESSAGE_UNCERTAIN": Look("Delivery uncertain", "circle-alert", "warning"),
}

STATUSES: dict[str, Look] = {
    Status.PENDING: Look("Pending", "clock", "warning"),
    Status.APPROVED: Look("Approved", "circle-check", "success"),
    Status.REJECTED: Look("Rejected", "circle-x", "danger"),
    Status.EXPIRED: Look("Expired", "timer-off", "neutral"),
    Status.SUPERSEDED: Look("Superseded", "circle-slash", "neutral"),
}

RISKS: dict[str, Look] = {
    Risk.UNSTATED: Look("Risk not stated", "shield", "neutral"),
    Risk.LOW: Look("Low risk", "shield", "neutral"),
    Risk.MEDIUM: Look("Medium risk", "shield-alert", "warning"),
    Risk.HIGH: Look("High risk", "shield-alert", "danger"),
}


def look_of(state: str) -> Look:
    """A state that we do not know is shown in the agent's own word."""
    if state in CONVERSATION_LOOKS:
        return CONVERSATION_LOOKS[state]
    word = one_line(state.removeprefix("TASK_STATE_").replace("_", " "), 30)
    return Look(word.capitalize() or "Unknown", "circle-dot", "neutral")


def awaiting_approval(subjects: Iterable[Conversation | Task]) -> set[UUID]:
    """The ids by which `{% state_of %}` tells an approval from any other request for input."""
    ids = [subject.pk for subject in subjects]
    pending = Approval.objects.pending().filter(Q(task__in=ids) | Q(conversation__in=ids))
    return {pk for pair in pending.values_list("task", "conversation") for pk in pair}
