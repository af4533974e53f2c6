import uuid

import pytest

from taskbay.protocol.extensions import FORM_TYPE
from tests.approvals.requests import REFUND_FORM, request
from tests.tasks.events import report, status

GENERATED = str(uuid.UUID(int=42))


@pytest.mark.parametrize(
    ("part", "title"),
    [
        (request(risk="high"), "Release"),
        ({"data": REFUND_FORM | {"title": "Refund"}, "mediaType": FORM_TYPE}, "Refund"),
        ({"data": {"title": 7, "submitLabel": "Go"}, "mediaType": FORM_TYPE}, GENERATED),
        ({"data": {"title": "Dr", "city": "Oslo"}}, "title: Dr, city: Oslo"),
        ("## Weekly report\n\n| Day | Sales |", "Weekly report"),
        ("#42 failed\nagain", "#42 failed again"),
    ],
)
def test_a_request_form_or_heading_gives_its_title_and_other_data_its_values(agent, part, title):
    task = report(agent, status("input-required", part, task=GENERATED))
    assert (task.title, task.conversation.title) == (title, title)
