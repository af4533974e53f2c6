"""Checks of what Taskbay reaches over the network, agents and stores aside."""

import smtplib
import ssl
from collections.abc import Iterator
from typing import Any

import httpx
from celery import current_app
from django.conf import settings
from django.core.cache import cache

from taskbay.notifications.services import read_url
from taskbay.operations.doctor.findings import Finding, note, ok, problem, quoted
from taskbay.protocol.origins import names_own_machine

REDIS_REMEDY = "Check that Redis is running, and REDIS_URL's host, password and certificate."
MAIL_REMEDY = "Check TASKBAY_MAIL_URL's host, port, user, password and `from`."
PUBLIC_URL_REMEDY = (
    "Check that `taskbay serve` is running, and that TASKBAY_PUBLIC_URL's name, certificate and"
    " proxy lead to it from this machine."
)


def check_redis() -> Iterator[Finding]:
    """The cache and the job queue have a client each, with its own reading of the URL."""
    if settings.TASKBAY_EMBEDDED:
        yield ok("The embedded profile needs none.")
        return
    cache.get("doctor")
    with current_app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
    yield ok("It answers.")


def check_mail(seconds: float, to: str) -> Iterator[Finding]:
    if not settings.TASKBAY_MAIL_URL:
        unset = "TASKBAY_MAIL_URL is not set, so no email is sent."
        yield problem(unset, "Set it, or leave out --mail-to.") if to else ok(unset)
        return
    mail = read_url(settings.TASKBAY_MAIL_URL, to=to)
    try:
        _sign_in(mail.plugin, seconds)
    except OSError as error:
        yield problem(f"{mail.host} failed: {quoted(error)}", MAIL_REMEDY)
        return
    if to:
        mail.send("A test from taskbay doctor", settings.TASKBAY_PUBLIC_URL or "Mail works.")
        yield ok(f"{mail.host} took a test message for {to}.")
    else:
        yield ok(f"{mail.host} lets Taskbay in. To send a test, add --mail-to ADDRESS.")
    if not settings.TASKBAY_PUBLIC_URL:
        yield note("The links in emails lead nowhere.", "Set TASKBAY_PUBLIC_URL.")


def check_public_url(seconds: float) -> Iterator[Finding]:
    if not (url := settings.TASKBAY_PUBLIC_URL):
        yield ok("TASKBAY_PUBLIC_URL is not set, which suits use on this machine alone.")
        return
    trust = ssl.create_default_context()
    try:
        with httpx.stream(
            "GET", f"{url}/healthz", timeout=seconds, verify=trust, trust_env=False
        ) as response:
            is_ours = next(response.iter_bytes(), b"").strip() == b"ok"
    except httpx.HTTPError as error:
        yield problem(f"{url} cannot be reached: {quoted(error)}", PUBLIC_URL_REMEDY)
        return
    if response.status_code == 200 and is_ours:
        yield ok(f"{url} leads to a healthy Taskbay.")
    else:
        said = f"{url}/healthz answered HTTP {response.status_code}, and not as a healthy Taskbay."
        yield problem(said, PUBLIC_URL_REMEDY)
    if url.startswith("http:") and not names_own_machine(url):
        yield note("Passwords and tokens travel unencrypted.", "Put Taskbay behind an HTTPS proxy.")


def _sign_in(mail: Any, seconds: float) -> None:
    """As Apprise does before it sends. It has no way to stop there, and hides why it failed."""
    trust = ssl.create_default_context()
    if not mail.verify_certificate:
        trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
    with (
        smtplib.SMTP_SSL(mail.smtp_host, mail.port, timeout=seconds, context=trust)
        if mail.secure_mode == "ssl"
        else smtplib.SMTP(mail.smtp_host, mail.port, timeout=seconds)
    ) as server:
        server.ehlo_or_helo_if_needed()
        if mail.secure_mode == "starttls":
            server.starttls(context=trust)
        if mail.user and mail.password:
            server.login(mail.user, mail.password)
