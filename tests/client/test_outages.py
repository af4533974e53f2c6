"""What a server that is down, busy or forgetful does to a call, with scripted responses."""

import asyncio
import json
import os
import time
from contextlib import redirect_stdout
from email.utils import formatdate
from pathlib import Path

import httpx
import pytest

from taskbay_client import ApiError, AsyncDesk, Canceled, Desk, Taskbay, Unreachable, cli

URL, TOKEN = "https://taskbay.test", "tbw_secret"
ID = "00000000-0000-4000-8000-000000000000"
FILE = f"/api/artifacts/{'0' * 64}"
DOWN = httpx.ConnectError("Connection refused")


def refusal(status, code, **headers):
    return httpx.Response(status, json={"error": {"code": code, "message": code}}, headers=headers)


def broken(*chunks):
    def content():
        yield from chunks
        raise httpx.ReadError("Connection reset")

    return httpx.Response(200, content=content())


def scripted(*script):
    """Gives each response, error or JSON in turn, and the last one for ever."""

    def respond(request):
        step = script[min(len(transport.requests), len(script) - 1)]
        transport.requests.append(request)
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, httpx.Response) else httpx.Response(200, json=step)

    transport = httpx.MockTransport(respond)
    transport.requests = []
    return transport


def webhook(*polls, deleted=False):
    """A webhook that takes any event, and answers its polls as `scripted` does."""
    polling, posted = scripted(*polls), []

    def respond(request):
        if request.method == "POST":
            posted.extend(each["statusUpdate"]["status"] for each in json.loads(request.content))
            return httpx.Response(200, json={})
        if request.url.path.endswith("/commands"):
            return polling.handler(request)
        if deleted and polling.requests:
            return refusal(404, "not_found")
        task = dict.fromkeys(["finished", "withdrawn", "continued", "problem"])
        task |= {"state": "TASK_STATE_INPUT_REQUIRED", "url": "https://public.test/a"}
        return httpx.Response(200, json=task | {"messageId": posted[0]["message"]["messageId"]})

    transport = httpx.MockTransport(respond)
    transport.posted = posted
    return transport


def polled(action=None, text="Yes", outcome=None):
    message = None if action == "cancel" else {"parts": [{"text": text}]}
    item = {"action": action, "message": message, "by": "ada", "outcome": outcome}
    return {"items": [item | {"rationale": None}] if action else [], "next": "1"}


def test_retry_after_is_honoured_in_seconds_and_as_a_date(pauses):
    date = formatdate(time.time() + 600, usegmt=True)
    busy = [refusal(429, "rate_limited", **{"Retry-After": each}) for each in ("7", date, "soon")]
    transport = scripted(*busy, {})
    Desk(URL, TOKEN, patience=1000, transport=transport).report("Done")
    assert pauses[0] == 7
    assert 500 < pauses[1] <= 600
    assert 0 < pauses[2] <= 5
    assert len({each.headers["Idempotency-Key"] for each in transport.requests}) == 1


def test_a_server_that_was_never_there_is_given_up(pauses):
    with pytest.raises(Unreachable, match="Connection refused"):
        Desk(URL, TOKEN, transport=scripted(DOWN)).approve("Ship")
    assert sum(pauses) == pytest.approx(60)
    with pytest.raises(Unreachable):
        Taskbay(URL, TOKEN, transport=scripted(DOWN)).wait(ID)


def test_a_wait_outlasts_any_outage_and_takes_no_report_for_an_answer(pauses):
    outage = [DOWN, *(httpx.Response(status, text="<html>") for status in (502, 404, 200))] * 100
    transport = webhook(*outage, polled(), polled("report", "No"), polled("send"))
    answer = Desk(URL, TOKEN, transport=transport).ask("Ship?")
    assert (answer.text, answer.url) == ("Yes", "https://public.test/a")
    assert sum(pauses) > 600


def test_a_timeout_ends_a_wait_in_an_outage(pauses):
    transport = webhook(DOWN)
    assert Desk(URL, TOKEN, transport=transport).approve("Ship", timeout=300).status == "timed_out"
    assert sum(pauses) == pytest.approx(300)
    assert transport.posted[-1]["state"] == "TASK_STATE_CANCELED"


