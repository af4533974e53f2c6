"""A send that was uncertain needs nobody once it proves to have arrived."""

from taskbay.inbox.models import Item
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Delivery
from tests.approvals.requests import say, served


def test_it_leaves_the_inbox(admin):
    command, listed = say(admin, served()), []
    for status in Delivery.UNCERTAIN, Delivery.SUCCEEDED:
        with changing(command.conversation_id) as change:
            outbox.set_status(change, command, status)
        listed.append(Item.objects.filter(pk=command.pk).exists())
    assert listed == [True, False]
