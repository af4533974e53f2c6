"""An entry as plain words, for where it is quoted."""

from collections.abc import Iterator

from a2ui.words import words_of
from taskbay.protocol import exactjson
from taskbay.protocol.parts import DataPart, text_of
from taskbay.tasks.answers import framework_request, questions_in
from taskbay.tasks.models import Entry, Surface
from taskbay.tasks.surfaces import drawing_of


def wording_of(entry: Entry | None) -> str:
    """Its text or, where an interface, a form or a request comes without any, how that begins."""
    return next(filter(None, _wordings(entry)), "") if entry else ""


def _wordings(entry: Entry) -> Iterator[str]:
    parts = entry.content
    request = framework_request(entry)
    yield "\n\n".join(filter(None, (each.text for each in questions_in(entry))))
    yield request.title if request and request.needs_approval else text_of(parts, "\n\n")
    if entry.draws:
        drawn = Surface.objects.select_related("conversation__agent").filter(
            entry__conversation=entry.conversation_id, entry__position=entry.draws
        )
        for surface in drawn:  # Retention may have taken it, with a later task that changed it.
            yield from words_of(drawing_of(surface, surface.conversation.agent))
    data = (part.data for part in parts if isinstance(part, DataPart))
    titles = (each.get("title") for each in data if isinstance(each, dict))
    yield from (each for each in titles if isinstance(each, str))
    yield from (exactjson.dumps(each.data) for each in questions_in(entry) if each.data)
