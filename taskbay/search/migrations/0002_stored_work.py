"""Have the files that are already stored listed and read, and words after colour codes found."""

from itertools import islice
from typing import Any

from django.db import migrations
from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from taskbay.protocol.text import without_codes
from taskbay.search.terms import terms_of

BATCH = 500


def note_files(apps: Any, _: object) -> None:
    """The sweep has them read, and drops those that only seemed to have a file."""
    holder = apps.get_model("search", "FileHolder")
    entries, chunks = (
        apps.get_model("tasks", name).objects.alias(stored=Cast("parts", TextField()))
        for name in ("Entry", "Chunk")
    )
    has_file = Q(stored__contains='"kind":"file"') | Q(stored__contains='"filename":')
    found = entries.filter(has_file | Q(pk__in=chunks.filter(has_file).values("entry")))
    rows = found.order_by().values("pk", "conversation_id", "position").iterator(BATCH)
    while batch := list(islice(rows, BATCH)):
        holder.objects.bulk_create(holder(**row, due_at=timezone.now()) for row in batch)


def drop_colour_codes(apps: Any, _: object) -> None:
    documents = apps.get_model("inbox", "Document").objects
    for pk in list(documents.filter(text__contains="\x1b").values_list("pk", flat=True)):
        text, title = documents.values_list("text", "entry__task__title").get(pk=pk)
        text = without_codes(text)
        documents.filter(pk=pk).update(text=text, terms=" ".join(terms_of(f"{title or ''} {text}")))


def drop_words_of_files(apps: Any, _: object) -> None:
    apps.get_model("inbox", "Document").objects.filter(file__isnull=False).delete()
    apps.get_model("search", "FileHolder").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]
    operations = [
        migrations.RunPython(note_files, drop_words_of_files),
        migrations.RunPython(drop_colour_codes, migrations.RunPython.noop),
    ]
