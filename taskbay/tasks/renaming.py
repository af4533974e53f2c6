from django.db import transaction

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Forbidden, Invalid
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Conversation
from taskbay.tasks.models.conversations import TITLE_LENGTH


@transaction.atomic
def rename(user: User, conversation: Conversation, title: str) -> None:
    if not Conversation.objects.operable_by(user).filter(pk=conversation.pk).exists():
        raise Forbidden("You may read this conversation, but not operate it.")
    if not (title := one_line(title, TITLE_LENGTH)):
        raise Invalid("A conversation needs a title.")
    with changing(conversation.pk) as change:
        change.conversation.title, change.conversation.renamed = title, True
        change.renamed = change.happened = True
        record(user, "conversation.renamed", change.conversation)
