import pytest
from playwright.sync_api import expect

from taskbay.agents.access import give_grant, revoke_grant
from taskbay.audit.models import Record
from taskbay.errors import Forbidden, Invalid
from taskbay.notifications import delivery, headlines, jobs, services
from taskbay.notifications.channels import add_channel, try_channel
from taskbay.notifications.models import Channel, Dispatch, Preference
from tests.console.pages import main_of
from tests.inbox.work import ask, say
from tests.notifications.worker import deliver, let_pass, spread
from tests.support.browser import sign_in
from tests.support.waiting import wait_for
from tests.tasks.events import status

CONSOLE = "https://taskbay.example.com"

# These are only ever read, and nothing is sent to them.
SLACK = "https://hooks.slack.com/services/T000/B000/secret"
TEAMS = (
    "https://prod-1.westeurope.logic.azure.com:443/workflows/abc123/triggers/manual/paths/invoke"
    "?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=secret"
)


@pytest.fixture
def channel(admin, agent, hook):
    return add_channel(admin, agent, f"http://{hook.address}/hook/secret?key=a%26b", CONSOLE)


@pytest.fixture
def mailed(settings, mail_server, agent, operator):
    settings.TASKBAY_PUBLIC_URL = CONSOLE
    settings.TASKBAY_MAIL_URL = f"mailto://{mail_server.address}?from=taskbay@example.com"
    operator.email = "operator@example.com"
    operator.save()
    give_grant(agent, operator, "operate")
    return mail_server.received


def test_a_channel_gets_a_title_and_a_link_and_no_content(channel, agent, hook):
    task = ask(agent, "confidential-id", "Confidential question")
    deliver()
    (message,) = hook.received
    assert message["path"] == "/hook/secret?key=a%26b"
    assert message["title"] == "Nightly build is waiting for an answer"
    assert (
        message["message"] == f"{CONSOLE}/conversations/{task.conversation_id}?question={task.pk}:0"
    )
    assert "onfidential" not in str(message)


def test_a_person_gets_email(mailed, agent):
    task = ask(agent)
    deliver()
    (mail,) = mailed
    assert mail["To"] == "operator@example.com"
    assert mail["Subject"] == "Nightly build is waiting for an answer"
    link = f"{CONSOLE}/conversations/{task.conversation_id}?question={task.pk}:0"
    assert mail.get_body(["plain"]).get_content().strip() == link


@pytest.mark.parametrize("change", ["revoked", "deactivated", "answered"])
def test_a_queued_message_is_checked_again(mailed, agent, admin, operator, change):
    task = ask(agent)
    spread()
    if change == "revoked":
        revoke_grant(operator.grants.get())
    elif change == "deactivated":
        operator.is_active = False
        operator.save()
    else:
        say(admin, agent, task_id=task.pk)
    deliver()
    assert (mailed, Dispatch.objects.get().due_at) == ([], None)


def test_a_topic_that_is_turned_off_is_not_sent(mailed, agent, operator):
    Preference.objects.create(user=operator, unsent=["question"])
    ask(agent)
    deliver()
    assert mailed == []


def test_a_failed_delivery_is_shown_and_tried_again(admin_client, channel, agent, hook):
    hook.status = 500
    ask(agent)
    deliver()
    jobs.deliver(Dispatch.objects.get().pk, 0)  # The same job again.
    assert len(hook.received) == 1
    assert "refused the message" in admin_client.get(f"/agents/{agent.pk}/channels").text
    hook.status = 200
    deliver()
    deliver()
    assert (len(hook.received), Channel.objects.get().error) == (2, "")


def test_no_redirect_is_followed_and_attempts_end(channel, agent, hook):
    hook.status = 307
    ask(agent)
    for _ in range(20):
        deliver()
    assert len(hook.received) == len(delivery.RETRIES) + 1
    assert "elsewhere" not in str(hook.received)


def test_a_url_is_never_shown_again(admin_client, agent, hook):
    path = f"/agents/{agent.pk}/channels"
    page = admin_client.post(path, {"url": f"json://{hook.address}/secret"}, follow=True)
    assert "Webhook at 127.0.0.1" in main_of(page).text
    assert "secret" not in str([page.text, *Channel.objects.values(), *Record.objects.values()])
    pk = Channel.objects.get().pk
    admin_client.post(f"/channels/{pk}/test")
    assert [message["message"] for message in hook.received] == ["http://testserver/inbox"]
    admin_client.post(f"/channels/{pk}/remove")
    assert not Channel.objects.exists()
    assert Record.objects.filter(action__startswith="channel.").count() == 2


def test_only_admins_manage_team_channels(client, operator, agent, channel):
    give_grant(agent, operator, "operate")
    client.force_login(operator)
    assert client.get(f"/agents/{agent.pk}/channels").status_code == 403
    for verb in "test", "remove":
        assert client.post(f"/channels/{channel.pk}/{verb}").status_code == 404


