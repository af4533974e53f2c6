"""A conversation as a file: JSON with all that it shows, or Markdown to read.

Both are made a few entries at a time. No transaction or cursor stays open between two pieces, so
any thread may ask for the next, however much later.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from textwrap import indent

import simplejson
from django.db.models import F, Q

from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval
from taskbay.approvals.outcomes import rules_behind
from taskbay.db.budgets import bytes_in, count_fitting
from taskbay.db.reads import snapshot
from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import BrokenPart, DataPart, FilePart, Part, TextPart, UrlPart
from taskbay.protocol.serializer import present, write_part
from taskbay.protocol.text import printable
from taskbay.tasks import filled_forms
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.forms import form_part
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Command, Conversation, Entry, Kind, Place, Task
from taskbay.tasks.models.conversations import TaskQuerySet
from taskbay.tasks.models.entries import EntryQuerySet
from taskbay.timeline import wording
from taskbay.timeline.badges import NEEDS_APPROVAL, RISKS, STATUSES, awaiting_approval, look_of
from taskbay.timeline.entries import drawable

_BATCH_ROWS = 500
_BATCH_WEIGHT = 500_000
# An image or raw HTML, which another program might load.
_ACTIVE = re.compile(r"!\[|<[A-Za-z!?/]")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>#|~&]")
_LINE_BREAK = re.compile(r"\r\n?|\n")


def as_json(conversation: Conversation) -> str:
    return "".join(json_pieces(conversation))


def as_markdown(conversation: Conversation, origin: str) -> str:
    return "".join(markdown_pieces(conversation, origin))


def json_pieces(conversation: Conversation) -> Iterator[str]:
    head = {
        "id": str(conversation.pk),
        "title": conversation.title,
        "agent": conversation.agent.name,
        "contextId": conversation.context_id,
    }
    yield exactjson.dumps(head).removesuffix("}") + ',"tasks":['
    tasks = _tasks(conversation.tasks.all())
    yield from _separated(exactjson.dumps(_task_json(task, label)) for task, label in tasks)
    yield '],"entries":['
    entries = Entry.objects.exclude(place=Place.HIDDEN)
    write = partial(_entry_json, agent=conversation.agent, writer=PartWriter(conversation.pk))
    yield from _separated(_written(conversation, entries, lambda it: exactjson.dumps(write(it))))
    yield "]}"


def markdown_pieces(conversation: Conversation, origin: str) -> Iterator[str]:
    """The timeline without its steps. Content is quoted, so that none can pass for our words."""
    yield f"# {_literal(conversation.title)}\n"
    blocks_of = partial(_entry_blocks, agent=conversation.agent, origin=origin)
    shown = Entry.objects.in_timeline()
    yield from _written(conversation, shown, lambda it: _joined(blocks_of(it)))
    for task, label in _tasks(conversation.tasks.unfinished()):
        yield _joined([_aside(f"Still open: {task.title}", label, task.problem)])


# Reading


def _written(
    conversation: Conversation, entries: EntryQuerySet, write: Callable[[Entry], str]
) -> Iterator[str]:
    """Each entry that there was at the start, loaded as the screen loads it."""
    entries = entries.filter(conversation=conversation, position__lte=conversation.length)
    entries = entries.exclude(kind=Kind.ACTIVITY)
    for positions in _batches(entries):
        with snapshot():
            batch = drawable(entries.filter(position__in=positions))
            texts = [write(entry) for entry in batch]
        yield from texts


def _batches(entries: EntryQuerySet) -> Iterator[list[int]]:
    """Positions, as many at a time as fit in a batch. A larger entry comes alone."""
    weight = F("weight") + bytes_in("key", "name", "description")
    listed, last = entries.values_list("position", weight), 0
    while page := list(listed.filter(position__gt=last)[:_BATCH_ROWS]):
        batch = page[: count_fitting((weight for _, weight in page), _BATCH_WEIGHT)]
        yield [position for position, _ in batch]
        last = batch[-1][0]


def _tasks(tasks: TaskQuerySet) -> Iterator[tuple[Task, str]]:
    """Oldest first, each with the screen's word for its state."""
    tasks = tasks.select_related("closed_by").defer("memory").order_by("created_at", "pk")
    later = Q()
    while page := list(tasks.filter(later)[:_BATCH_ROWS]):
        awaiting = awaiting_approval(page)
        for task in page:
            yield task, (NEEDS_APPROVAL if task.pk in awaiting else look_of(task.state)).label
        later = Q(created_at__gt=task.created_at) | Q(created_at=task.created_at, pk__gt=task.pk)


