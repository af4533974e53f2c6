import pytest
from django.core.management import CommandError, call_command

from taskbay.agents import registry
from taskbay.agents.credentials import credentials_of, set_credentials
from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent
from taskbay.audit.models import Record
from taskbay.notifications.channels import add_channel
from taskbay.protocol.transport import Credentials, Unreachable


def test_a_secret_is_in_no_row(agent):
    registry.change_credentials(agent, "bearer", " Bearer hush-hush\n")
    assert "hush-hush" not in str([*Agent.objects.values(), *Record.objects.values()])
    assert credentials_of(Agent.objects.get()).headers == {"Authorization": "Bearer hush-hush"}


def test_a_new_secret_key_needs_the_old_one_as_a_fallback(settings):
    set_credentials(agent := Agent(), "apiKey", "hush")
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    with pytest.raises(Unreachable, match="another SECRET_KEY"):
        credentials_of(agent)
    settings.SECRET_KEY_FALLBACKS = [old]
    assert credentials_of(agent).headers == {"X-API-Key": "hush"}


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("header", Credentials(headers={"key": "hush"})),
        ("query", Credentials(query={"key": "hush"})),
        ("cookie", Credentials(headers={"Cookie": "key=hush"})),
    ],
)
def test_an_api_key_goes_where_the_card_asks(scripted_agent, location, expected):
    schemes = {"main": {"apiKeySecurityScheme": {"location": location, "name": "key"}}}
    set_credentials(agent := Agent(), "apiKey", "hush")
    registry.inspect(agent, scripted_agent(securitySchemes=schemes).url)
    assert credentials_of(agent) == expected


def test_rekeying_makes_the_old_key_needless(agent, admin, settings):
    channel = add_channel(admin, agent, "json://127.0.0.1/hush", "http://testserver")
    registry.change_credentials(agent, "apiKey", "hush")
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "another", [settings.SECRET_KEY]
    call_command("rekey")
    settings.SECRET_KEY_FALLBACKS = []
    assert credentials_of(Agent.objects.get()).headers == {"X-API-Key": "hush"}
    channel.refresh_from_db()
    assert cipher().decrypt(channel.encrypted_url) == b"json://127.0.0.1/hush"


def test_rekeying_without_the_old_key_names_what_it_cannot_read(agent, settings):
    registry.change_credentials(agent, "apiKey", "hush")
    settings.SECRET_KEY = "another"
    with pytest.raises(CommandError, match="agent Nightly build"):
        call_command("rekey")
    assert Agent.objects.get().encrypted_secret == agent.encrypted_secret
