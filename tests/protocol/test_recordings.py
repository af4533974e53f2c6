import asyncio
import json

import httpx
import pytest

from taskbay.protocol import exactjson
from taskbay.protocol.cards import read_card
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import State, UnknownEvent, contents_of, status_of
from taskbay.protocol.parser import read_event
from taskbay.protocol.parts import BrokenPart, RawPart, UnknownPart
from taskbay.protocol.transport import read_frames


async def bodies_of(response):
    if "event-stream" not in response["headers"].get("content-type", ""):
        return [response["raw"]]
    return [each async for each in read_frames(httpx.Response(200, text=response["raw"]))]


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        ("adk2-default", Dialect.JSONRPC_1_0),
        ("adk2-ext", Dialect.JSONRPC_1_0),
        ("adk2-tuned", Dialect.JSONRPC_1_0),
        ("fasta2a2", Dialect.JSONRPC_1_0),
        ("sdk03-jsonrpc", Dialect.JSONRPC_0_3),
        ("sdk03-rest", Dialect.REST_0_3),
        ("sdk1-jsonrpc", Dialect.JSONRPC_1_0),
        ("sdk1-rest", Dialect.REST_1_0),
    ],
)
def test_every_recorded_answer_reads_as_known_events(shared_dir, name, dialect):
    exchanges = json.loads((shared_dir / "peers" / "recordings" / f"{name}.json").read_text())
    card, *answers = [each for each in exchanges if each.get("response", {}).get("status") == 200]
    assert dialect in {each.dialect for each in read_card(card["response"]["json"]).interfaces}

    events = [
        read_event(value, dialect)
        for answer in answers
        if answer["request"]["url"] != card["request"]["url"]
        for value in map(exactjson.loads, asyncio.run(bodies_of(answer["response"])))
        if not value.get("error") and "tasks" not in value.get("result", value)  # We never list.
    ]
    parts = [part for event in events for each in contents_of(event) for part in each.parts]
    assert len(events) > 10
    assert [event for event in events if isinstance(event, UnknownEvent)] == []
    assert [part for part in parts if isinstance(part, UnknownPart | BrokenPart)] == []
    assert {status.state for status in map(status_of, events) if status} <= set(State)
    assert all(part.raw.startswith(b"a,b\n") for part in parts if isinstance(part, RawPart))
