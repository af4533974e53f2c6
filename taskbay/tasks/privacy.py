"""Private conversations: who is let in, and changing that."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from taskbay.accounts.models import Team, User
from taskbay.agents.access import holders
from taskbay.agents.models import Agent, Level
from taskbay.audit import log
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.models import Conversation, Share
from taskbay.tasks.models.conversations import insiders
from taskbay.tasks.models.shares import PURPOSE_LENGTH

MOST_SHARES = 100
_OPENED = "conversation.opened"
# The subjects that the audit log names by a title, unless they are private.
TITLED = ("tasks.conversation", "tasks.task", "approvals.approval")

# Sent with `share` and `by`, inside the transaction.
shared = Signal()


class Work(Protocol):
    """A task, a command, a notice or anything else that belongs to a conversation."""

    agent_id: UUID
    skill_id: str
    conversation_id: UUID


def people_with(work: Work, level: Level = Level.READ) -> QuerySet[User]:
    """Everyone who may read it, or operate it: `readable_by`, the other way round."""
    return holders(work.agent_id, work.skill_id, level).filter(insiders(work.conversation_id))


def check_owner(user: User, conversation: Conversation) -> None:
    if conversation.started_by_id != user.pk:
        raise Forbidden("Only the person who started a conversation chooses who can see it.")


def people_to_share_with(conversation: Conversation) -> QuerySet[User]:
    granted = holders(conversation.agent_id, conversation.skill_id)
    return granted.exclude(pk__in=[conversation.started_by_id])


def teams_to_share_with(conversation: Conversation) -> QuerySet[Team]:
    grants = conversation.agent.grants.filter(skill_id__in=["", conversation.skill_id])
    return Team.objects.filter(pk__in=grants.values("team"))


@transaction.atomic
def set_default(agent: Agent, *, private: bool, by: User) -> None:
    if private != agent.private_by_default:
        agent.private_by_default = private
        agent.save(update_fields=["private_by_default"])
        log.record(by, "agent.changed", agent, private_by_default=private)


def set_private(user: User, conversation: Conversation, *, private: bool) -> None:
    check_owner(user, conversation)
    with _changing(conversation) as change:
        locked = change.conversation
        if locked.private == private:
            return
        locked.private = private
        locked.save(update_fields=["private"])
        locked.shares.all().delete()
        change.privacy_changed = change.happened = True
        log.set_withheld(_titled(locked), withheld=private)
        log.record(user, f"conversation.made_{'private' if private else 'public'}", locked)


def share(user: User, conversation: Conversation, holder: User | Team) -> Share:
    """Let someone in, or return the share that they have."""
    check_owner(user, conversation)
    if holder == user:
        raise Invalid("This is your own conversation.")
    with _changing(conversation) as change:
        locked = change.conversation
        is_person = isinstance(holder, User)
        granted = people_to_share_with(locked) if is_person else teams_to_share_with(locked)
        if not granted.filter(pk=holder.pk).exists():
            raise Invalid(f"{holder} has no grant that covers this conversation.")
        if locked.shares.exclude(**_naming(holder)).count() >= MOST_SHARES:
            raise Invalid(f"A conversation can be shared {MOST_SHARES} times. Use a team.")
        return _let_in(change, holder, "conversation.shared", by=user)


def open_as_admin(user: User, conversation: Conversation, purpose: str) -> Share:
    """An admin's only way in. The audit log and the owner both get the purpose."""
    if not user.is_admin:
        raise Forbidden("Only an admin can open someone else's private conversation.")
    if not (purpose := one_line(purpose.strip(), PURPOSE_LENGTH)):
        raise Invalid("Say why you are opening it. Its owner will read that.")
    if user.pk == conversation.started_by_id:
        raise Conflict("This is your own conversation.")
    with _changing(conversation) as change:
        return _let_in(change, user, _OPENED, by=user, purpose=purpose)


def conversation_behind(subject_id: UUID) -> Conversation | None:
    """That of an audit record, whose subject may also be one of its tasks or approvals."""
    found = (Conversation.objects.filter(**{by: subject_id}) for by in ("pk", "tasks", "approvals"))
    return next(filter(None, (each.first() for each in found)), None)


def openings_of(conversation: Conversation) -> QuerySet[Record]:
    """Newest first. Unlike their shares, they remain when the admin leaves."""
    return Record.objects.filter(subject_id=str(conversation.pk), action=_OPENED).order_by("-pk")


def unshare(user: User, share: Share) -> None:
    """The owner removes anyone, and anyone else only themselves."""
    if share.user != user:
        check_owner(user, share.conversation)
    with _changing(share.conversation) as change:
        if Share.objects.filter(pk=share.pk).delete()[0]:
            change.privacy_changed = change.happened = True
            log.record(user, "conversation.unshared", change.conversation, **_detail(share))


def _let_in(
    change: Change, holder: User | Team, action: str, *, by: User, purpose: str = ""
) -> Share:
    if not change.conversation.private:
        raise Conflict("This conversation is not private: everyone with a grant can read it.")
    share, is_new = change.conversation.shares.get_or_create(
        **_naming(holder), defaults={"purpose": purpose}
    )
    if is_new:
        change.privacy_changed = change.happened = True
        log.record(by, action, change.conversation, **_detail(share))
        shared.send(Share, share=share, by=by)
    return share


@contextmanager
def _changing(conversation: Conversation) -> Iterator[Change]:
    with transaction.atomic(), changing(conversation.pk) as change:
        yield change


def _titled(conversation: Conversation) -> list[UUID]:
    """All that the audit log names by a title."""
    tasks = conversation.tasks.values_list("pk", flat=True)
    return [conversation.pk, *tasks, *conversation.approvals.values_list("pk", flat=True)]


def _naming(holder: User | Team) -> dict[str, User | Team]:
    return {"user" if isinstance(holder, User) else "team": holder}


def _detail(share: Share) -> JsonObject:
    if share.purpose:
        return {"username": share.user and share.user.username, "purpose": share.purpose}
    return {"username": share.user.username} if share.user else {"team": str(share.team)}
