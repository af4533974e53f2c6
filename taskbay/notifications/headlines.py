"""What a notice says. Never a task's title or an approval's, since those are content."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from taskbay.notifications.models import Notice, Topic
from taskbay.protocol.text import one_line

_HEADLINES: dict[str, str] = {
    Topic.QUESTION: "{agent} is waiting for an answer",
    Topic.APPROVAL: "{agent} asks for an approval",
    Topic.EXPIRY: "An approval for {agent} is about to expire",
    Topic.ASSIGNMENT: "Work for {agent} was assigned to {assignee}",
    Topic.COVER: "Work for {agent} passed to {assignee} from someone who is away",
    Topic.OVERDUE: "A task of {agent} is overdue",
    Topic.ESCALATION: "{agent} has waited too long, so this was escalated to {team}",
    Topic.MENTION: "A note on a task of {agent} mentions {assignee}",
    Topic.SHARE: "A private conversation with {agent} was shared with you",
    Topic.OPENING: "An admin opened your private conversation with {agent}",
    Topic.FAILURE: "A task of {agent} failed",
    Topic.UNANSWERABLE: "{agent} is waiting, and nobody besides admins can answer",
}
_UNDELIVERED = "A message to {agent} may not have arrived"
_MOST_LINES = 15


def headline(notice: Notice, reader_id: int | None = None) -> str:
    """A stand-in may be reading what was meant for someone else."""
    assignee = "you" if reader_id in (None, notice.assignee_id) else notice.assignee
    return _template(notice).format(agent=notice.agent, assignee=assignee, team="your team")


def outside_headline(notice: Notice) -> str:
    # Without its brackets, a display name would run into the username.
    assignee = notice.assignee and notice.assignee.username
    names = {"agent": notice.agent, "assignee": assignee, "team": notice.team}
    return _template(notice).format_map({key: inert(str(n or "")) for key, n in names.items()})


def summary(notices: Sequence[Notice]) -> list[str]:
    """Each headline once, the most frequent first."""
    counted = Counter(map(outside_headline, notices)).most_common()
    lines = [line if n == 1 else f"{line} ({n:,} times)" for line, n in counted[:_MOST_LINES]]
    if others := sum(n for _, n in counted[_MOST_LINES:]):
        lines.append(f"And {others:,} more")
    return lines


def inert(name: str) -> str:
    """Only what no service reads as markup, a mention or a link: letters, digits and hyphens."""
    kept = (c if c == "-" or unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return one_line("".join(kept).strip("- "), 60) or "(unnamed)"


def _template(notice: Notice) -> str:
    is_undelivered = notice.topic == Topic.FAILURE and notice.command_id
    return _UNDELIVERED if is_undelivered else _HEADLINES[notice.topic]
