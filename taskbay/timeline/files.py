"""The entries of a conversation that hold files, newest first."""

from taskbay.accounts.models import User
from taskbay.db.budgets import count_fitting
from taskbay.search.index import UNSEEN
from taskbay.tasks.excerpts import PAGE_WEIGHT, weight_read
from taskbay.tasks.models import Conversation, Entry


def holders_page(
    user: User, conversation: Conversation, before: int | None, size: int
) -> tuple[list[Entry], int | None]:
    """Those before a position, and the position to go on from if there are more.

    An entry's files stay together. Each part has a weight, so that bounds their number too.
    """
    entries = Entry.objects.readable_by(user).filter(file_holder__conversation=conversation.pk)
    if before is not None:
        entries = entries.filter(file_holder__position__lt=before)
    newest = entries.exclude(place__in=UNSEEN).order_by("-file_holder__position")
    weights = dict(newest.values_list("pk", "weight")[: size + 1])
    count = count_fitting((weight_read(w, PAGE_WEIGHT) for w in weights.values()), PAGE_WEIGHT)
    shown = Entry.objects.filter(pk__in=list(weights)[: min(count, size)])
    shown = shown.select_related("command__user").defer("command__parts", "command__metadata")
    read = list(shown.with_content(PAGE_WEIGHT).order_by("-position"))
    return read, read[-1].position if len(read) < len(weights) else None
