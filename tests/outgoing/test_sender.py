"""Attempts, against a receiver on loopback that checks them with the stock library."""

import logging
import re
import socket
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from taskbay.agents.encryption import reencrypt
from taskbay.audit.models import Record
from taskbay.operations import retention
from taskbay.outgoing import endpoints, jobs, sender, signatures
from taskbay.outgoing.models import Delivery, Endpoint
from taskbay.protocol import connection
from tests.support.processes import ROOT
from tests.tasks.events import report, status


@pytest.fixture
def delivery(agent, endpoint):
    report(agent, status("completed", "Grüße 🎉"))
    return Delivery.objects.get()


def attempt(delivery):
    sender.deliver(delivery.pk, delivery.attempts)
    delivery.refresh_from_db()
    return delivery


def answering(code, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda call: call.write(b"", status=code, headers=named)


def verified(call, secret):
    return Webhook(secret).verify(call.body, dict(call.headers))


def test_the_stock_library_verifies_a_delivery(delivery, endpoint, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    attempt(delivery)
    (call,) = receiver.calls
    assert verified(call, endpoint.secret)["type"] == "task.ended"
    assert (call.path, call.headers["Content-Type"]) == ("/hook?token=hush", "application/json")
    assert (delivery.progress, delivery.status_code, delivery.attempts) == ("delivered", 204, 1)
    assert "hush" not in caplog.text


def test_a_retry_has_the_same_id_and_bytes_and_a_new_time(
    delivery, endpoint, receiver, monkeypatch
):
    receiver.script = answering(500)
    with monkeypatch.context() as earlier:
        earlier.setattr(signatures, "time", SimpleNamespace(time=lambda: 1))
        attempt(delivery)
    attempt(delivery)
    first, second = receiver.calls
    assert (first.body, first.headers["webhook-id"]) == (second.body, second.headers["webhook-id"])
    assert first.headers["webhook-timestamp"] == "1"
    assert verified(second, endpoint.secret)


def test_failures_are_tried_again_ever_later_and_then_given_up(delivery, receiver, caplog):
    receiver.script = answering(503)
    for least in sender.RETRIES:
        attempt(delivery)
        assert least < delivery.due_at - delivery.tried_at <= least * 1.2
    assert sum(sender.RETRIES, timedelta()) > timedelta(days=1)
    attempt(delivery)
    assert (delivery.progress, delivery.error) == ("failed", "It answered 503 Service Unavailable.")
    assert "Gave up" in caplog.text


@pytest.mark.parametrize(
    ("asked", "least"),
    [("120", 120), ("0", 5), ("soon", 5), ("9" * 400, 21600), ("1 Jan 9000 00:00 GMT", 21600)],
    ids=lambda value: str(value)[:8],
)
def test_retry_after_is_honoured_within_reason(delivery, receiver, asked, least):
    receiver.script = answering(429, Retry_After=asked)
    attempt(delivery)
    assert least <= (delivery.due_at - delivery.tried_at).total_seconds() <= least * 1.2


def test_a_redirect_is_a_failure_and_is_not_followed(delivery, receiver):
    receiver.script = answering(307, Location="/elsewhere")
    assert "Redirects are not followed" in attempt(delivery).error
    assert len(receiver.calls) == 1


def test_an_answer_without_end_is_not_read(delivery, receiver):
    receiver.script = lambda call: call.trickle(b"z" * 1000)
    assert attempt(delivery).progress == "delivered"


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (lambda call: call.trickle_headers(), "did not answer within"),
        (lambda call: None, "without a readable answer"),
    ],
)
def test_no_answer_is_a_failure(delivery, receiver, monkeypatch, script, error):
    monkeypatch.setattr(sender, "SEND_SECONDS", 0.5 if "within" in error else 15)
    receiver.script = script
    assert error in attempt(delivery).error
    assert (delivery.progress, delivery.status_code) == ("pending", None)


def test_gone_turns_the_endpoint_off_and_gives_up_on_the_rest(agent, delivery, endpoint, receiver):
    report(agent, status("completed", task="second"))
    receiver.script = answering(410)
    attempt(delivery)
    endpoint.refresh_from_db()
    assert (endpoint.enabled, endpoint.gone) == (False, True)
    errors = {each.error for each in Delivery.objects.filter(due_at=None)}
    assert errors == {"It answered 410 Gone.", sender.TURNED_OFF}
    assert Record.objects.filter(action="outgoing_webhook.gone").count() == 1


