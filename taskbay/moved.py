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
PACKAGES = {
    "console.conversation",
    "console.forms",
    "console.structured",
    "console.views",
    "taskbay.inbox.search",
}

# Each module that is gone, and the one that took over its names.
MODULES = {
    "a2ui.masking": "a2ui.masks",
    "a2ui.pressing": "a2ui.actions",
    "agui.speech": "agui.text_events",
    "agui.streaming": "agui.event_stream",
    "artifacts.pdf": "artifacts.child",
    "artifacts.rasterize": "artifacts.readers.program",
    "console.agent_forms.results": "taskbay.tasks.tool_results",
    "console.approvals.editing": "console.approvals.forms",
    "console.approvals.looks": "taskbay.timeline.badges",
    "console.approvals.reading": "console.approvals.diff",
    "console.audit.task_audit": "taskbay.tasks.task_audit",
    "console.common.badges": "taskbay.timeline.badges",
    "console.conversation.actions": "console.conversations.actions",
    "console.conversation.composer": "console.conversations.forms",
    "console.conversation.consumer": "console.conversations.timeline_socket",
    "console.conversation.exports": "taskbay.timeline.exports",
    "console.conversation.feed": "console.conversations.feeds",
    "console.conversation.frames": "console.conversations.frames",
    "console.conversation.keeping": "console.conversations.export_views",
    "console.conversation.pages": "console.conversations.views",
    "console.conversation.shapes": "console.templatetags.timeline",
    "console.conversation.task_page": "console.conversations.task_views",
    "console.conversation.urls": "console.conversations.urls",
    "console.conversation.viewing": "console.conversations.timeline",
    "console.conversation.window": "console.conversations.timeline",
    "console.conversations.exports": "taskbay.timeline.exports",
    "console.conversations.states": "taskbay.timeline.states",
    "console.conversations.wording": "taskbay.timeline.wording",
    "console.forms.agents": "console.agents.forms",
    "console.forms.audit": "console.audit.forms",
    "console.forms.filters": "console.conversations.forms",
    "console.forms.notifications": "console.notifications.forms",
    "console.forms.personal": "console.accounts.forms",
    "console.forms.signin": "console.accounts.forms",
    "console.guards": "console.common.guards",
    "console.originals": "console.rendering.originals",
    "console.paging": "console.common.pagination",
    "console.palette": "console.search.palette",
    "console.pulse": "console.inbox.counts_socket",
    "console.refusals": "console.common.guards",
    "console.rendering.addresses": "console.rendering.autolinks",
    "console.rendering.balancing": "console.rendering.html_limits",
    "console.rendering.choosing": "console.rendering.view_selection",
    "console.rendering.controls": "console.rendering.parts",
    "console.rendering.folding": "console.rendering.limits",
    "console.rendering.sanitizing": "console.rendering.sanitizer",
    "console.rendering.setting": "console.rendering.parts",
    "console.rendering.signs": "console.rendering.format_detection",
    "console.rendering.streaming": "console.rendering.stream",
    "console.rendering.texts": "console.rendering.parts",
    "console.returns": "console.common.guards",
    "console.sockets": "console.common.sockets",
    "console.states": "taskbay.timeline.badges",
    "console.structured.asking": "console.agent_forms.prompts",
    "console.structured.drawing": "console.agent_forms.sheets",
    "console.structured.prefill": "console.agent_forms.sheets",
    "console.structured.results": "taskbay.tasks.tool_results",
    "console.structured.urls": "console.agent_forms.urls",
    "console.structured.views": "console.agent_forms.views",
    "console.surfaces.drawing": "console.surfaces.renderer",
    "console.templatetags.asking": "console.templatetags.prompts",
    "console.trail": "taskbay.tasks.task_audit",
    "console.views.agent_admin": "console.agents.admin_views",
    "console.views.agents": "console.agents.views",
    "console.views.audit": "console.audit.views",
    "console.views.connecting": "console.agents.connect_views",
    "console.views.health": "console.common.health",
    "console.views.inbox": "console.inbox.views",
    "console.views.lists": "console.conversations.list_views",
    "console.views.notifications": "console.notifications.views",
    "console.views.palette": "console.search.views",
    "console.views.personal": "console.accounts.settings_views",
    "console.views.search": "console.search.views",
    "console.views.signin": "console.accounts.signin_views",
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
    "artifacts.readers.program": {"LONGEST_SIDE": "artifacts.readers.pdf:LONGEST_SIDE"},
    "console.accounts.forms": {"TokenForm": "taskbay.accounts.token_forms:TokenForm"},
    "console.accounts.settings_views": {
        "PASSWORD_TRIES_A_MINUTE": "taskbay.accounts.passwords:TRIES_A_MINUTE"
    },
    "console.agent_forms.prompts": {"Asking": "Prompts", "asking_in": "prompts_in"},
    "console.approvals.views": {"Choice": "console.approvals.forms:Choice"},
    "console.conversations.export_views": {"rename": "console.conversations.actions:rename"},
    "console.conversations.timeline": {
        "Viewing": "Scope",
        "drawable": "taskbay.timeline.entries:drawable",
        "timeline": "window",
    },
    "console.inbox": {
        name: f"console.inbox.rows:{name}"
        for name in ("Row", "View", "count", "listing", "listing_of_task", "of_agents")
    },
    "console.inbox.rows": {
        name: f"taskbay.inbox.queries:{name}" for name in ("count", "of_agents")
    },
    "console.inbox.counts_socket": {"Pulse": "Reader", "PulseSocket": "CountsSocket"},
    "console.notifications": {
        "Line": "console.notifications.lines:Line",
        "listing": "console.notifications.lines:listing",
    },
    "console.rendering.limits": {
        "PAGE_WEIGHT": "taskbay.tasks.excerpts:PAGE_WEIGHT",
        "label_of": "fold_label",
    },
    "console.rendering.parts": {
        **{
            name: f"console.rendering.bodies:{name}"
            for name in ("LAID_OUT", "Body", "as_json", "body_of", "choice_of", "source_of")
        },
        "Setting": "PartContext",
        "for_other": "controls_for_other",
        "for_text": "controls_for_text",
    },
    "console.rendering.tables": {"ENCODINGS": "artifacts.text_files:GUESSES"},
    "taskbay.agents.registry": {"client_for": "connector_for"},
    "taskbay.api.agents": {
        name: f"taskbay.api.agent_settings:{name}"
        for name in ("Discovery", "Files", "get_agent", "put_discovery", "put_file_encoding")
    },
    "taskbay.approvals.decisions": {"bar_to": "denial_reason"},
    "taskbay.approvals.jobs": {"ROUND": "taskbay.background:ROUND"},
    "taskbay.approvals.lifecycle": {"follow": "on_change"},
    "taskbay.demo.agents.gallery": {
        name: f"taskbay.demo.gallery_texts:{name}"
        for name in ("HTML", "INVOICE", "MARKDOWN", "SVG")
    },
    "taskbay.inbox.assignments": {"assigned": "taskbay.inbox.signals:assigned"},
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
    "taskbay.tasks.commands.submit": {
        "MAX_PARTS": "taskbay.tasks.commands.inputs:MAX_PARTS",
        "input_modes": "taskbay.tasks.commands.inputs:input_modes",
    },
    "taskbay.tasks.ingest": {"report": "record_state"},
    "taskbay.tasks.ledger": {"append": "add_to_ledger"},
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
