from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef
from django.utils import timezone

from taskbay.db.fields import ExactJSONField
from taskbay.protocol.exactjson import JsonObject

# The one key of `detail` that holds a conversation's words.
REASON = "reason"


class Withheld(models.Model):
    """A subject that became private after records had named it. Those cannot be changed."""

    subject_id = models.CharField(max_length=50, primary_key=True)

    def __str__(self) -> str:
        return self.subject_id


class RecordQuerySet(models.QuerySet["Record"]):
    def shown(self) -> Self:
        """With `is_withheld`, which `title` and `facts` need."""
        return self.annotate(is_withheld=Exists(Withheld.objects.filter(pk=OuterRef("subject_id"))))


class Record(models.Model):
    """One act. It names people and things by value, so that it outlives them unchanged."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=150, blank=True, help_text="Empty for Taskbay itself.")
    action = models.CharField(max_length=50)
    subject_type = models.CharField(max_length=50, blank=True)
    subject_id = models.CharField(max_length=50, blank=True, db_index=True)
    subject = models.CharField(max_length=200, blank=True)
    detail = ExactJSONField(default=dict)

    objects = RecordQuerySet.as_manager()

    is_withheld: bool

    def __str__(self) -> str:
        return f"{self.actor or 'Taskbay'}: {self.action}"

    @property
    def title(self) -> str:
        return "" if self.is_withheld else self.subject

    @property
    def facts(self) -> JsonObject:
        return without_words(self.detail) if self.is_withheld else self.detail


class Link(models.Model):
    """A record's place in the hash chain. It has no foreign key, so it can tell of a removal."""

    position = models.BigIntegerField(primary_key=True)
    record_id = models.BigIntegerField(unique=True)
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.digest


def without_words(detail: JsonObject) -> JsonObject:
    return {name: value for name, value in detail.items() if name != REASON}
