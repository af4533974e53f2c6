"""A surface's nodes as HTML, each through its own template."""

import logging
from dataclasses import dataclass, field, replace

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from a2ui.limits import short_digest
from a2ui.nodes import Button, Custom, Field, Node, Placeholder, Send
from taskbay.agents.models import Agent
from taskbay.tasks.models import Entry, Surface
from taskbay.tasks.surfaces import drawing_of, occasion_of

logger = logging.getLogger(__name__)

MOST_CAUSES = 3


@dataclass(slots=True)
class Sent:
    """The digests of the nodes that a timeline's viewers have, by whether they may operate."""

    before: dict[bool, set[str]] = field(default_factory=dict)
    now: dict[bool, set[str]] = field(default_factory=dict)

    def next(self) -> "Sent":
        return Sent(self.now) if self.now else self


@dataclass(frozen=True, slots=True)
class Drawn:
    surface: Surface
    html: SafeString | None
    notices: tuple[str, ...]
    occasion: str
    sends: bool
    asks: bool

    @property
    def cause(self) -> str:
        """Why there is nothing to draw, if messages were skipped and no notice explains it."""
        reasons = [] if self.notices else list(dict.fromkeys(self.surface.reasons))
        return " ".join(reasons[-MOST_CAUSES:])

    @property
    def asked(self) -> str:
        """What is typed into a surface that asks is kept for as long as this stays the same."""
        task = self.surface.entry.task
        return f"{task.pk}:{task.memory.get('asking_since', 0)}" if task and self.asks else ""


def draw(entry: Entry, agent: Agent, *, may_operate: bool, sent: Sent | None = None) -> Drawn:
    """With `sent`, a node that the viewers already have is only named."""
    surface = entry.surface
    drawing = drawing_of(surface, agent)
    sent = sent or Sent()
    pen = _Pen(f"s{entry.position}-", agent, may_operate and surface.takes_input)
    html = None
    if drawing.root:
        pen.survey(drawing.root)
        html = pen.draw(drawing.root, sent.before.get(may_operate, set()))
    sent.now[may_operate] = set(pen.digests.values())
    sends = any(map(_sends, drawing.nodes()))
    asks = sends and surface.asked_in is not None and surface.takes_input
    return Drawn(surface, html, drawing.notices, occasion_of(surface), sends, asks)


class _Pen:
    def __init__(self, prefix: str, agent: Agent, enabled: bool) -> None:
        self._prefix, self._agent, self._enabled = prefix, agent, enabled
        self.digests: dict[str, str] = {}

    def survey(self, node: Node) -> str:
        """A node's digest changes exactly when its HTML, or that of anything in it, does."""
        inside = [self.survey(child) for child in node.children]
        enabled = self._enabled and (isinstance(node, Field) or _sends(node))
        digest = self.digests[node.id] = short_digest(replace(node, children=()), enabled, inside)
        return digest

    def draw(self, node: Node, known: set[str]) -> SafeString:
        digest = self.digests[node.id]
        context: dict[str, object] = {"node": node, "id": self._prefix + node.id, "digest": digest}
        if digest in known:
            return render_to_string("console/surfaces/kept.html", context)
        children = [self.draw(child, known) for child in node.children]
        context |= {"children": children, "agent": self._agent, "enabled": self._enabled}
        if isinstance(node, Custom):
            return self._draw_custom(node, context)
        return render_to_string(f"console/surfaces/nodes/{node.kind}.html", context)

    def _draw_custom(self, node: Custom, context: dict[str, object]) -> SafeString:
        given = {"properties": node.properties, "children": context["children"]}
        try:
            context |= {"html": render_to_string(node.template, given)}
        except Exception:
            # An operator's template must not take the conversation down with it.
            logger.exception("The component template %s failed.", node.template)
            context |= {"node": Placeholder(id=node.id, label="This component could not be drawn")}
            return render_to_string("console/surfaces/nodes/placeholder.html", context)
        return render_to_string("console/surfaces/nodes/custom.html", context)


def _sends(node: Node) -> bool:
    return isinstance(node, Button) and isinstance(node.action, Send)
