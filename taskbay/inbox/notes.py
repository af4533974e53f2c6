"""What people write to each other about a task. Nothing that speaks to an agent reads it."""

import re
from dataclasses import dataclass
from typing import TypeAlias
from uuid import UUID

from django.db import transaction

from taskbay.accounts.models import User, folded
from taskbay.accounts.ratelimit import spend
from taskbay.approvals.models import Approval
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.inbox import signals
from taskbay.inbox.items import wake
from taskbay.inbox.models import Note, NoteQuerySet
from taskbay.protocol.text import printable
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Task

LONGEST = 5000
MOST_A_TASK = 200
MOST_MENTIONS = 20
MOST_A_MINUTE = 60

# The characters of a username. What follows a word, as in an email address, is no mention.
_NAME = re.compile(r"@(\w[\w.@+-]*)")
# Nor is what follows a slash, as in a link, unless a mention comes before that: `@ada/@bo`.
_MENTIONS = re.compile(rf"(?<![\w@/]){_NAME.pattern}(?:/{_NAME.pattern})*")

# What a note is written on.
Place: TypeAlias = Task | Approval


@dataclass(frozen=True, slots=True)
class Written:
    note: Note
    told: list[str]
    # An unknown name and a person without access look alike, so a note reveals no account.
    unreached: list[str]


def shown_at(user: User, place: Place) -> NoteQuerySet:
    """An approval shows its task's other notes too, to those who may read them."""
    return Note.objects.readable_by(user).filter(task=_task_id(place))


def may_write(user: User, place: Place) -> bool:
    if Task.objects.operable_by(user).filter(pk=_task_id(place)).exists():
        return True
    return isinstance(place, Approval) and Approval.objects.entrusted_to(user).contains(place)


def write(author: User, place: Place, text: str) -> Written:
    if not may_write(author, place):
        raise Forbidden("You may read these notes, but not write one.")
    if not (text := text.replace("\r\n", "\n").strip()):
        raise Invalid("The note is empty.")
    if len(text) > LONGEST:
        raise Invalid(f"A note may have at most {LONGEST:,} characters.")
    named = _mentions(text := printable(text))
    spend(f"notes:{author.pk}", MOST_A_MINUTE, "notes")
    with transaction.atomic(), changing(place.conversation_id):
        if Note.objects.filter(task=_task_id(place)).count() >= MOST_A_TASK:
            raise Conflict(f"A task may have at most {MOST_A_TASK} notes.")
        note = Note.objects.create(
            task_id=_task_id(place),
            approval=place if isinstance(place, Approval) else None,
            author=author,
            username=author.username,
            text=text,
        )
        record(author, f"{place._meta.model_name}.noted", place, note=str(note.pk))
        readers = {name: user for name, user in named.items() if user and _reads(user, note)}
        told = [user for user in dict.fromkeys(readers.values()) if user != author]
        for user in told:
            signals.mentioned.send(Note, note=note, user=user)
        wake()
    unreached = [name for name in named if name not in readers]
    return Written(note, [user.username for user in told], unreached)


def _mentions(text: str) -> dict[str, User | None]:
    """A full stop after a name ends the sentence, unless an account has it in its name."""
    found = (word for run in _MENTIONS.finditer(text) for word in _NAME.findall(run[0]))
    words = list(dict.fromkeys(found))
    if len(words) > MOST_MENTIONS:
        raise Invalid(f"A note may mention at most {MOST_MENTIONS} people.")
    bare = {word: word.rstrip(".@+-") for word in words}
    spellings = [folded(name) for name in (*bare, *bare.values())]
    users = User.objects.filter(is_active=True).in_bulk(spellings, field_name="folded_username")
    names = (word if folded(word) in users else bare[word] for word in words)
    return {name: users.get(folded(name)) for name in names}


def _reads(user: User, note: Note) -> bool:
    return Note.objects.readable_by(user).contains(note)


def _task_id(place: Place) -> UUID:
    return place.task_id if isinstance(place, Approval) else place.pk
