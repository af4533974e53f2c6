from typing import Self

from django.db import models
from django.db.models import OuterRef, Q
from django.db.models.functions import Coalesce

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.db.subqueries import ExistsForRow
from taskbay.tasks.models import Conversation, Entry, Task


class DocumentQuerySet(models.QuerySet["Document"]):
    def readable_by(self, user: User) -> Self:
        own_or_of_file = Coalesce(OuterRef("entry"), OuterRef("file__holder"))
        entry = Entry.objects.readable_by(user).filter(pk=own_or_of_file)
        task = Task.objects.readable_by(user).filter(pk=OuterRef("task"))
        conversation = Conversation.objects.readable_by(user).filter(pk=OuterRef("conversation"))
        return self.filter(ExistsForRow(entry) | ExistsForRow(task) | ExistsForRow(conversation))


class Document(models.Model):
    """What search knows of an entry, a file, or the title of a task or a renamed conversation.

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


class FileHolder(models.Model):
    """An entry that has files. The list of a conversation's files and their reading start here."""

    entry = models.OneToOneField(
        Entry, models.CASCADE, primary_key=True, related_name="file_holder"
    )
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+", db_index=False)
    position = models.PositiveBigIntegerField(help_text="Its entry's.")
    due_at = models.DateTimeField(null=True, help_text="When to read its files. Empty once done.")
    tries = models.PositiveIntegerField(default=0, help_text="None yet, if it is in a backlog.")

    class Meta:
        indexes = [
            models.Index(fields=["conversation", "position"], name="file_holders_in_order"),
            models.Index(
                fields=["tries", "due_at"],
                condition=Q(due_at__isnull=False),
                name="file_holders_due",
            ),
        ]

    def __str__(self) -> str:
        return f"Files of entry {self.pk}"


class File(models.Model):
    """A file whose words are in a document. That goes with it: see `files.on_delete`."""

    holder = models.ForeignKey(FileHolder, models.CASCADE, related_name="files", db_index=False)
    digest = models.CharField(max_length=64)
    name = models.CharField(max_length=255, blank=True)
    is_markdown = models.BooleanField()
    # Without a constraint or a cascade, any number of documents are deleted in one statement.
    document = models.OneToOneField(
        Document, models.DO_NOTHING, db_constraint=False, related_name="file"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["holder", "digest", "name"], name="file_once")
        ]

    def __str__(self) -> str:
        return self.name or self.digest
