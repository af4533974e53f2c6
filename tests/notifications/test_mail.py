"""A mail server that wants STARTTLS and a password, and one that has stopped answering."""

from datetime import timedelta
from socketserver import ThreadingTCPServer

import pytest
from django.utils import timezone

from taskbay.notifications import jobs, services
from taskbay.notifications.models import Dispatch
from tests.inbox.work import ask
from tests.notifications.conftest import GuardedSmtp, serve
from tests.notifications.worker import let_pass, spread
from tests.protocol.test_connection import tls  # noqa: F401


@pytest.fixture
def guarded(cleanup, tls, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "pem"))
    server = serve(cleanup, ThreadingTCPServer(("127.0.0.1", 0), GuardedSmtp))
    server.tls, server.in_clear, server.credentials = tls, [], b"\0mailer\0p@ss/w:rd #1"
    return server


def send(server, password="p%40ss%2Fw%3Ard%20%231", host="localhost"):
    url = f"mailtos://mailer:{password}@{host}:{server.server_address[1]}?from=taskbay@example.com"
    services.read_url(url, to="olga@example.com").send("Title", "https://taskbay.example.com")


def test_mail_goes_through_starttls_with_a_password(guarded):
    send(guarded)
    assert [(mail["To"], mail["Subject"]) for mail in guarded.received] == [
        ("olga@example.com", "Title")
    ]
    assert guarded.in_clear == [b"EHLO", b"STARTTLS"]


@pytest.mark.parametrize("fault", [{"password": "wrong"}, {"host": "127.0.0.1"}])
def test_a_wrong_password_or_anothers_certificate_sends_nothing(guarded, fault):
    with pytest.raises(services.Undelivered):
        send(guarded, **fault)
    assert guarded.received == []


def test_a_backlog_of_mail_is_one_job_a_person(settings, agent, make_user, monkeypatch):
    """Notices for the console share the worker's queue with these jobs."""
    settings.TASKBAY_MAIL_URL = "mailto://127.0.0.1:1?from=taskbay@example.com"
    for name in "ada", "bo":
        person = make_user(name, "admin")
        person.email = f"{name}@example.com"
        person.save()
    queued = []
    monkeypatch.setattr(jobs.deliver, "delay", lambda *arguments: queued.append(arguments))
    for window in range(3):
        for n in range(4):
            ask(agent, f"{window}-{n}")
        let_pass(minutes=2)
    for sweeps in 1, 2:
        spread()
        Dispatch.objects.update(due_at=timezone.now() - timedelta(seconds=1))
        jobs.sweep()
        jobs.sweep()
        assert (len(queued), len(set(queued))) == (2 * sweeps, 2)
