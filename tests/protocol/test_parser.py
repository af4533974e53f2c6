import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Message, Role, State, UnknownEvent
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.parser import read_batch, read_event
from taskbay.protocol.parts import (
    BrokenPart,
    DataPart,
    RawPart,
    TextPart,
    UnknownPart,
    UrlPart,
    join_text,
)
from taskbay.protocol.serializer import write_message, write_part
from tests.support.scripted import status_update


def parts_of(*parts, dialect=Dialect.JSONRPC_1_0):
    return read_event({"message": {"parts": list(parts)}}, dialect).parts


@pytest.mark.parametrize("encoded", ["-_8", "-_8=", "+/8=", "+/\r\n8"])
def test_every_spelling_of_base64_gives_the_same_bytes(encoded):
    assert parts_of({"raw": encoded}, {"file": {"bytes": encoded}}) == (RawPart(b"\xfb\xff"),) * 2


@pytest.mark.parametrize("encoded", ["not base64!", "A", "é", "AA==AA=="])
def test_invalid_base64_breaks_that_part_alone(encoded):
    broken, text = parts_of({"raw": encoded, "filename": "r.csv"}, {"text": "Here."})
    assert broken == BrokenPart("The file's bytes are not valid base64.", filename="r.csv")
    assert text == TextPart("Here.")


def test_legacy_http_json_says_content_nests_data_and_encodes_files_twice():
    content = [{"data": {"data": {"a": 1}}}, {"file": {"fileWithBytes": "WVN4aUNnPT0="}}]
    message = read_event({"message": {"content": content}}, Dialect.REST_0_3)
    assert message.parts == (DataPart({"a": 1}), RawPart(b"a,b\n"))


def test_an_agents_own_key_named_data_is_kept():
    assert parts_of({"data": {"data": 1}}) == (DataPart({"data": 1}),)


def test_an_array_in_compatibility_mode_is_unwrapped():
    part = {"kind": "data", "data": {"value": [1]}, "metadata": {"data_part_compat": True}}
    assert parts_of(part, dialect=Dialect.JSONRPC_0_3) == (DataPart([1]),)


@pytest.mark.parametrize(
    ("spelt", "state"),
    [
        ("input-required", State.INPUT_REQUIRED),
        ("TASK_STATE_CANCELLED", State.CANCELED),
        ("canceled", State.CANCELED),
        ("on-hold", "TASK_STATE_ON_HOLD"),
    ],
)
def test_states_are_spelt_as_in_1_0_and_timestamps_need_no_zone(spelt, state):
    status = {"state": spelt, "timestamp": "2026-01-02T03:04:05", "novel": 1}
    event = read_event({"kind": "status-update", "taskId": "t", "status": status})
    assert (event.status.state, event.status.timestamp) == (state, "2026-01-02T03:04:05")


def test_unknown_kinds_of_part_and_event_are_kept():
    (part,) = parts_of({"kind": "hologram", "beams": 3})
    assert isinstance(part, UnknownPart)
    assert write_part(part) == {"kind": "hologram", "beams": 3}
    assert read_event({"result": {"heartbeat": {}}}) == UnknownEvent(value={"heartbeat": {}})


def test_chunks_join_with_nothing_between():
    chunks = map(TextPart, ["Inv", "oice", "", " paid ", "\ud83d", "\ude00"])
    assert join_text(chunks) == (TextPart("Invoice paid 😀"),)


def test_nul_and_lone_surrogates_stay_exact_in_ids_text_and_the_original():
    source = json.dumps(status_update("working", "ok \ud83d", task_id="x\0y"), indent=1)
    (received,) = read_batch(f"[ {source} ]")
    assert received.original == source
    assert received.event.task_id == "x\0y"
    assert received.event.status.message.parts == (TextPart("ok \ud83d"),)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ({"statusUpdate": {"status": {"state": "working"}}}, "statusUpdate.taskId is required."),
        ([{"message": {"parts": [{"text": 1}]}}], "[0].message.parts[0].text must be a string."),
        ({"task": {"id": "t", "status": {}}}, "task.status.state is required."),
        ("hello", "The body must be an object."),
        ([], "A batch must contain between 1 and 1,000 events."),
        ([status_update("working")] * 1001, "A batch must contain between 1 and 1,000 events."),
    ],
)
def test_a_malformed_batch_names_the_field_or_the_limit(body, complaint):
    with pytest.raises(Malformed) as raised:
        read_batch(json.dumps(body))
    assert str(raised.value) == complaint


PARTS = st.one_of(
    st.builds(TextPart, st.text()),
    st.builds(DataPart, st.lists(st.integers()) | st.dictionaries(st.just("data"), st.integers())),
    st.builds(RawPart, st.binary(), filename=st.text(), media_type=st.just("text/csv")),
    st.builds(UrlPart, st.just("https://example.com/r.pdf")),
)


@given(st.sampled_from(Dialect), st.lists(PARTS, max_size=4).map(tuple))
def test_what_we_write_reads_back_in_every_dialect(dialect, parts):
    message = Message(parts=parts, role=Role.USER, message_id="m", task_id="t", context_id="c")
    assert read_event({"message": write_message(message, dialect)}, dialect) == message
