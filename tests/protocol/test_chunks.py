import json

import pytest

from taskbay.protocol.chunks import tell_apart
from taskbay.protocol.parts import TextPart, from_stored, join_text, to_stored

ROWS = "item,cost\ntea,2\nNew York cheesecake,14"
RECORDS = json.dumps({"items": [{"a": 1}, {"b": [2]}], "note": "All is well. Go on."}, indent=1)
PROSE = "The U.S. total is **1,200**. See [1] and {}.\n\nIt was paid, in full: 已付清。谢谢。"


def csv(text):
    return TextPart(text, media_type="text/csv")


def as_json(text):
    return TextPart(text, media_type="application/json")


def texts(parts, *, sent_whole=False):
    parts = [TextPart(part) if isinstance(part, str) else part for part in parts]
    stored = map(to_stored, tell_apart(parts, sent_whole=sent_whole))
    return [part.text for part in join_text(map(from_stored, stored))]


@pytest.mark.parametrize("sent_whole", [True, False])
@pytest.mark.parametrize(
    "parts",
    [
        [csv(ROWS), "That is all, for now."],
        [csv(f"{ROWS}\n"), "Here are the totals"],
        [ROWS, "2 rows were exported."],
        [csv("name\ntea"), "Done."],
        [csv(ROWS), csv(ROWS)],
        ["Here is the data:", '{"a":1}'],
        ['{"a":1}', '{"b":2}', "[3]"],
        [as_json('{"a":1}\n'), as_json('{"b":2}\n')],
        [TextPart("print(1)", media_type="text/x-python"), "Run it twice."],
        ["The first is paid.", "The second is not."],
    ],
)
def test_texts_that_are_each_complete_stay_apart(parts, sent_whole):
    assert texts(parts, sent_whole=sent_whole) == [getattr(each, "text", each) for each in parts]


@pytest.mark.parametrize(
    "chunks",
    [
        ["Inv", "oice"],
        ["Inv", "oice", "", " paid"],
        ["It is paid. ", "So is this."],
        ["已付清。", "谢谢你们。"],
        ['{"a":1}\n', '{"b":2}\n'],
        ['{"items":[', '{"a":1}', "]}"],
        ["Here it is:\n```json\n", '{"a":1}', "\n```"],
        [csv("a,b\n1,2\n"), "New York,3\n"],
        [csv("a,b\n1,2\n"), csv("3,4\n5,6\n")],
    ],
)
def test_the_chunks_in_a_snapshot_are_joined(chunks):
    assert texts(chunks) == ["".join(getattr(each, "text", each) for each in chunks)]


@pytest.mark.parametrize(
    ("text", "label"),
    [(ROWS, csv), (ROWS, TextPart), (RECORDS, as_json), (RECORDS, TextPart), (PROSE, TextPart)],
)
def test_a_text_is_joined_whatever_the_size_of_its_chunks(text, label):
    for size in range(1, len(text)):
        chunks = [text[start : start + size] for start in range(0, len(text), size)]
        assert texts(map(label, chunks)) == [text]


def test_an_artifact_that_is_sent_whole_keeps_its_parts_unless_they_are_plainly_cut():
    assert texts(["alpha", "beta"], sent_whole=True) == ["alpha", "beta"]
    assert texts(["Inv", "oice", " paid"], sent_whole=True) == ["Invoice paid"]
    assert texts(["已", "付清"], sent_whole=True) == ["已付清"]
