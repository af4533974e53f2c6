"""What a client is told before an interrupt."""

import pytest

from agui import event_stream, text_events
from tests.agui.streams import Run, post, run_input
from tests.agui.test_runs import asks
from tests.agui.test_translation import record, stream_of
from tests.tasks.events import artifact, status


def test_the_messages_are_restated_and_the_client_loses_none(api, scripted_agent, official_client):
    client = official_client(api, api.connect(scripted_agent(asks()).url))
    client.run(resume=client.run("Book").resume("Two"))
    run = client.run("Again")
    *_, messages, state, finished = run
    assert (messages["type"], state["type"]) == ("MESSAGES_SNAPSHOT", "STATE_SNAPSHOT")
    said = ["Book", "How many?", "Booked", "Again", "How many?"]
    assert [each["content"] for each in messages["messages"]] == said
    assert client.answers == ["How many?", "Booked", "How many?"]
    assert finished["outcome"]["type"] == "interrupt"


def test_a_replay_restates_a_half_heard_message_whole(api, scripted_agent):
    agent, body = api.connect(scripted_agent(asks()).url), run_input()
    asked, question = post(api, agent, body)[-3]["messages"]
    nameless = {"role": "system", "content": "\ud83d"}
    body["messages"] = [nameless, asked, question | {"content": "How"}]
    named, *rest = post(api, agent, body)[-3]["messages"]
    assert (named.pop("id") not in ("", asked["id"]), named) == (True, nameless)
    assert rest == [asked, question]


@pytest.mark.parametrize(
    ("module", "limit"), [(event_stream, "LONGEST_EVENT"), (text_events, "LONGEST_RESTATED")]
)
def test_messages_that_outgrow_one_event_are_not_restated(agent, monkeypatch, module, limit):
    task = record(agent, [artifact("x" * 2000), status("input-required", "More?")])
    assert "MESSAGES_SNAPSHOT" in stream_of(task)
    monkeypatch.setattr(module, limit, 1500)
    stream = stream_of(task)
    assert ("MESSAGES_SNAPSHOT" in stream, Run.parse(stream).ending) == (False, "interrupt")
