import pytest
from django.utils import timezone

from taskbay.audit.models import Record
from taskbay.slack import accounts
from taskbay.slack.models import LinkCode
from tests.slack.presses import respond, slack_id, typing, words


@pytest.fixture
def newcomer(app, make_user):
    return make_user("newcomer")


def command(who, text, **options):
    return words(respond(typing(who, text, **options), "slash_commands").acknowledgement)


def test_a_code_from_taskbay_links_the_one_account_that_sends_it(newcomer):
    code = accounts.new_code(newcomer)
    assert "act as newcomer" in command("U0NEW", f" link  {code} ")
    assert "wrong, used or expired" in command("U0LATE", f"link {code}")
    assert (accounts.user_of("U0NEW"), accounts.user_of("U0LATE")) == (newcomer, None)
    assert Record.objects.get(action="slack.linked").actor == "newcomer"


def test_only_the_latest_code_works_and_not_for_long(newcomer):
    first, second = accounts.new_code(newcomer), accounts.new_code(newcomer)
    assert "wrong, used or expired" in command("U0NEW", f"link {first}")
    LinkCode.objects.update(expires_at=timezone.now())
    assert "wrong, used or expired" in command("U0NEW", f"link {second}")


def test_a_code_never_replaces_a_link(newcomer, admin):
    assert "already linked" in command(admin, f"link {accounts.new_code(newcomer)}")
    assert "already linked" in command("U0NEW", f"link {accounts.new_code(admin)}")
    assert (accounts.user_of(slack_id(admin)), accounts.user_of("U0NEW")) == (admin, None)


def test_someone_from_another_organisation_cannot_link(newcomer):
    assert "Only members" in command("U0NEW", f"link {accounts.new_code(newcomer)}", team="T0THER")
    assert accounts.user_of("U0NEW") is None


def test_a_person_can_ask_who_they_are_and_unlink(app, admin):
    assert "act as admin" in command(admin, "")
    assert "no longer linked" in command(admin, "unlink")
    assert "not linked" in command(admin, "")
