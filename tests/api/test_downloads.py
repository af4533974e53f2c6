import base64
import hashlib
import json
import random
import re
import uuid
from pathlib import Path

import pytest

from tests.api.wire import artifact, refusal
from tests.support.api import text_of
from tests.support.scripted import chunk, status_update
from tests.support.sockets import signed_in
from tests.support.waiting import wait_for

_IS_ARCHIVED = (
    "from artifacts.models import Blob; print(not Blob.objects.get(pk={!r}).archive_due_at)"
)
HEADERS = {
    "Content-Type": "application/octet-stream",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox",
}


def file(content, **fields):
    return {"raw": base64.b64encode(content).decode(), **fields}


def url_of(content):
    return f"/api/artifacts/{hashlib.sha256(content).hexdigest()}"


@pytest.fixture
def content():
    """Bytes that no other test has given the shared server."""
    return f"<svg>{uuid.uuid4().hex}</svg>".encode()


def test_a_file_comes_back_as_an_inert_attachment(api, report, content):
    task = report(artifact(file(content, filename="a.svg", mediaType="image/svg+xml")))
    (part,) = api.read(f"/api/tasks/{task['id']}")["artifacts"][0]["parts"]
    assert part == {"url": url_of(content), "filename": "a.svg", "mediaType": "image/svg+xml"}
    got, head = api.get(part["url"]), api.head(part["url"])
    assert (got.content, head.content) == (content, b"")
    for response in got, head:
        assert {name: response.headers[name] for name in HEADERS} == HEADERS
        assert response.headers["Content-Disposition"] == 'attachment; filename="a.svg"'
        assert response.headers["Content-Length"] == str(len(content))


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("Übersicht 报告.csv", "; filename*=utf-8''%C3%9Cbersicht%20%E6%8A%A5%E5%91%8A.csv"),
        ("../note.txt", '; filename="note.txt"'),
        ("C:\\temp\\.profile", '; filename="profile"'),
        ('a"\r\nb\u202e.txt', '; filename="a_ b.txt"'),
        ("x\x00\ud83d", "; filename*=utf-8''x%EF%BF%BD%EF%BF%BD"),
        ("..", ""),
    ],
    ids=ascii,
)
def test_a_file_is_saved_under_a_safe_form_of_its_name(api, hook, content, name, saved):
    hook(content=json.dumps(artifact(file(content, filename=name))))
    assert api.get(url_of(content)).headers["Content-Disposition"] == f"attachment{saved}"


@pytest.mark.parametrize(("asked", "saved"), [("b.txt", "b"), ("run.exe", "a"), ("\x00", "a")])
def test_the_query_only_picks_among_a_files_own_names(api, report, content, asked, saved):
    for name in "a.txt", "b.txt":
        report(artifact(file(content, filename=name)))
    response = api.get(url_of(content), params={"filename": asked})
    assert response.headers["Content-Disposition"] == f'attachment; filename="{saved}.txt"'


def test_every_spelling_of_base64_gives_the_same_bytes_and_a_bad_one_fails_alone(api, report):
    task = report(artifact(*({"raw": raw} for raw in ("-_8", "-_8=", "+/8=", "!"))))
    *good, bad = api.read(f"/api/tasks/{task['id']}")["artifacts"][0]["parts"]
    assert [api.get(part["url"]).content for part in good] == [b"\xfb\xff"] * 3
    assert "base64" in bad["error"]


def test_ranges_let_a_player_seek(api, report):
    content = random.Random(1).randbytes(2_500_000)
    report(artifact(file(content)))

    def get(wanted):
        return api.get(url_of(content), headers={"Range": f"bytes={wanted}"})

    for wanted, first, last in [
        ("0-0", 0, 0),
        ("1000000-2200000", 1_000_000, 2_200_000),
        ("2499990-", 2_499_990, 2_499_999),
        ("2499990-9999999", 2_499_990, 2_499_999),
        ("-5", 2_499_995, 2_499_999),
    ]:
        response = get(wanted)
        assert response.status_code == 206
        assert response.headers["Content-Range"] == f"bytes {first}-{last}/2500000"
        assert response.content == content[first : last + 1]
    for outside in "2500000-", "-0":
        refusal(response := get(outside), 416)
        assert response.headers["Content-Range"] == "bytes */2500000"
    for ignored in "5-1", "0-1,4-5", "x":
        assert get(ignored).content == content


def test_only_bytes_that_were_received_give_access(api, member, program, report, content):
    report(artifact(file(content)))
    other = api.connect(name="Other")
    api.grant(other, member.username)
    named = {"url": url_of(content)}
    events = [artifact(named), status_update("input_required", "Which?")]
    member.command(other, parts=[named], taskId=api.webhook(other, events)["tasks"][0]["id"])
    refusal(member.get(url_of(content)), 404)

    grant = api.grant(program, member.username, "read")
    assert member.get(url_of(content)).content == content
    api.delete(f"/api/agents/{program['id']}/grants/{grant['id']}")
    refusal(member.get(url_of(content)), 404)


@pytest.mark.parametrize("part", ['{"text": "é \\u0000 \\ud83d"}', '{"raw": "aGk="}'])
def test_an_events_original_json_is_kept_exactly(api, member, hook, part):
    original = (
        f'{{"artifactUpdate":  {{"taskId": "{uuid.uuid4()}", "extra": 1.50,\n'
        f'"artifact": {{"artifactId": "a", "parts": [{part}]}}}}}}'
    ).encode()
    hook(content=original)
    assert api.get(url_of(original)).content == original
    refusal(member.get(url_of(original)), 404)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"<svg>")])
def test_a_damaged_file_is_refused_until_the_same_bytes_come_again(
    server, api, report, content, damage
):
    digest = hashlib.sha256(content).hexdigest()
    report(artifact(file(content)))
    stored = server.data_dir / "blobs" / digest[:2] / digest
    wait_for(stored.exists)
    wait_for(lambda: server.python(_IS_ARCHIVED.format(digest)) == "True")
    damage(stored)
    for headers in {}, {"Range": "bytes=1-2"}:
        assert "sent again" in refusal(api.get(url_of(content), headers=headers), 410)
    report(artifact(file(content)), status_update("completed"))
    assert api.get(url_of(content)).content == content
    wait_for(lambda: stored.exists() and stored.read_bytes() == content)


def test_all_of_a_large_entry_is_a_download(server, api, report):
    text = "é" * 3_000_000
    task = report(chunk(text), chunk("!"))
    page = f"/conversations/{task['conversationId']}"
    with signed_in(server) as client:
        link = re.search(r'href="(/api/entries/\d+)/text"', client.get(page).text)[1]
        response = client.get(f"{link}/text")
    assert response.content.decode() == f"{text}!"
    assert {name: response.headers[name] for name in HEADERS} == HEADERS
    assert text_of({"parts": api.read(f"{link}/parts")}) == f"{text}!"
