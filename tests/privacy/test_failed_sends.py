import json

import pytest

from taskbay.protocol.parser import read_batch
from taskbay.protocol.transport import Unanswered
from taskbay.tasks import discovery
from taskbay.tasks.models import Task
from tests.inbox.work import say
from tests.tasks.events import message, snapshot
from tests.tasks.relay.steps import lose_answer


@pytest.mark.parametrize("private", [True, False])
def test_an_agents_page_quotes_no_error_of_a_private_message(ledger, people, private):
    command = say(people.ann, ledger, "Salary review", private=private)
    lose_answer(Unanswered("It choked on Salary review."))
    ledger.refresh_from_db()
    command.refresh_from_db()
    assert ledger.last_error
    assert ("Salary" in command.error, "Salary" in ledger.last_error) == (True, not private)


def test_a_task_whose_answer_was_lost_is_discovered_into_its_conversation(ledger, people):
    command = say(people.ann, ledger, "Salary review", private=True)
    lose_answer()
    sent = message("Salary review", id=str(command.pk), role="ROLE_USER")
    found = snapshot("input-required", history=[sent], said=message("Whose?"))
    discovery._take_in(ledger, read_batch(json.dumps([found])))
    assert Task.objects.get().conversation == command.conversation
