from taskbay.protocol.events import State
from taskbay.tasks.commands import mailbox
from taskbay.tasks.commands.cancellation import close_task
from tests.approvals.requests import ask, program, rule, served
from tests.tasks.events import report, status


def test_a_polling_agent_reads_a_cancellation_in_place_of_an_uncollected_approval(admin):
    rule(admin, approval := ask(agent := program()))
    close_task(admin, approval.task)
    (command,), _ = mailbox.collect(agent, 0)
    assert (command.action, command.user, command.outcome) == ("cancel", admin, "")
    assert (command.task.state, command.task.closed_by) == (State.CANCELED, admin)
    assert not command.conversation.hold


def test_an_agent_with_a_card_is_sent_nothing(admin):
    close_task(admin, task := report(served(), status("working")))
    assert not task.commands.exists()
