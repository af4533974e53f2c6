from django.db import models
from django.utils import timezone

from taskbay.db.fields import ExactJSONField


class Record(models.Model):
    """One act. It names people and things by value, so that it outlives them unchanged."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=150, blank=True, help_text="Empty for Taskbay itself.")
    action = models.CharField(max_length=50)
    subject_type = models.CharField(max_length=50, blank=True)
    subject_id = models.CharField(max_length=50, blank=True, db_index=True)
    subject = models.CharField(max_length=200, blank=True)
    detail = ExactJSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.actor or 'Taskbay'}: {self.action} {self.subject}"
