"""Keeps the Python names of released versions importing, after a move or a rename.

Taskbay itself uses none of them: mypy knows only the real modules.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType

# Packages that are gone, and exported nothing.
PACKAGES = {"taskbay.inbox.search"}

# Each module that is gone, and the one that took over its names.
MODULES = {
    "a2ui.masking": "a2ui.masks",
    "a2ui.pressing": "a2ui.actions",
    "agui.speech": "agui.text_events",
    "agui.streaming": "agui.event_stream",
    "taskbay.api.paging": "taskbay.api.pagination",
    "taskbay.approvals.delivery": "taskbay.approvals.decisions",
    "taskbay.demo.hosting": "taskbay.demo.agent_server",
    "taskbay.demo.seeding": "taskbay.demo.sample_work",
    "taskbay.inbox.search.engines": "taskbay.search.engines",
    "taskbay.inbox.search.finding": "taskbay.search.queries",
    "taskbay.inbox.search.indexing": "taskbay.search.index",
    "taskbay.inbox.search.terms": "taskbay.search.terms",
    "taskbay.inbox.tracking": "taskbay.inbox.items",
    "taskbay.notifications.noticing": "taskbay.notifications.receivers",
    "taskbay.notifications.queueing": "taskbay.notifications.receivers",
    "taskbay.notifications.spreading": "taskbay.notifications.fanout",
    "taskbay.notifications.wording": "taskbay.notifications.headlines",
    "taskbay.operations.backup.restoring": "taskbay.operations.backup.restore",
    "taskbay.operations.backup.saving": "taskbay.operations.backup.save",
    "taskbay.protocol.calls": "taskbay.protocol.connectors.a2a.client",
    "taskbay.protocol.client": "taskbay.protocol.connectors.a2a.client",
    "taskbay.protocol.discovery": "taskbay.protocol.connectors.a2a.discovery",
    "taskbay.protocol.modes": "taskbay.protocol.cards",
    "taskbay.protocol.reading": "taskbay.protocol.parser",
    "taskbay.protocol.writing": "taskbay.protocol.serializer",
    "taskbay.server.bodies": "taskbay.server.web",
    "taskbay.tasks.checks": "taskbay.tasks.commands.submit",
    "taskbay.tasks.closing": "taskbay.tasks.commands.cancellation",
    "taskbay.tasks.ledger": "taskbay.tasks.ingest",
    "taskbay.tasks.mailbox": "taskbay.tasks.commands.mailbox",
    "taskbay.tasks.masking": "taskbay.tasks.masks",
    "taskbay.tasks.outbox": "taskbay.tasks.commands.outbox",
    "taskbay.tasks.relay.batching": "taskbay.tasks.relay.follower",
    "taskbay.tasks.relay.dispatching": "taskbay.tasks.relay.sender",
    "taskbay.tasks.relay.following": "taskbay.tasks.relay.follower",
    "taskbay.tasks.relay.subscribing": "taskbay.protocol.connectors.a2a.connector",
    "taskbay.tasks.renaming": "taskbay.tasks.titles",
    "taskbay.tasks.reports": "taskbay.tasks.webhook",
    "taskbay.tasks.submit": "taskbay.tasks.commands.submit",
    "taskbay.web.headers": "taskbay.web.bodies",
    "taskbay.web.waiting": "taskbay.web.streams",
}

# For a module of today, the names that it no longer has: each one's new name there, or else
# `module:name`.
NAMES = {
    "taskbay.agents.registry": {"client_for": "connector_for"},
    "taskbay.approvals.decisions": {"bar_to": "denial_reason"},
    "taskbay.approvals.jobs": {"ROUND": "taskbay.background:ROUND"},
    "taskbay.approvals.lifecycle": {"follow": "on_change"},
    "taskbay.inbox.items": {"track": "on_change"},
    "taskbay.inbox.models": {
        "Document": "taskbay.search.models:Document",
        "DocumentQuerySet": "taskbay.search.models:DocumentQuerySet",
    },
    "taskbay.protocol.approvals": {
        "read_confirmations": "taskbay.protocol.requests.adk:read",
        "read_request": "taskbay.protocol.requests.taskbay:read_request",
    },
    "taskbay.protocol.connectors.a2a.client": {
        "Push": "taskbay.protocol.connectors.base:Push",
        "read_frames": "taskbay.protocol.transport:read_frames",
    },
    "taskbay.search.index": {"index": "on_change"},
    "taskbay.tasks.changes": {"Move": "Transition"},
    "taskbay.tasks.commands.outbox": {
        "carry_over": "taskbay.tasks.commands.delivery:carry_over",
        "enqueue": "taskbay.tasks.commands.delivery:enqueue",
        "mailbox_group": "taskbay.tasks.commands.mailbox:group_of",
    },
    "taskbay.tasks.ingest": {"append": "add_to_ledger", "report": "record_state"},
}


class Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in PACKAGES:
            return ModuleSpec(name, None, is_package=True)
        if name in MODULES:
            return ModuleSpec(name, _Alias())
        spec = PathFinder.find_spec(name, path) if name in NAMES else None
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
        return spec


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MODULES[module.__name__])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_old_name, module.__name__)


def _old_name(module: str, name: str) -> object:
    if not (new := NAMES[module].get(name)):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(new if ":" in new else f"{module}:{new}")
