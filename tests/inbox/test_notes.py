import pytest
from django.apps import apps

from taskbay.agents.access import give_grant
from taskbay.approvals.models import Policy
from taskbay.errors import Conflict, Invalid
from taskbay.inbox import notes
from taskbay.tasks.models import Conversation
from tests.inbox.work import ask, propose, say
from tests.notifications.worker import told


def test_operators_write_and_readers_read(call, client, agent, people, viewer):
    give_grant(agent, viewer, "read")
    path = f"tasks/{(task := ask(agent)).pk}/notes"
    assert call(people[0], "post", path, {"text": "<b>Wait</b>\0"}).status_code == 201
    assert call(viewer, "post", path, {"text": "No"}).status_code == 403
    (note,) = call(viewer, "get", path).json()["items"]
    assert (note["username"], note["text"]) == ("ada", "<b>Wait</b>\ufffd")
    fragment = client.get(f"/notes/{task.pk}").text
    assert ("&lt;b&gt;Wait" in fragment, "<form" in fragment) == (True, False)


def test_a_mention_tells_only_those_who_may_read_the_note(client, agent, people, make_user):
    make_user("outsider")
    client.force_login(people[0])
    text = "@Bo, @bo and @ada: ask @outsider/@ghost. Mail me@cy, or see example.com/@cy"
    response = client.post(f"/notes/{ask(agent).pk}/add", {"text": text})
    assert "@outsider, @ghost reached nobody" in response.text
    assert told("mention") == ["bo"]


def test_a_notes_words_are_stored_in_the_note_alone(agent, people):
    """So nothing that is built for an agent, or for the audit log, can hold them."""
    notes.write(people[0], task := ask(agent), "Aardvark @bo")
    say(people[0], agent, task_id=task.pk)
    assert told("mention") == ["bo"]
    holding = [m for m in apps.get_models() if "Aardvark" in str(list(m._base_manager.values()))]
    assert [model.__name__ for model in holding] == ["Note"]


def test_someone_who_may_read_only_an_approval_sees_only_its_notes(call, client, agent, people):
    ada, bo, _ = people
    Policy.objects.create(agent=agent, two_people=True)
    approval = (task := propose(agent)).approvals.get()
    Conversation.objects.update(private=True, started_by=ada)
    assert notes.write(ada, task, "Aardvark @bo").unreached == ["bo"]
    assert notes.write(ada, approval, "Please @bo").told == ["bo"]
    assert told("mention") == ["bo"]
    assert call(bo, "post", f"approvals/{approval.pk}/notes", {"text": "Why?"}).status_code == 201
    assert call(bo, "get", f"tasks/{task.pk}/notes").status_code == 404
    assert "Aardvark" not in client.get(f"/notes/{approval.pk}").text
    seen = [[note.text for note in notes.shown_at(user, approval)] for user in (bo, ada)]
    assert [sorted(texts) for texts in seen] == [
        ["Please @bo", "Why?"],
        ["Aardvark @bo", "Please @bo", "Why?"],
    ]


@pytest.mark.parametrize("text", [" \n", "x" * 5001, " ".join(f"@p{n}" for n in range(21))])
def test_a_note_has_limits(agent, admin, text):
    with pytest.raises(Invalid):
        notes.write(admin, ask(agent), text)


def test_a_task_has_only_so_many_notes(agent, admin, monkeypatch):
    monkeypatch.setattr(notes, "MOST_A_TASK", 1)
    notes.write(admin, task := ask(agent), "One")
    with pytest.raises(Conflict):
        notes.write(admin, task, "Two")