def test_a_name_that_leads_to_a_link_local_address_is_not_called(
    delivery, endpoint, admin, monkeypatch
):
    connected = []
    monkeypatch.setattr(connection, "connect", lambda *to: connected.append(to))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("169.254.0.1", 0))])
    endpoints.change_endpoint(endpoint, url="http://receiver.invalid/", by=admin)
    assert "link-local" in attempt(delivery).error
    assert connected == []


def test_an_attempt_is_made_once_and_is_due_again_if_its_worker_dies(
    delivery, receiver, monkeypatch
):
    def die(*_):
        sender.deliver(delivery.pk, 0)  # Another worker has the same job.
        raise SystemExit

    with monkeypatch.context() as dying:
        dying.setattr(sender, "_send", die)
        with pytest.raises(SystemExit):
            attempt(delivery)
    delivery.refresh_from_db()
    assert (delivery.attempts, delivery.progress) == (1, "pending")
    Delivery.objects.update(due_at=timezone.now())
    monkeypatch.setattr(jobs.deliver, "delay", jobs.deliver)
    jobs.sweep(), jobs.sweep()
    assert (len(receiver.calls), Delivery.objects.get().progress) == (1, "delivered")


def test_a_delivery_that_outlives_its_endpoint_is_not_sent(delivery, endpoint, admin, receiver):
    endpoints.remove_endpoint(endpoint, by=admin)
    delivery.save()  # As a transaction would that had read the endpoint just before.
    assert (attempt(delivery).progress, receiver.calls) == ("failed", [])


def test_both_secrets_sign_until_the_overlap_ends(endpoint, admin, receiver):
    _, new = endpoints.replace_secret(endpoint, by=admin)
    endpoints.send_test(endpoint, by=admin)
    Endpoint.objects.update(old_secret_until=timezone.now())
    endpoints.send_test(endpoint, by=admin)
    during, after = receiver.calls
    assert verified(during, new) == verified(during, endpoint.secret)
    assert verified(after, new)
    with pytest.raises(WebhookVerificationError):
        verified(after, endpoint.secret)


def test_secrets_are_encrypted_and_survive_a_new_key(endpoint, admin, receiver, settings):
    _, new = endpoints.replace_secret(endpoint, by=admin)
    assert not re.search("whsec_|hush", str(list(Endpoint.objects.values())))
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "another", [settings.SECRET_KEY]
    reencrypt()
    settings.SECRET_KEY_FALLBACKS = []
    endpoints.send_test(endpoint, by=admin)
    assert verified(receiver.calls[0], new) == verified(receiver.calls[0], endpoint.secret)


def test_an_endpoint_whose_key_is_lost_says_so_and_can_be_mended(
    endpoint, admin, receiver, settings
):
    settings.SECRET_KEY = "another"
    assert "another SECRET_KEY" in endpoints.send_test(endpoint, by=admin).error
    endpoints.change_endpoint(endpoint, url=receiver.url, by=admin)
    endpoints.replace_secret(endpoint, by=admin)
    assert endpoints.send_test(endpoint, by=admin).progress == "delivered"


def test_the_log_is_pruned_by_age_and_with_its_tasks(delivery, endpoint, admin, monkeypatch):
    old, recent = (endpoints.send_test(endpoint, by=admin) for _ in range(2))
    Delivery.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(days=31))
    monkeypatch.setattr(jobs.prune, "delay", jobs.prune)
    jobs.sweep()
    assert set(Delivery.objects.all()) == {delivery, recent}
    retention.prune(0)
    assert set(Delivery.objects.all()) == {recent}


def test_the_manuals_receiver_takes_our_events_and_no_others(
    endpoint, admin, cleanup, monkeypatch, capsys
):
    manual = (ROOT / "docs/outgoing-webhooks.md").read_text()
    monkeypatch.setenv("WEBHOOK_SECRET", endpoint.secret)
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names := {"__name__": "receiver"})
    server = cleanup.enter_context(names["HTTPServer"](("127.0.0.1", 0), names["Receiver"]))
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    cleanup.callback(server.shutdown)
    endpoints.change_endpoint(endpoint, url=f"http://127.0.0.1:{server.server_port}", by=admin)
    assert endpoints.send_test(endpoint, by=admin).status_code == 204
    assert capsys.readouterr().out == f"webhook.test http://bay.test{endpoint.get_absolute_url()}\n"
    for _ in range(2):
        endpoints.replace_secret(endpoint, by=admin)
    refused = endpoints.send_test(endpoint, by=admin)
    assert (refused.status_code, refused.progress) == (401, "failed")
