from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.contrib.auth.base_user import AbstractBaseUser
from django.db.models import Model

from taskbay.audit.models import Record, Withheld, without_words
from taskbay.protocol.exactjson import Json
from taskbay.protocol.text import one_line

_way = ContextVar("way", default="")


@contextmanager
def arriving_by(way: str) -> Iterator[None]:
    """What people do within the block is recorded with `via`, as in `via: slack`."""
    token = _way.set(way)
    try:
        yield
    finally:
        _way.reset(token)


def record(
    actor: AbstractBaseUser | None, action: str, subject: Model | None = None, /, **detail: Json
) -> None:
    """Write to the audit log, in the transaction of the act itself.

    `action` reads `noun.verb`, as in `agent.connected`. No secret or content goes in `detail`,
    except for a `reason`. That and the subject's title are left out if the subject is `private`.
    """
    if actor and (way := _way.get()):
        detail["via"] = way
    entry = Record(actor=actor.get_username() if actor else "", action=action, detail=detail)
    if subject:
        entry.subject_type = subject._meta.label_lower
        entry.subject_id = str(subject.pk)
        if getattr(subject, "private", False):
            entry.detail = without_words(detail)
        else:
            entry.subject = one_line(str(subject), 200)
    entry.save()


def set_withheld(subject_ids: Iterable[object], *, withheld: bool) -> None:
    """Whether readers get the titles and reasons that earlier records hold of these subjects."""
    ids = list(map(str, subject_ids))
    if withheld:
        Withheld.objects.bulk_create(map(Withheld, ids), ignore_conflicts=True)
    else:
        Withheld.objects.filter(pk__in=ids).delete()
