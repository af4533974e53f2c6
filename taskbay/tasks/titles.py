"""What conversations and tasks are called until a person renames them."""

import re
from collections.abc import Sequence

from taskbay.protocol.events import Event, contents_of
from taskbay.protocol.extensions import APPROVAL_TYPE, FORM_TYPE
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models.conversations import TITLE_LENGTH

_GENERATED_ID = re.compile(r"[0-9a-f-]{16,}", re.IGNORECASE)


def of_parts(parts: Sequence[Part], fallback: str = "Untitled") -> str:
    texts = (part.text for part in parts if isinstance(part, TextPart))
    candidates = (*texts, *(part.filename for part in parts), *map(_of_data, parts), fallback)
    return next(filter(None, (one_line(each, TITLE_LENGTH) for each in candidates)), "Untitled")


def of_event(event: Event) -> str:
    """A script's own id, such as `nightly-42`, says more than its first line of progress."""
    if not _GENERATED_ID.search(event.task_id) and (title := one_line(event.task_id, TITLE_LENGTH)):
        return title
    parts = [part for content in contents_of(event) for part in content.parts]
    return of_parts(parts, event.task_id)


def _of_data(part: Part) -> str:
    """The title of a request or a form, or else values, such as `city: Oslo, nights: 2`."""
    values = part.data if isinstance(part, DataPart) and isinstance(part.data, dict) else {}
    if part.declared_type in (APPROVAL_TYPE, FORM_TYPE):
        return title if isinstance(title := values.get("title"), str) else ""
    return ", ".join(f"{name}: {v}" for name, v in values.items() if type(v) in (str, int))
