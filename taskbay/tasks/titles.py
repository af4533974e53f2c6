"""What conversations and tasks are called, and renaming them."""

import re
from collections.abc import Sequence

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Forbidden, Invalid
from taskbay.protocol.events import Event, contents_of
from taskbay.protocol.extensions import APPROVAL_TYPE, FORM_TYPE
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import changing
from taskbay.tasks.filled_forms import FilledForm
from taskbay.tasks.models import Conversation
from taskbay.tasks.models.conversations import TITLE_LENGTH

_GENERATED_ID = re.compile(r"[0-9a-f-]{16,}", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} (\S.{0,400})")


def of_parts(parts: Sequence[Part], fallback: str = "Untitled") -> str:
    texts = (part.text for part in parts if isinstance(part, TextPart))
    candidates = (*texts, *(part.filename for part in parts), *map(_of_data, parts), fallback)
    return next(filter(None, (one_line(each, TITLE_LENGTH) for each in candidates)), "Untitled")


def of_message(parts: Sequence[Part], filled: FilledForm | None) -> str:
    return (filled and one_line(filled.summary, TITLE_LENGTH)) or of_parts(parts)


def of_event(event: Event) -> str:
    """A script's own id, such as `nightly-42`, says more than its first line of progress."""
    if not _GENERATED_ID.search(event.task_id) and (title := one_line(event.task_id, TITLE_LENGTH)):
        return title
    parts = [part for content in contents_of(event) for part in content.parts]
    text = next((part.text for part in parts if isinstance(part, TextPart)), "")
    if heading := _HEADING.match(text):
        return one_line(heading[1], TITLE_LENGTH)
    return of_parts(parts, event.task_id)


@transaction.atomic
def rename(user: User, conversation: Conversation, title: str) -> None:
    if not Conversation.objects.operable_by(user).filter(pk=conversation.pk).exists():
        raise Forbidden("You may read this conversation, but not operate it.")
    if not (title := one_line(title, TITLE_LENGTH)):
        raise Invalid("A conversation needs a title.")
    with changing(conversation.pk) as change:
        change.conversation.title, change.conversation.renamed = title, True
        change.renamed = change.happened = True
        record(user, "conversation.renamed", change.conversation)


def _of_data(part: Part) -> str:
    """The title of a request or a form, or else values, such as `city: Oslo, nights: 2`."""
    values = part.data if isinstance(part, DataPart) and isinstance(part.data, dict) else {}
    if part.declared_type in (APPROVAL_TYPE, FORM_TYPE):
        return title if isinstance(title := values.get("title"), str) else ""
    return ", ".join(f"{name}: {v}" for name, v in values.items() if type(v) in (str, int))