def _username(entry: Entry) -> str:
    if not (command := entry.command):
        return ""
    return command.user.username if command.user else rules_behind(command)


def _approval_asked_in(entry: Entry) -> Approval | None:
    return None if entry.is_from_user else next(iter(entry.its_approvals), None)


def _form_in(entry: Entry, agent: Agent) -> FilledForm | None:
    return filled_forms.sent_with(entry.command) or filled_forms.asked_in(entry, agent)


def _card_words(approval: Approval) -> list[str]:
    return ["Taskbay approval", RISKS[approval.risk].label, STATUSES[approval.status].label]


# JSON


def _separated(items: Iterable[str]) -> Iterator[str]:
    for index, item in enumerate(items):
        yield f",{item}" if index else item


def _task_json(task: Task, label: str) -> JsonObject:
    return {"id": str(task.pk), "remoteId": task.remote_id, "state": task.state} | present(
        label=label,
        title=task.title,
        finishedAt=task.finished_at and task.finished_at.isoformat(),
        closedBy=task.closed_by and task.closed_by.username,
        problem=task.problem,
    )


def _entry_json(entry: Entry, agent: Agent, writer: PartWriter) -> JsonObject:
    is_artifact, approval = entry.kind == Kind.ARTIFACT, _approval_asked_in(entry)
    form = _form_in(entry, agent)
    return present(
        kind=entry.kind,
        place=entry.place,
        role=entry.role,
        by=_username(entry),
        at=entry.created_at.isoformat(),
        taskId=entry.task_id and str(entry.task_id),
        name=is_artifact and entry.name,
        description=is_artifact and entry.description,
        state=entry.kind == Kind.OUTCOME and entry.name,
        **(_command_json(entry.command) if entry.command else {}),
        approval=approval and _approval_json(approval),
        form=form and {"title": form.title, "fields": [row._asdict() for row in form.rows]},
        notes=_notes(entry, agent),
        parts=writer.parts_of(entry),
        download=entry.is_excerpt and entry.download_url("parts"),
    )


def _command_json(command: Command) -> JsonObject:
    return {
        "delivery": command.status,
        "error": command.error,
        "withdrawn": command.withdrawn,
        "sentAgain": wording.was_sent_again(command),
        "outcome": command.outcome,
    }


def _approval_json(approval: Approval) -> JsonObject:
    return present(
        id=str(approval.pk),
        title=approval.title,
        summary=approval.summary,
        risk=approval.risk,
        status=approval.status,
        revision=approval.revision,
        action=approval.latest.action,
    )


def _notes(entry: Entry, agent: Agent) -> list[str]:
    """What the screen says around an entry's content."""
    notes = [look_of(entry.name).label] if entry.kind == Kind.OUTCOME else []
    notes += [_caption(entry, agent), *wording.remarks_on(entry), wording.excerpt_note(entry)]
    if entry.command and (note := wording.delivery_of(entry.command)):
        notes += [note.headline, note.detail]
    if approval := _approval_asked_in(entry):
        notes += [*_card_words(approval), approval.warning]
    return [note for note in notes if note]


def _caption(entry: Entry, agent: Agent) -> str:
    """Its byline, if that says more than the username or the agent's name."""
    byline = wording.byline_of(entry, agent)
    caption = f"{byline.who} {byline.what}".strip()
    is_plain = caption in (_username(entry) or "Someone", agent.name)
    return "" if is_plain or entry.kind in (Kind.CANCEL, Kind.REPORT) else caption


