import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from taskbay.agents.models import Agent
from taskbay.protocol.transport import Refused
from taskbay.tasks.models import Command
from tests.approvals.requests import ask, program, say, served
from tests.console.pages import main_of, words
from tests.tasks.relay.steps import lose_answer


def test_a_disabled_agent_offers_nothing_to_write_in_and_says_why(admin, admin_client):
    url = say(admin, agent := served()).conversation.get_absolute_url()
    lose_answer(Refused("No."))
    paths = url, f"{agent.get_absolute_url()}/new"
    assert all(main_of(admin_client.get(path)).select("#composer") for path in paths)
    Agent.objects.update(enabled=False)
    for page in (main_of(admin_client.get(path)) for path in paths):
        assert page.select("#composer, [href$='/new'], [hx-post$=again]") == []
        assert "Ledger is disabled and takes no messages" in words(page)


def test_a_disabled_agents_request_says_that_it_cannot_be_approved(admin_client):
    url = ask(program()).get_absolute_url()
    assert "disabled" not in words(main_of(admin_client.get(url)))
    Agent.objects.update(enabled=False)
    assert "rejected but not approved" in words(main_of(admin_client.get(url)))


@pytest.mark.parametrize(
    ("uploaded_as", "stated", "expected"),
    [
        ("5%22 disk.txt", [], '5" disk.txt'),
        ("100%25 a%20b.txt", [], "100%25 a%20b.txt"),
        ("a%22b.txt", ["a%22b.txt"], "a%22b.txt"),
        ("a.txt", ["b.txt", "c.txt"], "a.txt"),
        ("a.txt", ["x" * 300], "x" * 255),
    ],
)
def test_a_file_keeps_its_name(admin_client, uploaded_as, stated, expected):
    data = {"key": "k", "files": SimpleUploadedFile(uploaded_as, b"hi"), "filenames": stated}
    assert admin_client.post(f"{served().get_absolute_url()}/send", data).status_code == 302
    assert [part["filename"] for part in Command.objects.get().parts] == [expected]
