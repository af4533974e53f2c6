import ipaddress
import json

import httpx
import pytest

from taskbay.operations.middleware import client_address
from tests.support.server import PASSWORD

HOST = "taskbay.example.com"


@pytest.fixture(scope="module")
def proxied(new_server):
    env = {"TASKBAY_TRUSTED_PROXIES": "127.0.0.1", "TASKBAY_LOG_REQUESTS": "true"}
    with new_server(TASKBAY_PUBLIC_URL=f"https://{HOST}", **env) as server:
        yield server.start()


def through_proxy(server, method, path, headers=(), **options):
    headers = {"Host": HOST, **dict(headers)}
    return httpx.request(
        method, server.url + path, headers=headers, trust_env=False, timeout=60, **options
    )


def sign_in(server, password, address, origin=f"https://{HOST}"):
    token = "a" * 32
    headers = {"Cookie": f"csrftoken={token}", "Origin": origin, "X-Forwarded-For": address}
    form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
    return through_proxy(server, "POST", "/login", headers, data=form)


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-Proto": "https"}])
def test_https_is_assumed_and_insisted_on(proxied, headers):
    response = through_proxy(proxied, "GET", "/login", headers)
    assert response.status_code == 200
    assert response.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert "Secure" in response.headers["Set-Cookie"]


def test_plain_http_is_sent_to_the_public_url_except_for_probes(proxied):
    plain = {"X-Forwarded-Proto": "http"}
    moved = through_proxy(proxied, "GET", "/tasks?state=x", plain)
    assert (moved.status_code, moved.headers["Location"]) == (301, f"https://{HOST}/tasks?state=x")
    assert through_proxy(proxied, "GET", "/healthz", plain | {"Host": "pod-7"}).text == "ok\n"


def test_another_host_name_is_refused(proxied):
    assert through_proxy(proxied, "GET", "/inbox", {"Host": "other.example"}).status_code == 400
    proxied.unread_log()


def test_only_the_public_origin_may_post_forms(proxied):
    assert sign_in(proxied, PASSWORD, "192.0.2.1", "https://other.example").status_code == 403
    cookies = sign_in(proxied, PASSWORD, "192.0.2.1").headers.get_list("Set-Cookie")
    assert any(each.startswith("sessionid=") and "Secure" in each for each in cookies)


def test_the_throttle_and_the_audit_record_see_the_client(proxied):
    for attempt in range(5):
        sign_in(proxied, "wrong", f"198.51.100.{attempt}, 192.0.2.2")
    assert sign_in(proxied, PASSWORD, "192.0.2.2").status_code == 429
    assert sign_in(proxied, PASSWORD, "192.0.2.3").status_code == 302
    code = "from taskbay.audit.models import Record; print(Record.objects.latest('pk').detail)"
    assert "192.0.2.3" in proxied.python(code)


def test_requests_are_logged_as_json_without_their_query(proxied):
    through_proxy(proxied, "GET", "/setup?token=hush-hush")
    lines = [json.loads(line) for line in proxied.log.splitlines() if line.startswith("{")]
    assert [line["status"] for line in lines if line.get("route") == "/setup"] == [403]
    assert "hush-hush" not in proxied.log


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.9", "198.51.100.1", "192.0.2.9"),
        ("10.0.0.1", "198.51.100.1", "198.51.100.1"),
        ("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1"),
        ("10.0.0.1", "203.0.113.1, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
        ("10.0.0.1", "198.51.100.1, unknown", "10.0.0.1"),
    ],
)
def test_only_trusted_proxies_are_believed(settings, peer, forwarded, client):
    settings.TASKBAY_TRUSTED_PROXIES = [ipaddress.ip_network("10.0.0.0/8")]
    assert client_address(peer, forwarded) == client
