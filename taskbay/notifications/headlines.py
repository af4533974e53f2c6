"""What a notice says. Never a task's title or an approval's, since those are content."""

import unicodedata

from taskbay.notifications.models import Notice, Topic
from taskbay.protocol.text import one_line

_HEADLINES: dict[str, str] = {
    Topic.QUESTION: "{agent} is waiting for an answer",
    Topic.APPROVAL: "{agent} asks for an approval",
    Topic.EXPIRY: "An approval for {agent} is about to expire",
    Topic.ASSIGNMENT: "Work for {agent} was assigned to {assignee}",
    Topic.FAILURE: "A task of {agent} failed",
    Topic.UNANSWERABLE: "{agent} is waiting, and nobody besides admins can answer",
}
_UNDELIVERED = "A message to {agent} may not have arrived"


def headline(notice: Notice) -> str:
    return _template(notice).format(agent=notice.agent, assignee="you")


def outside_headline(notice: Notice) -> str:
    names = {"agent": notice.agent.name, "assignee": str(notice.assignee or "")}
    return _template(notice).format_map({key: inert(name) for key, name in names.items()})


def inert(name: str) -> str:
    """Only what no service reads as markup, a mention or a link: letters, digits and hyphens."""
    kept = (c if c == "-" or unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return one_line("".join(kept).strip("- "), 60) or "(unnamed)"


def _template(notice: Notice) -> str:
    is_undelivered = notice.topic == Topic.FAILURE and notice.command_id
    return _UNDELIVERED if is_undelivered else _HEADLINES[notice.topic]
