import re

import pytest
from django.test import Client

from taskbay.accounts.tokens import issue_token, user_for_token
from taskbay.audit.models import Record
from tests.support.server import PASSWORD

NEW = "another long password"


@pytest.fixture
def client(client, viewer):
    client.force_login(viewer)
    return client


def change_password(client, old=PASSWORD, new=NEW):
    values = {"old_password": old, "new_password1": new, "new_password2": new}
    return client.post("/settings/password", values, follow=True)


def test_a_new_password_keeps_this_session_and_ends_the_others(client, viewer):
    (elsewhere := Client()).force_login(viewer)
    assert "Your password is changed" in change_password(client).text
    viewer.refresh_from_db()
    assert viewer.check_password(NEW)
    assert elsewhere.get("/settings").status_code == 302
    assert Record.objects.filter(action="user.password_changed", actor="viewer").exists()


def test_guessing_the_current_password_is_refused_and_then_throttled(client, viewer):
    for _ in range(5):
        assert "incorrectly" in change_password(client, old="a guess").text
    assert "Try again shortly" in change_password(client).text
    viewer.refresh_from_db()
    assert viewer.check_password(PASSWORD)


def test_a_profile_changes_the_name_and_address_but_never_the_role(client, viewer):
    client.post("/settings/profile", {"name": "Night shift", "email": "", "role": "admin"})
    viewer.refresh_from_db()
    assert (viewer.name, viewer.role) == ("Night shift", "viewer")
    page = client.post("/settings/profile", {"name": "Typed", "email": "nonsense"}).text
    assert "valid email" in page
    assert 'value="Typed"' in page


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(client, viewer, operator):
    page = client.post("/settings/tokens", {"label": "Reports"}).text
    secret = re.search(r"tb_[\w-]{20,}", page)[0]
    assert user_for_token(secret) == viewer
    assert secret not in client.get("/settings/tokens").text

    issue_token(operator)
    assert client.post(f"/settings/tokens/{operator.tokens.get().pk}/revoke").status_code == 404
    client.post(f"/settings/tokens/{viewer.tokens.get().pk}/revoke")
    assert user_for_token(secret) is None


def test_the_theme_is_kept_for_the_browser(client):
    assert (
        'data-theme="dark"' in client.post("/settings/browser", {"theme": "dark"}, follow=True).text
    )
    client.cookies["theme"] = "neon"
    assert "data-theme" not in client.get("/settings").text
