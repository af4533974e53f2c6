import io
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from taskbay.accounts.models import ApiToken, User
from taskbay.accounts.tokens import issue_token, user_for_token
from tests.console.pages import last_record
from tests.support.server import PASSWORD

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def add_user(monkeypatch):
    def add(name, password):
        monkeypatch.setattr("sys.stdin", io.StringIO(password))
        call_command("user", "add", name, "--role", "Operator", "--password-stdin")

    return add


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_user_is_added_with_the_password_from_stdin(add_user, ending):
    add_user("second-operator", PASSWORD + ending)
    user = User.objects.get()
    assert (user.role, user.check_password(PASSWORD)) == ("operator", True)


@pytest.mark.parametrize(
    ("name", "password", "error"),
    [("VIEWER", PASSWORD, "taken"), ("a b", PASSWORD, "valid username"), ("new", "", "too short")],
)
def test_a_bad_user_is_refused_with_the_reason(add_user, viewer, name, password, error):
    with pytest.raises(CommandError, match=error):
        add_user(name, password)
    assert User.objects.get() == viewer


def test_token_add_prints_the_token_alone_and_stores_its_hash(viewer, capsys):
    call_command("token", "add", "viewer")
    [secret] = capsys.readouterr().out.splitlines()
    assert user_for_token(secret) == viewer
    assert secret not in str(ApiToken.objects.values().get())
    assert ApiToken.objects.get().last_used_at


def test_a_token_needs_a_user(db):
    with pytest.raises(CommandError, match="no user named nobody"):
        call_command("token", "add", "nobody")


def test_a_token_stops_with_its_user(viewer):
    secret = issue_token(viewer)
    assert user_for_token(secret + "\ud83d") is None
    User.objects.update(is_active=False)
    assert user_for_token(secret) is None


def test_createsuperuser_makes_an_audited_admin_without_input(monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "short")
    with pytest.raises(CommandError, match="too short"):
        call_command("createsuperuser", "--noinput", "--username", "root")
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", "--noinput", "--username", "root")
    root = User.objects.get()
    assert (root.is_admin, root.check_password(PASSWORD)) == (True, True)
    assert last_record() == ("", "user.added", "root")
    with pytest.raises(CommandError, match="taken"):
        call_command("createsuperuser", "--noinput", "--username", "ROOT")


def test_createsuperuser_asks_at_a_terminal(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "root")
    monkeypatch.setattr("getpass.getpass", lambda *_: PASSWORD)
    call_command("createsuperuser", stdin=SimpleNamespace(isatty=lambda: True))
    assert User.objects.get(role="admin").check_password(PASSWORD)


def test_changepassword_is_audited_and_changes_nothing_else(viewer, monkeypatch):
    def type_slowly(*_):
        User.objects.update(is_active=False)
        return "another long password"

    monkeypatch.setattr("getpass.getpass", type_slowly)
    call_command("changepassword", "VIEWER")
    viewer.refresh_from_db()
    assert (viewer.check_password("another long password"), viewer.is_active) == (True, False)
    assert last_record() == ("", "user.password_reset", "viewer")
