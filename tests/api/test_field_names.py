"""A 400 names its field as the API spells it, also if a check of the console's found the fault."""

import pytest

from tests.approvals.requests import served
from tests.support.server import PASSWORD


@pytest.mark.parametrize(
    ("route", "field", "value", "others"),
    [
        ("POST /teams", "ssoGroup", "x" * 256, {"name": "Finance"}),
        ("PUT /me/password", "newPassword", "123", {"currentPassword": PASSWORD}),
        ("POST /me/channels", "url", "nowhere", {}),
        ("PATCH /agents/{}", "cardUrl", "nowhere", {}),
        ("PATCH /agents/{}", "origin", "nowhere", {}),
        ("PUT /agents/{}/slack", "channel", "general", {}),
        ("PUT /agents/{}/policy", "escalateTo", "Nobody", {"escalateAfterSeconds": 600}),
    ],
)
def test_the_message_begins_with_the_field(as_admin, route, field, value, others):
    assert as_admin.refused(route.format(served().pk), others | {field: value}).startswith(field)
