import pytest
from django.core.cache import cache

from taskbay.accounts.ratelimit import spend
from taskbay.errors import RateLimited

pytestmark = pytest.mark.cluster  # The counters are in Redis there.


def test_each_key_has_a_limit_of_its_own():
    for key in ("one", "one", "two", "two"):
        spend(key, 2, "sends")
    with pytest.raises(RateLimited, match="more than 2 sends"):
        spend("one", 2, "sends")


def test_a_counter_that_redis_starts_as_the_minute_ends_expires_too(monkeypatch):
    cache.set("rate:late", 0, timeout=None)
    monkeypatch.setattr("taskbay.accounts.ratelimit.WINDOW_SECONDS", 0)
    spend("late", 5, "tries")
    assert cache.get("rate:late") is None
