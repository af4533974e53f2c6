"""Outgoing webhooks through the API and the console."""

import re

import pytest

from taskbay.audit.models import Record
from taskbay.outgoing import endpoints, sender
from taskbay.outgoing.models import Delivery, Endpoint
from taskbay.protocol import connection
from tests.approvals.requests import program
from tests.tasks.events import report, status


@pytest.fixture
def api(admin_client, agent):
    def call(method, path="", **body):
        url, send = f"/api/agents/{agent.pk}/webhooks{path}", getattr(admin_client, method)
        return send(url, body) if method == "get" else send(url, body, "application/json")

    return call


def test_each_act_is_audited_and_the_secret_is_shown_once(api, receiver):
    added = api("post", url=f"{receiver.url}/path?token=hush")
    hook, one = added.json(), f"/{added.json()['id']}"
    assert (added.status_code, hook.pop("secret")[:6]) == (201, "whsec_")
    assert (hook["url"], len(hook["events"])) == (f"{receiver.url}/path?…", 3)
    assert api("get").json()["items"] == [hook] == [api("get", one).json()]

    changed = api("patch", one, url=hook["url"], events=["task.ended"]).json()
    assert changed == hook | {"events": ["task.ended"]}
    assert api("post", f"{one}/secret").json()["overlapEndsAt"]
    test = api("post", f"{one}/test").json()
    assert (test["status"], receiver.calls[0].path) == ("delivered", "/path?token=hush")
    again = api("post", f"{one}/deliveries/{test['id']}/redeliver")
    assert (again.status_code, again.json()["status"]) == (202, "pending")
    assert [api("delete", one).status_code for _ in range(2)] == [204, 404]

    records = Record.objects.filter(action__startswith="outgoing_webhook.").order_by("pk")
    verbs = [each.action.partition(".")[2] for each in records]
    assert verbs == ["added", "changed", "secret_replaced", "tested", "redelivered", "removed"]
    assert not re.search("whsec_|hush|/path", str(list(records.values())))
    assert not Delivery.objects.exists()


@pytest.mark.parametrize(
    "url",
    [
        "",
        "receiver.invalid",
        "ftp://receiver.invalid/",
        "https://user:password@receiver.invalid/",
        "https://receiver.invalid/a b",
        "https://receiver.invalid/\x00",
        "https://receiver.invalid:99999/",
        "https://receiver.invalid/other?…",
        "http://169.254.0.1/",
        "http://[fe80::1]/",
        "http://[::ffff:169.254.0.1]/",
    ],
)
def test_a_bad_url_is_refused_when_adding_and_changing(api, endpoint, monkeypatch, url):
    monkeypatch.setattr(connection, "connect", None)
    assert api("post", url=url).status_code == 400
    assert api("patch", f"/{endpoint.pk}", url=url).status_code == 400
    assert Endpoint.objects.get().url == endpoint.url


def test_an_agent_has_a_limit_of_endpoints(api, receiver):
    codes = [api("post", url=receiver.url).status_code for _ in range(endpoints.MOST_ENDPOINTS + 1)]
    assert codes == [201] * endpoints.MOST_ENDPOINTS + [409]


def test_an_endpoint_is_found_only_under_its_own_agent(admin_client, endpoint):
    other = program().pk
    assert admin_client.get(f"/api/agents/{other}/webhooks/{endpoint.pk}").status_code == 404
    assert admin_client.get(f"/agents/{other}/outgoing/{endpoint.pk}").status_code == 404


def test_the_log_comes_in_pages_newest_first(api, agent, endpoint):
    tasks = [str(report(agent, status("completed", task=name)).pk) for name in "abc"]
    first = api("get", f"/{endpoint.pk}/deliveries", limit=2).json()
    rest = api("get", f"/{endpoint.pk}/deliveries", cursor=first["next"]).json()
    listed = first["items"] + rest["items"]
    assert [each["body"]["data"]["taskId"] for each in listed] == tasks[::-1]


def test_what_was_pending_when_it_was_turned_off_can_be_delivered_later(
    api, agent, endpoint, receiver
):
    report(agent, status("completed"))
    api("patch", one := f"/{endpoint.pk}", enabled=False)
    delivery = Delivery.objects.get()
    again = f"{one}/deliveries/{delivery.pk}/redeliver"
    assert delivery.progress == "failed"
    assert [api("post", path).status_code for path in (again, f"{one}/test")] == [409, 409]
    api("patch", one, enabled=True)
    api("post", again), api("post", again)
    sender.deliver(delivery.pk, 0), sender.deliver(delivery.pk, 0)
    assert [call.headers["webhook-id"] for call in receiver.calls] == [str(delivery.pk)]


def test_a_form_that_is_sent_twice_makes_one_secret(admin_client, agent, receiver):
    form = {"url": receiver.url, "events": ["task.ended"], "key": "one"}
    pages = [admin_client.post(f"/agents/{agent.pk}/outgoing/new", form, follow=True) for _ in "12"]
    secret = f"{Endpoint.objects.get().get_absolute_url()}/secret"
    pages += [admin_client.post(secret, {"key": "two"}, follow=True) for _ in "12"]
    new, old = Endpoint.objects.get().secrets
    assert [re.findall(r"whsec_[^<]+", page.text) for page in pages] == [[old], [], [new], []]


def test_a_refused_form_keeps_what_was_typed_and_can_be_sent_again(admin_client, agent, receiver):
    path, form = f"/agents/{agent.pk}/outgoing/new", {"events": ["task.ended"], "key": "one"}
    page = admin_client.post(path, form | {"url": "receiver.invalid"}).text
    assert 'value="receiver.invalid"' in page
    assert "Give an https://" in page
    assert "whsec_" in admin_client.post(path, form | {"url": receiver.url}).text


def test_the_console_shows_how_deliveries_went_and_acts_on_them(
    admin_client, agent, endpoint, receiver
):
    def post(path, **form):
        return admin_client.post(endpoint.get_absolute_url() + path, form, follow=True).text

    receiver.script = lambda call: call.reply({}, 500)
    report(agent, status("completed", "<b>Bold</b>"))
    sender.deliver((delivery := Delivery.objects.get()).pk, 0)
    page = post("/test")
    assert "The test event failed. It answered 500" in page
    assert "Next try" in page
    assert not re.search("<b>|hush|whsec_", page)
    assert "Failing" in admin_client.get(f"/agents/{agent.pk}/channels").text
    assert "on its way again" in post(f"/deliveries/{delivery.pk}/redeliver")
    assert "is saved" in post("", url=endpoint.shown_url, events=["task.paused"])
    assert [(each.url, each.events) for each in Endpoint.objects.all()] == [
        (endpoint.url, ["task.paused"])
    ]
    assert "Turn on" in post("/switch", enabled="false")
    assert "Turn it on first" in post("/test")
    assert "is removed" in post("/remove")
