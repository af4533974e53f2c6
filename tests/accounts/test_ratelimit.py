import pytest

from taskbay.accounts.ratelimit import spend
from taskbay.errors import RateLimited


def test_each_key_has_a_limit_of_its_own():
    for key in ("one", "one", "two", "two"):
        spend(key, 2, "sends")
    with pytest.raises(RateLimited, match="more than 2 sends"):
        spend("one", 2, "sends")
