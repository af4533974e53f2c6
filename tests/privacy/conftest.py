from types import SimpleNamespace

import pytest

from taskbay.accounts.models import Team
from taskbay.agents.access import give_grant
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Conversation, Delivery, Task
from tests.approvals.requests import served
from tests.inbox.work import say, settle


@pytest.fixture
def ledger(db):
    return served()


@pytest.fixture
def people(ledger, make_user, admin):
    """All but the stranger may operate the agent: Ann and Bob by name, Cy through Finance."""
    ann, bob, cy, stranger = map(make_user, ("ann", "bob", "cy", "stranger"))
    finance = Team.objects.create(name="Finance")
    finance.members.add(cy)
    for holder in ann, bob, finance:
        give_grant(ledger, holder, "operate")
    return SimpleNamespace(ann=ann, bob=bob, cy=cy, stranger=stranger, finance=finance, admin=admin)


@pytest.fixture
def start(ledger, people):
    """Ann starts a conversation, whose task the agent knows as `t`."""

    def start(private=True, task="t"):
        command = settle(
            say(people.ann, ledger, "Salary review", private=private), Delivery.SUCCEEDED
        )
        with changing(command.conversation_id) as change:
            owners = {
                "conversation": change.conversation,
                "agent": ledger,
                "started_by": people.ann,
            }
            change.moved(Task.objects.create(remote_id=task, title="Salary review", **owners))
        return Conversation.objects.get(pk=command.conversation_id)

    return start
