from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.tasks.models import Conversation, Entry, Task


class DocumentQuerySet(models.QuerySet["Document"]):
    def readable_by(self, user: User) -> Self:
        entry = Entry.objects.readable_by(user).filter(pk=OuterRef("entry"))
        task = Task.objects.readable_by(user).filter(pk=OuterRef("task"))
        conversation = Conversation.objects.readable_by(user).filter(pk=OuterRef("conversation"))
        return self.filter(Q(Exists(entry)) | Q(Exists(task)) | Q(Exists(conversation)))


class Document(models.Model):
    """What search knows of an entry, or of the title of a task or a renamed conversation.

    Each database derives its own index from these rows. SQLite does so with triggers, which a
    migration that rebuilds this table has to create again.
    """

    entry = models.OneToOneField(Entry, models.CASCADE, null=True, related_name="+")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="+")
    conversation = models.OneToOneField(Conversation, models.CASCADE, null=True, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    checksum = models.PositiveBigIntegerField(default=0, help_text="Its entry's, when indexed.")
    text = models.TextField(help_text="For excerpts.")
    terms = models.TextField(help_text="Separated by spaces.")

    objects = DocumentQuerySet.as_manager()

    class Meta:
        app_label = "inbox"  # Its table, its migrations and every backup know it by this label.
        indexes = [models.Index(fields=["agent", "-id"], name="documents_by_agent")]

    def __str__(self) -> str:
        return f"Document {self.pk}"