def test_a_deleted_task_ends_the_wait_and_is_not_opened_again():
    transport = webhook(polled(), deleted=True)
    with pytest.raises(Canceled, match="no longer has"):
        Desk(URL, TOKEN, transport=transport).ask("Ship?")
    assert len(transport.posted) == 1


def test_typed_words_are_no_approval():
    desk = Desk(URL, TOKEN, transport=webhook(polled("send", "Ship")))
    assert desk.approve("Ship").status == "rejected"


def test_choices_may_be_read_only_once():
    desk = Desk(URL, TOKEN, transport=webhook(polled("send", "yes")))
    assert desk.ask("Ship?", choices=map(str.title, ["yes", "no"])).value == "Yes"


def test_an_async_desk_awaits_on_waiting():
    links = asyncio.Queue()
    desk = AsyncDesk(URL, TOKEN, on_waiting=links.put, transport=webhook(polled("send")))
    asyncio.run(desk.ask("Ship?"))
    assert links.get_nowait() == "https://public.test/a"


def test_a_second_ctrl_c_says_that_the_request_may_be_open(caplog):
    def interrupt(request):
        if request.url.path.endswith("/commands") or b"Withdrawn" in request.content:
            raise KeyboardInterrupt
        return hook.handler(request)

    hook = webhook()
    with pytest.raises(KeyboardInterrupt):
        Desk(URL, TOKEN, transport=httpx.MockTransport(interrupt)).ask("Ship?")
    assert "may still be open: https://public.test/a" in caplog.text


def test_a_url_that_is_not_the_webhooks_is_named():
    with pytest.raises(ApiError, match=f"check the URL {URL}"):
        Desk(URL, TOKEN, transport=scripted(httpx.Response(403, text="<html>"))).ask("Ship?")


def test_a_port_that_would_wrap_around_is_refused():
    with pytest.raises(ValueError, match="Set TASKBAY_WEBHOOK_URL"):
        Desk(f"{URL}:80000", TOKEN)


@pytest.mark.parametrize(
    ("kind", "call", "words"),
    [
        (Taskbay, lambda bay: list(bay.approvals(agent=ID)), "'agent'"),
        (Taskbay, lambda bay: bay.decide(ID, "approve"), "as you read it"),
        (Desk, lambda desk: desk.report(""), "needs a text"),
        (Desk, lambda desk: desk.report("Done", files=Path("log")), "is a list"),
    ],
)
def test_a_mistaken_call_sends_nothing(kind, call, words):
    transport = scripted({})
    with pytest.raises((TypeError, ValueError), match=words):
        call(kind(URL, TOKEN, transport=transport))
    assert not transport.requests


def test_the_token_follows_no_redirect_and_is_in_no_message():
    transport = scripted(httpx.Response(307, headers={"Location": "https://other.test/"}))
    with pytest.raises(ApiError, match="follows no redirect"):
        Taskbay(URL, TOKEN, transport=transport).request("GET", "/me")
    assert len(transport.requests) == 1
    for mistaken in (TOKEN, URL), (URL, f"{TOKEN}\nx"), (f"https://a:{TOKEN}@b.test", TOKEN):
        with pytest.raises(ValueError, match="Set TASKBAY_WEBHOOK_") as caught:
            Desk(*mistaken)
        assert TOKEN not in str(caught.value)
    assert TOKEN not in repr(vars(Desk(URL, TOKEN)))


def test_a_write_without_a_key_is_repeated_only_if_it_cannot_have_arrived(pauses):
    transport = scripted(DOWN, refusal(429, "rate_limited"), httpx.ReadTimeout("Silence"))
    with pytest.raises(Unreachable, match="may or may not"):
        Taskbay(URL, TOKEN, transport=transport).request("POST", "/agents", {"name": "Twice"})
    assert len(transport.requests) == 3


def test_a_stream_resumes_after_the_last_whole_event(pauses):
    transport = scripted(
        broken(b'id: 1\ndata: "a"\n', b'\n: idle\n\nid: 2\ndata: "b'),
        DOWN,
        httpx.Response(200, content=b'id: 2\ndata: "b"\n\n'),
        {"finishedAt": "now"},
        httpx.Response(200, content=b'id: 3\ndata: "c"\n\n'),
    )
    assert list(Taskbay(URL, TOKEN, transport=transport).stream(ID)) == ["a", "b", "c"]
    resumed = [each.headers.get("Last-Event-ID") for each in transport.requests]
    assert resumed == ["0", "1", "1", None, "2"]


