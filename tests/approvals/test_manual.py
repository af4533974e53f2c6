"""The examples in docs/approval-requests.md and docs/forms.md."""

import json
import re
from decimal import Decimal

from taskbay.protocol import exactjson
from taskbay.protocol.approvals import SendMessage, digest_of, read_action
from taskbay.protocol.serializer import write_part
from taskbay.tasks.forms import clean_values, open_form, part_of, start_form
from tests.approvals.requests import ask, program, served
from tests.support.processes import ROOT
from tests.tasks.events import report, status

APPROVALS = (ROOT / "docs/approval-requests.md").read_text()
FORMS = (ROOT / "docs/forms.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_form_gives_the_reply_that_is_shown(db):
    form, reply, extension = map(json.loads, blocks(FORMS, "json"))
    task = report(program(), status("input-required", form))
    assert write_part(part_of(clean_values(open_form(task), {"region": "eu"}))) == reply
    assert start_form(served(extension)).title == "Look up an order"


def test_the_request_opens_an_approval(db):
    (part,) = map(json.loads, blocks(APPROVALS, "json"))
    assert f"`{ask(program(), part).latest.digest}`" in APPROVALS


def test_the_recipe_and_taskbay_agree_on_the_test_vectors():
    exec(*blocks(APPROVALS, "python"), recipe := {})
    vectors = re.findall(r"\| `(\{.*\})` \| `([0-9a-f]{64})` \|", APPROVALS)
    assert len(vectors) == 2
    for action, digest in vectors:
        assert recipe["digest"](json.loads(action)) == digest
        assert digest_of(read_action(exactjson.loads(action))) == digest

    odd = {
        "kind": "send_message",
        "text": "😀\n\0\u2028",
        "data": [1e-7, -0.0, 1e23, 6.02214076e40, 2**63 + 1, {"é": 0.1}],
    }
    assert recipe["digest"](odd) == digest_of(read_action(exactjson.loads(json.dumps(odd))))


def test_the_digest_tells_apart_what_floats_and_utf8_cannot():
    values = [0.1, Decimal("0.10000000000000000001"), Decimal("1e999999"), "\ud83d", "\\ud83d", "?"]
    assert len({digest_of(SendMessage("x", value)) for value in values}) == len(values)
    assert digest_of(SendMessage("x", 1e40)) == digest_of(SendMessage("x", 10**40))