# Markdown


def _joined(blocks: Iterable[str]) -> str:
    return printable("".join(f"\n{block}\n" for block in blocks if block))


def _entry_blocks(entry: Entry, agent: Agent, origin: str) -> Iterator[str]:
    when, remarks = f"{entry.created_at:%Y-%m-%d %H:%M} UTC", wording.remarks_on(entry)
    match entry.kind:
        case Kind.OUTCOME:
            yield _aside(f"{look_of(entry.name).label}, {when}")
            yield _aside(*remarks)
        case Kind.SURFACE:
            yield _aside(f"{agent.name} drew an interface, {when}")
        case Kind.CANCEL | Kind.REPORT:
            yield from (_aside(f"{remark}, {when}") for remark in remarks)
            yield _delivery_block(entry)
        case _:
            yield f"## {_literal(_username(entry) or wording.byline_of(entry, agent).who)}, {when}"
            yield _aside(_caption(entry, agent), *remarks)
            yield _delivery_block(entry)  # Before the words, which may never have arrived.
            yield from _content_blocks(entry, _form_in(entry, agent), origin)


def _delivery_block(entry: Entry) -> str:
    if not (entry.command and (note := wording.delivery_of(entry.command))):
        return ""
    if not note.tone:
        return _aside(note.headline)
    return f"**{note.headline}** {_literal(note.detail)}".rstrip()


def _content_blocks(entry: Entry, form: FilledForm | None, origin: str) -> Iterator[str]:
    if entry.kind == Kind.ARTIFACT:
        yield from _titled(entry.name, entry.description)
    for _, part in entry.shown_parts:
        is_form = entry.is_from_user or part is form_part(entry.content)
        yield _quoted(_form_markdown(form) if form and is_form else _part_markdown(part, origin))
    if entry.is_excerpt:
        yield _aside(wording.excerpt_note(entry))
        yield f"[Download all]({origin}{entry.download_url()})"
    if approval := _approval_asked_in(entry):
        yield _aside(*_card_words(approval))
        yield _aside(approval.warning)
        yield from _titled(approval.title, approval.summary)


def _titled(title: str, description: str) -> Iterator[str]:
    if title := _literal(title):
        yield _quoted(f"**{title}**")
    if description := _literal(description):
        yield _quoted(description)


def _form_markdown(form: FilledForm) -> str:
    lines = [f"**{title}**", ""] if (title := _literal(form.title)) else []
    for label, value in form.rows:
        first, *rest = _LINE_BREAK.split(value or "")
        if rest:  # Indented, a fence stays in its item.
            lines += [f"- {_literal(label)}:", indent(_fenced("\n".join([first, *rest])), "  ")]
        else:
            lines += [f"- {_literal(label)}: {_literal(first)}"]
    return "\n".join(lines)


def _part_markdown(part: Part, origin: str) -> str:
    match part:
        case TextPart(text):
            return _fenced(text) if _ACTIVE.search(text) else text
        case DataPart(data):
            return _fenced_json(data)
        case FilePart():
            return f"[{_literal(part.filename or 'File')}]({origin}{part.url})"
        case UrlPart(text) | BrokenPart(text):
            return _fenced(text)
    return _fenced_json(write_part(part))


def _aside(*phrases: str) -> str:
    """Taskbay's own words, if there are any."""
    text = _literal(" · ".join(filter(None, phrases)))
    return text and f"*{text}*"


def _quoted(text: str) -> str:
    """One part to a quote, since the quote's end closes any fence that the part left open."""
    return "\n".join(f"> {line}".rstrip() for line in _LINE_BREAK.split(text))


def _fenced_json(value: Json) -> str:
    return _fenced(simplejson.dumps(value, indent=2, ensure_ascii=False), "json")


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def _literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(printable(text).split()))
