"""How each state of a task is shown: a word, an icon and a tone."""

from dataclasses import dataclass

from taskbay.protocol.events import State
from taskbay.protocol.text import one_line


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


def look_of(state: str) -> Look:
    """A state that we do not know is shown in the agent's own word."""
    if state in LOOKS:
        return LOOKS[state]
    word = one_line(state.removeprefix("TASK_STATE_").replace("_", " "), 30)
    return Look(word.capitalize() or "Unknown", "circle-dot", "neutral")
