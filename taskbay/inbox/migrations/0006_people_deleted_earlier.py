"""Give the acts of people who were deleted outright a removed account again.

It is in this app since that is the highest whose rows name a person.
"""

import functools
import itertools
import unicodedata
from typing import Any

from django.db import migrations
from django.db.models import F
from django.utils import timezone


def folded(username: str) -> str:
    return unicodedata.normalize("NFKC", username).casefold()


def recover(apps: Any, _: object) -> None:
    User, Record = apps.get_model("accounts.User"), apps.get_model("audit.Record")
    Decision, Note = apps.get_model("approvals.Decision"), apps.get_model("inbox.Note")
    Command, Task = apps.get_model("tasks.Command"), apps.get_model("tasks.Task")
    Conversation = apps.get_model("tasks.Conversation")

    def is_free(username: str) -> bool:
        return not User.objects.filter(folded_username=folded(username)).exists()

    @functools.cache
    def account(known: str) -> Any:
        """Whoever has that username now is someone else."""
        others = (f"{known[:130] or 'user'}-deleted-{n}" for n in itertools.count(1))
        username = next(filter(is_free, itertools.chain([known or "deleted-user"], others)))
        return User.objects.create(
            username=username,
            folded_username=folded(username),
            name="" if known else "A deleted user",
            password="!",
            is_active=False,
            removed_at=timezone.now(),
        )

    def actor(action: str, subject_id: object) -> Any:
        """Empty for Taskbay, and None if the log does not say."""
        records = Record.objects.filter(action=action, subject_id=str(subject_id))
        return records.values_list("actor", flat=True).first()

    def sender(command: Any) -> Any:
        """Empty if their name is lost, and None if no person sent it."""
        if (logged := actor(f"command.{command.action}", command.pk)) is not None:
            return logged or None
        if not command.outcome:
            return None if command.sign_off == "follows" else ""
        made = Decision.objects.filter(pk=command.metadata.get("approval", {}).get("decisionId"))
        return next((each.username for each in made if not each.rules), None)

    commands = Command.objects.filter(user=None).exclude(action="report")
    for command in commands.defer("parts", "filled_form").order_by("created_at").iterator():
        if (known := sender(command)) is None:
            continue
        user = account(known)
        # Nobody can repeat its key, and two people whose names are lost may have used the same.
        Command.objects.filter(pk=command.pk).update(user=user, key="")
        # What an agent started was there before anyone wrote to it.
        earlier = Task.objects.filter(created_at__lte=command.created_at)
        if not earlier.filter(pk=command.task_id).exists():
            Task.objects.filter(pk=command.task_id, started_by=None).update(started_by=user)
        if not earlier.filter(conversation=command.conversation_id).exists():
            unowned = Conversation.objects.filter(pk=command.conversation_id, started_by=None)
            unowned.update(started_by=user)

    closings = Record.objects.filter(action="task.closed").exclude(actor="")
    for pk, known in closings.values_list("subject_id", "actor"):
        if (task := Task.objects.filter(pk=pk, closed_by=None)).exists():
            task.update(closed_by=account(known))

    for pk, known, rules in Decision.objects.filter(user=None).values_list(
        "pk", "username", "rules"
    ):
        if not rules:
            user = account(known)
            Decision.objects.filter(pk=pk).update(user=user, username=user.username, key="")
    for known in set(Note.objects.filter(author=None).values_list("username", flat=True)):
        user = account(known)
        Note.objects.filter(author=None, username=known).update(author=user, username=user.username)

    for model, field in (Decision, "user"), (Note, "author"):
        named = model.objects.filter(**{f"{field}__isnull": False})
        renamed = named.exclude(username=F(f"{field}__username"))
        for user_id, former in set(renamed.values_list(field, "username")):
            if is_free(former):
                apps.get_model("accounts.FormerUsername").objects.get_or_create(
                    folded_username=folded(former), defaults={"user_id": user_id}
                )


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_people"),
        ("approvals", "0008_risk_index"),
        ("audit", "0003_private_conversations"),
        ("inbox", "0005_item_conversation"),
        ("tasks", "0013_private_conversations"),
    ]

    operations = [migrations.RunPython(recover, migrations.RunPython.noop)]