def test_a_page_is_read_only_when_it_is_needed():
    transport = scripted({"items": [1, 2], "next": "c"}, {"items": [3], "next": None})
    tasks = Taskbay(URL, TOKEN, transport=transport).tasks(agent_id=ID)
    assert (next(tasks), next(tasks), len(transport.requests)) == (1, 2, 1)
    assert list(tasks) == [3]
    assert dict(transport.requests[1].url.params) == {"agentId": ID, "cursor": "c"}


def test_a_download_is_whole_or_absent(pauses, tmp_path):
    transport = scripted(*(broken(b"ha") for _ in range(4)), httpx.Response(200, content=b"half"))
    bay, target = Taskbay(URL, TOKEN, transport=transport), tmp_path / "file"
    with pytest.raises(Unreachable):
        bay.download(FILE, target)
    assert not list(tmp_path.glob("*"))
    assert bay.download(URL + FILE, target).read_bytes() == b"half"


@pytest.mark.parametrize(
    "url", [f"https://other.test{FILE}", f"{URL}.other.test{FILE}", f"{FILE}/../../audit"]
)
def test_only_the_servers_own_files_are_downloaded(url, tmp_path):
    with pytest.raises(ValueError, match="not a file"):
        Taskbay(URL, TOKEN, transport=scripted({})).download({"url": url}, tmp_path / "file")


@pytest.mark.parametrize("status", ["rejected", "failed", "uncertain"])
def test_a_message_that_was_not_delivered_ends_the_wait(status):
    command = {"id": ID, "conversationId": ID, "status": status, "error": "Oh dear"}
    with pytest.raises(ApiError, match="Oh dear") as caught:
        Taskbay(URL, TOKEN, transport=scripted(command)).send(ID, "Hello").wait()
    assert caught.value.code == status


def test_a_wait_after_a_rejection_does_not_end_on_the_rejected_request(pauses):
    task = {"id": ID, "conversationId": ID, "messages": [], "artifacts": [], "problem": None}
    asking = task | {"question": {"text": "Ship?"}, "finishedAt": None}
    ended = task | {"question": None, "finishedAt": "now", "state": "TASK_STATE_CANCELED"}
    rejection = {"items": [{"delivery": {"status": "dispatching"}}]}
    transport = scripted(asking, rejection, {"items": [ended]}, ended)
    assert Taskbay(URL, TOKEN, transport=transport).wait(ID).state == "canceled"


@pytest.mark.parametrize(
    ("argv", "transport", "code", "printed"),
    [
        (["ask", "?"], webhook(polled("send", "a\x1b[2J\r\nb\u202e")), 0, "a\\x1b[2J\nb\\u202e\n"),
        (["ask", "?"], scripted(refusal(401, "unauthenticated")), 1, ""),
        (["ask", "?", "--timeout=nan"], scripted(DOWN), 2, ""),
        (["approve", "Ship"], webhook(polled("cancel", outcome="rejected")), 3, ""),
        (["ask", "?", "--choice=No"], webhook(polled("send")), 4, "Yes\n"),
        (["approve", "Ship"], webhook(polled("cancel", outcome="expired")), 5, ""),
        (["ask", "?"], webhook(polled("cancel")), 6, ""),
        (["ask", "?", "--timeout=0"], webhook(polled()), 7, ""),
        (["approve", "Ship"], scripted(DOWN), 8, ""),
    ],
)
def test_the_commands_exit_codes(monkeypatch, capsys, pauses, argv, transport, code, printed):
    monkeypatch.setattr(cli, "Desk", lambda **more: Desk(URL, TOKEN, transport=transport, **more))
    assert (cli.main(argv), capsys.readouterr().out) == (code, printed)


@pytest.mark.parametrize("more", [[], ["--json"]])
def test_a_closed_pipe_does_not_change_the_exit_code(monkeypatch, more):
    transport = webhook(polled("send"))
    monkeypatch.setattr(cli, "Desk", lambda **more: Desk(URL, TOKEN, transport=transport, **more))
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, redirect_stdout(pipe):
        assert cli.main(["ask", "Ship?", *more]) == 0
