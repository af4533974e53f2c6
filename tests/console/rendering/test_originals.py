import json

import pytest

from console.rendering.originals import LONGEST
from taskbay.protocol.parser import read_batch
from taskbay.tasks import webhook
from tests.console.pages import main_of
from tests.tasks.events import artifact


@pytest.fixture
def shown(admin_client, agent):
    def post(data):
        source = json.dumps(artifact({"data": "DATA"})).replace('"DATA"', data)
        (task,) = webhook.receive(agent, read_batch(source))["tasks"]
        page = main_of(admin_client.get(f"/tasks/{task['id']}"))
        return source, page.select_one(".original pre").text

    return post


def test_an_event_is_indented_with_its_values_spelt_as_they_came(shown):
    _, text = shown(r'[40.0, 1E2, 1234567890123456789, "<b>\u00e9 \u0000 \ud83d"]')
    assert text.startswith('{\n  "artifactUpdate": {\n')
    values = ["40.0,", "1E2,", "1234567890123456789,", r'"<b>é \u0000 \ud83d"']
    assert "\n".join(" " * 12 + each for each in values) in text


def test_a_long_event_is_cut(shown):
    source, text = shown(json.dumps("x" * LONGEST))
    assert text == f"{source[:LONGEST]}…"


def test_deep_nesting_is_not_indented(shown):
    source, text = shown("[" * 100 + "]" * 100)
    assert text == source