def test_a_person_may_add_only_a_chat_host_that_an_admin_chose(admin, operator, agent, channel):
    for url in SLACK, "json://127.0.0.1:1/":
        with pytest.raises(Forbidden):
            add_channel(operator, operator, url, CONSOLE)
    add_channel(admin, agent, SLACK, CONSOLE)
    assert add_channel(operator, operator, SLACK, CONSOLE).user == operator


def test_a_person_may_not_choose_another_port(admin, operator, agent):
    add_channel(admin, agent, TEAMS, CONSOLE)
    host = "prod-1.westeurope.logic.azure.com"
    for url in f"workflows://{host}:8443/abc/sig", f"workflow://{host}/abc/sig":
        with pytest.raises(Forbidden):
            add_channel(operator, operator, url, CONSOLE)
    assert add_channel(operator, operator, f"workflows://{host}/abc/sig", CONSOLE).host == host


@pytest.mark.parametrize("query", ["topic=on+call", "tag=a&tag=b", "u=a%2520b", "Sig=a%2B&empty="])
def test_a_webhooks_query_is_passed_on(admin, agent, hook, query):
    try_channel(admin, add_channel(admin, agent, f"http://{hook.address}/h?{query}", CONSOLE))
    assert [each["path"] for each in hook.received] == [f"/h?{query}"]


def test_a_persons_own_channel_gets_what_they_do(admin, agent, hook):
    add_channel(admin, admin, f"json://{hook.address}/", CONSOLE)
    ask(agent)
    deliver()
    let_pass(minutes=1)
    deliver()
    assert len(hook.received) == 2  # The question, and that only admins can answer it.


@pytest.mark.parametrize(
    ("url", "service", "host"),
    [
        (SLACK, "Slack", "slack.com"),
        ("slack://T000/B000/secret", "Slack", "slack.com"),
        (TEAMS, "Teams", "prod-1.westeurope.logic.azure.com"),
        (
            "mailtos://u:p@example.com?smtp=mx.example.com&to=a@example.com",
            "Email",
            "mx.example.com",
        ),
        ("jsons://example.com/in?+Authorization=secret", "Webhook", "example.com"),
        ("http://[::1]:1/in", "Webhook", "::1"),
    ],
)
def test_what_a_url_names(url, service, host):
    destination = services.read_url(url)
    assert (destination.service, destination.host) == (service, host)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "dbus://",
        "syslog://",
        "file:///notes.txt",
        "http://",
        "http://[",
        "slack://",
        "slack://T000/B000/secret?template=notes.json",
        "mailto://example.com?from=a@example.com&pgppub=notes.asc",
        "json://example.com/?redirect=yes",
        "json://example.com/?method=other",
    ],
)
def test_other_urls_are_refused(url):
    with pytest.raises(Invalid):
        services.read_url(url)


def test_link_local_addresses_are_off_limits():
    assert services.is_off_limits(["192.0.2.1", "169.254.0.1"])
    assert services.is_off_limits(["fe80::1"])
    assert not services.is_off_limits(["127.0.0.1", "example.com"])


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("<!channel> @here", "channel here"),
        ("[Open](https://example.com)", "Open https example com"),
        ("*a*\r\nBcc: b\u202e", "a Bcc b"),
        ("Café-Bot 東京", "Café-Bot 東京"),
        ("<>", "(unnamed)"),
    ],
)
def test_a_name_carries_no_markup(name, written):
    assert headlines.inert(name) == written


@pytest.mark.cluster
def test_a_real_worker_tells_the_channel_and_the_open_tab(start_server, page, hook):
    server = start_server()
    agent = server.api.connect(name="Releases")
    sign_in(page, server).goto(f"{server.url}/agents/{agent['id']}/channels")
    page.get_by_label("URL").fill(f"http://{hook.address}/hook")
    page.get_by_role("button", name="Add channel").click()
    expect(page.get_by_text("Webhook at 127.0.0.1").first).to_be_visible()
    page.get_by_role("link", name="Notifications").click()
    expect(page.get_by_text("No notifications yet")).to_be_visible()

    hook.status = 503
    server.api.webhook(agent, status("failed"))
    expect(page).to_have_title("(1) Notifications · Taskbay")
    expect(page.locator(".unread")).to_contain_text("A task of Releases failed")
    wait_for(lambda: hook.received)

    hook.status = 200
    server.python(
        "from django.utils.timezone import now\n"
        "from taskbay.notifications.models import Dispatch\n"
        "Dispatch.objects.update(due_at=now())"
    )
    wait_for(lambda: len(hook.received) == 2)
    assert hook.received[1]["message"].startswith(f"{server.url}/conversations/")
