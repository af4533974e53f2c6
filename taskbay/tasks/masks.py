"""Entries' parts as they may be given out: without what agents sent for obscured fields."""

from dataclasses import replace
from functools import cached_property
from uuid import UUID

from a2ui.masks import Masker
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.serializer import write_part
from taskbay.tasks.models import Entry, Surface
from taskbay.tasks.models.entries import Said


class PartWriter:
    """For the entries of one conversation. Its surfaces are read once, if an entry drew any."""

    def __init__(self, conversation_id: UUID) -> None:
        self._conversation_id = conversation_id

    def parts_of(self, entry: Entry | Said) -> list[JsonObject]:
        return [write_part(self.masked(entry, part)) for part in entry.content]

    def masked(self, entry: Entry | Said, part: Part) -> Part:
        if isinstance(part, DataPart) and entry.is_drawn(part):
            return replace(part, data=self._masker.masked(part.data))
        return part

    @cached_property
    def _masker(self) -> Masker:
        surfaces = Surface.objects.filter(entry__conversation=self._conversation_id)
        return Masker(surfaces.values_list("dialect", "name", "obscured"))
