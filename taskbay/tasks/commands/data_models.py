"""The data models of a conversation's surfaces, for an agent that wants them with each message."""

from uuid import UUID

from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.models import Surface

MOST_SURFACES = 16

_KEY = "a2uiClientDataModel"


def added_to(metadata: JsonObject, conversation_id: UUID) -> JsonObject:
    """A press brings its own surface's model, since no stored one has a secret that was typed."""
    surfaces = Surface.objects.filter(conversation=conversation_id, current=True, sends_data=True)
    latest = surfaces.order_by("-entry__version", "-pk").values_list("name", "state")
    states = dict(latest[:MOST_SURFACES])
    # A2UI's schema has no place for a model that is a list.
    models = {name: each["data"] for name, each in states.items() if isinstance(each["data"], dict)}
    if not models:
        return metadata
    own = metadata.get(_KEY) or {"version": next(iter(states.values()))["version"], "surfaces": {}}
    return metadata | {_KEY: own | {"surfaces": models | own["surfaces"]}}
