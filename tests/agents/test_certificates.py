"""A private CA and a client certificate, against a server that requires them."""

import ssl
import tempfile

import pytest
from cryptography import x509

from taskbay.agents.encryption import reencrypt
from taskbay.agents.models import Agent
from taskbay.audit.models import Record
from tests.api.wire import audited
from tests.support.certificates import issue, new_key, private_pem, server_context
from tests.support.scripted import chunk, status_update, task

pytestmark = pytest.mark.one_profile

CA, OTHER_CA = issue("Our CA"), issue("Other CA")
CLIENT = issue("taskbay", CA)
BOTH = {"ca": CA.pem, **CLIENT.as_client}
# Its name is a bit string, where text belongs.
ODD_NAME = ssl.DER_cert_to_PEM_cert(
    ssl.PEM_cert_to_DER_cert(CA.pem).replace(b"\x0c\x06Our CA", b"\x03\x06\x00ur CA")
)


def answer(call):
    call.stream({"task": task()}, chunk("Hello"), status_update("completed"))


@pytest.fixture
def secure(scripted_agent, tmp_path):
    def start(script=answer, own=None, newest=ssl.TLSVersion.TLSv1_3):
        context = server_context(own or issue("agent", CA), tmp_path, clients=CA)
        context.maximum_version = newest
        return scripted_agent(script, tls=context)

    return start


def connect(as_admin, remote, **fields):
    made = as_admin("POST /agents", {"url": remote.url, "certificates": BOTH, **fields}, 201)
    return Agent.objects.get(pk=made["id"])


def test_the_card_and_a_stream_are_read_with_them(relay, as_admin, secure, tmp_path, monkeypatch):
    remote = secure()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    given = BOTH | issue("taskbay", CA).as_client
    agent = connect(as_admin, remote, certificates=given)
    assert relay.send(agent).task.state == "TASK_STATE_COMPLETED"

    shown = as_admin(f"GET /agents/{agent.pk}")
    assert shown["trust"]["clientCertificate"]["subject"] == "CN=taskbay"
    assert [each["subject"] for each in shown["trust"]["ca"]] == ["CN=Our CA"]
    everything = f"{shown}{list(Agent.objects.values())}{list(Record.objects.values())}"
    assert given["clientKey"].splitlines()[1] not in everything
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("server", "given", "said"),
    [
        ({}, {}, "give that CA's certificate"),
        ({}, BOTH | {"ca": OTHER_CA.pem}, "not signed by a CA that Taskbay trusts"),
        ({}, {"ca": CA.pem}, "requires a client certificate"),
        ({"newest": ssl.TLSVersion.TLSv1_2}, {"ca": CA.pem}, "requires a client certificate"),
        ({}, BOTH | issue("stranger", OTHER_CA).as_client, "refused the client certificate"),
        ({"own": issue("agent", CA, days=-1)}, BOTH, "has expired"),
        ({"own": issue("agent", CA, host=x509.DNSName("other.test"))}, BOTH, "for another host"),
    ],
)
def test_a_failed_handshake_names_its_cause(as_admin, secure, server, given, said):
    body = {"url": secure(**server).url, "certificates": given}
    assert said in as_admin.refused("POST /agents", body)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"ca": "hello"}, "not in PEM"),
        ({"ca": ODD_NAME}, "not in PEM"),
        ({"ca": CA.pem + private_pem(CA.key)}, "contains a private key"),
        ({"ca": issue("Old CA", days=-1).pem}, "expired on"),
        ({"clientCertificate": CLIENT.pem}, "together"),
        (BOTH | {"clientCertificate": CLIENT.pem[:200]}, "not in PEM"),
        (BOTH | {"clientKey": CLIENT.pem}, "private key is not in PEM"),
        (BOTH | {"clientKey": private_pem(new_key())}, "does not belong"),
        (BOTH | {"clientKey": private_pem(CLIENT.key, b"word")}, "has a passphrase"),
        (issue("old", CA, days=-1).as_client, "CN=old expired on"),
    ],
)
def test_what_cannot_work_is_refused_and_changes_nothing(as_admin, scripted_agent, given, said):
    agent = connect(as_admin, scripted_agent(), certificates=None)
    assert said in as_admin.refused(f"PATCH /agents/{agent.pk}/certificates", given)
    assert Agent.objects.filter(ca_certificates="", encrypted_client_key="").exists()


def test_a_change_applies_at_once_and_to_that_agent_alone(relay, as_admin, secure):
    remote = secure()
    agent, twin = connect(as_admin, remote), connect(as_admin, remote)
    route = f"PATCH /agents/{agent.pk}/certificates"

    changed = as_admin(route, {"clientCertificate": None})
    assert "requires a client certificate" in changed["connection"]["lastError"]
    assert changed["trust"]["ca"]
    assert relay.send(twin).status == "succeeded"
    refused = relay.send(agent)
    assert (refused.status, "client certificate" in refused.error) == ("pending", True)

    assert as_admin(route, CLIENT.as_client)["connection"]["lastError"] is None
    assert relay.try_again(refused).status == "succeeded"
    assert [detail["client"] for _, detail in audited("agent.certificates_changed")] == [
        None,
        "CN=taskbay",
    ]


def test_the_token_endpoint_gets_them_too(as_admin, secure):
    issuer = secure(lambda call: call.reply({"access_token": "granted"}))
    client = {"scheme": "oauth2", "secret": "s", "clientId": "c", "tokenUrl": issuer.url}
    connect(as_admin, secure(), credentials=client)
    assert len(issuer.calls) == 1


def test_the_key_survives_a_new_secret_key(as_admin, secure, settings):
    agent = connect(as_admin, secure())
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new" * 20, [settings.SECRET_KEY]
    reencrypt()
    settings.SECRET_KEY_FALLBACKS = []
    assert as_admin(f"POST /agents/{agent.pk}/refresh")["connection"]["lastError"] is None


def test_an_admin_is_warned_before_a_certificate_expires(as_admin, secure):
    agent = connect(as_admin, secure(), certificates=BOTH | issue("soon", CA, days=3).as_client)
    (problem,) = as_admin(f"GET /agents/{agent.pk}")["problems"]
    assert problem.startswith("The client certificate expires on")


def test_the_console_takes_them_and_never_sends_the_key_back(admin_client, secure):
    remote, key = secure(), private_pem(CLIENT.key)
    refused = admin_client.post("/agents/connect", {"url": remote.url})
    assert '<details class="trust" open>' in refused.text

    form = {"url": remote.url, "ca": CA.pem, "client_certificate": CLIENT.pem, "client_key": key}
    reviewed = admin_client.post("/agents/connect", form)
    assert "As the agent describes itself" in reviewed.text
    assert key.splitlines()[1] not in reviewed.text
    form |= {"connect": "", "reviewed_url": reviewed.context["agent"].card_url}
    admin_client.post("/agents/connect", form)

    page = f"/agents/{Agent.objects.get().pk}/trust"
    assert "CN=taskbay" in admin_client.get(page).text
    wrong = admin_client.post(
        f"{page}/client", {"client_certificate": CA.pem + key, "client_key": key}
    )
    assert "does not belong" in wrong.text
    assert CA.pem.splitlines()[1] in wrong.text
    assert key.splitlines()[1] not in wrong.text
    assert "Paste it here first" in admin_client.post(f"{page}/ca", {"ca": ""}).text
    admin_client.post(f"{page}/client", {"remove": ""})
    assert Agent.objects.filter(ca_certificates=CA.pem, encrypted_client_key="").exists()
