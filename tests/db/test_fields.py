from decimal import Decimal

from hypothesis import example, given
from hypothesis import strategies as st

from taskbay.agents.models import Agent
from taskbay.db.fields import ExactTextField
from taskbay.protocol import exactjson

AWKWARD = st.lists(st.sampled_from(["\0", "\ud83d", "\\", "u0000", "u005c", "é", "😀"])).map(
    "".join
)


@given(AWKWARD)
@example("\\u0000")
def test_text_is_stored_without_nul_or_surrogates_and_comes_back_exact(text):
    field = ExactTextField()
    stored = field.get_prep_value(text)
    assert b"\0" not in stored.encode()
    assert field.from_db_value(stored) == text


def test_json_keeps_its_digits_code_units_and_order_in_the_database(agent):
    value = {"z\0": "ok \ud83d", "a": [1234567890123456789012, Decimal("0.12345678901234567890")]}
    Agent.objects.update(card_json=value)
    assert exactjson.dumps(Agent.objects.get().card_json) == exactjson.dumps(value)
