import httpx
import pytest
from httpx_sse import connect_sse

from taskbay.accounts.tokens import issue_token
from taskbay.web.auth import current_user
from tests.api.wire import refusal
from tests.support.scripted import chunk, status_update


def following(api, task, **headers):
    return connect_sse(api, "GET", f"/api/tasks/{task['id']}/events", headers=headers)


@pytest.mark.quick
def test_a_stream_replays_then_follows_then_ends(api, report):
    task = report(status_update("working"))
    with following(api, task) as source:
        events = source.iter_sse()
        assert next(events).json() == status_update("working")
        report(chunk("a\u2028\x00"))
        assert next(events).json() == chunk("a\u2028\x00")
        report(status_update("completed"))
        assert [(each.id, each.json()) for each in events] == [("3", status_update("completed"))]


def test_a_stream_resumes_after_the_last_event_id(api, report):
    task = report(*(chunk(str(number)) for number in range(450)), status_update("completed"))
    with following(api, task, **{"Last-Event-ID": "7"}) as source:
        assert [int(each.id) for each in source.iter_sse()] == list(range(8, 452))
    for bad in "x", "-1", "9" * 30:
        response = api.get(f"/api/tasks/{task['id']}/events", headers={"Last-Event-ID": bad})
        assert "Last-Event-ID" in refusal(response, 400)


def test_an_idle_stream_is_kept_alive(api, report):
    task = report(status_update("working"))
    with following(api, task, **{"Last-Event-ID": "1"}) as source:
        assert next(source.response.iter_lines()) == ": keep-alive"


def test_a_stream_stops_when_its_grant_ends(api, member, program, report):
    task, grant = report(status_update("working")), api.grant(program, member.username, "read")
    with following(member, task) as source:
        events = source.iter_sse()
        next(events)
        api.delete(f"/api/agents/{program['id']}/grants/{grant['id']}")
        report(chunk("Not for them"))
        assert not [each for each in events if each.data]


def test_more_streams_than_database_connections_leave_the_server_free(api, report, cleanup):
    task = report(status_update("working"))
    many = httpx.Client(base_url=api.base_url, headers=api.headers, timeout=60, trust_env=False)
    cleanup.enter_context(many)
    streams = [cleanup.enter_context(following(many, task)).iter_sse() for _ in range(30)]
    assert [next(stream).id for stream in streams] == ["1"] * 30
    report(status_update("completed"))
    assert [next(each.id for each in stream if each.data) for stream in streams] == ["2"] * 30


def test_a_long_request_loses_its_user_with_the_token_or_the_session(admin, client):
    client.force_login(admin)
    by_session = client.get("/api/me").wsgi_request
    headers = {"Authorization": f"Bearer {issue_token(admin)}"}
    by_token = client.get("/api/me", headers=headers).wsgi_request
    assert (current_user(by_token), current_user(by_session)) == (admin, admin)
    admin.tokens.all().delete()
    assert (current_user(by_token), current_user(by_session)) == (None, admin)
    client.logout()
    assert current_user(by_session) is None
