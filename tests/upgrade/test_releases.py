"""A store that a released version filled, under this checkout: upgraded, and restored from backup.

The tests share that store and its agents. Those that only compare come first, because finishing
work changes what the agents would tell a restored store.
"""

import re

import pytest

from tests.support import cluster
from tests.support.waiting import wait_for
from tests.upgrade import jobs, keys, work
from tests.upgrade.answers import ALL, events_of, json_of, losses, words_of
from tests.upgrade.site import page_of

pytestmark = pytest.mark.slow


@pytest.fixture(params=["restored", "upgraded"])
def new(request, old):
    return request.getfixturevalue(request.param)


def pairs(old, new, subject):
    """Each request's name, with the response of the release and of this checkout."""
    assert old.answers[subject]
    for (user, path), before in old.answers[subject].items():
        after = new[subject][user, path]
        assert after.status_code == 200, f"{path} for {user}"
        yield f"{path} for {user}", before, after


def unshown_words(site, answers):
    return [
        (path, word)
        for path, words in site.words.items()
        for word in words
        if word not in words_of(answers["pages"]["admin", path])
    ]


def test_the_release_has_stored_a_row_of_every_model(old):
    assert old.empty_models == []


def test_the_release_shows_the_words_that_are_expected_of_its_pages(old):
    assert unshown_words(old.site, old.answers) == []


def test_the_api_says_all_that_it_said(old, new):
    agents = {
        each["id"] for each in old.answers["api"]["admin", f"/api/agents{ALL}"].json()["items"]
    }
    lost = []
    for name, before, after in pairs(old, new, "api"):
        said = json_of(after.text)
        if name.endswith(f"{ALL} for admin"):  # Work in flight began later, with other agents.
            said["items"] = [it for it in said["items"] if it.get("agentId", it["id"]) in agents]
        lost += losses(json_of(before.text), said, name)
    assert not lost, "\n".join(lost)


def test_event_streams_replay_the_same_events(old, new):
    for name, before, after in pairs(old, new, "events"):
        assert events_of(before)
        assert list(losses(events_of(before), events_of(after), name)) == []


def test_pages_and_searches_open_and_show_their_content(old, new):
    assert [path for (_, path), page in new["pages"].items() if page.status_code != 200] == []
    assert unshown_words(old.site, new) == []


def test_downloads_are_the_same_byte_for_byte(old, new):
    changed = [name for name, a, b in pairs(old, new, "downloads") if a.content != b.content]
    for path, content in old.site.files.items():
        if new["downloads"]["admin", path].content != content:
            changed.append(path)
    assert changed == []


def test_exports_hold_all_that_they_held(old, new):
    def lines(response):
        text = response.text.replace(response.url.netloc.decode(), "")
        return set(re.sub(r"(?s)> ```json\n(.*?)> ```\n", as_labels, text).splitlines())

    def as_labels(block):
        """A form was once written out as its schema. Its fields' labels must still be there."""
        if '\n>   "schema": {' not in block[0]:
            return block[0]
        fields = json_of(re.sub("(?m)^>", "", block[1]))["schema"]["properties"]
        return "".join(f"> - {each.get('title', name)}:\n" for name, each in fields.items())

    for name, before, after in pairs(old, new, "exports"):
        if before.url.path.endswith(".json"):
            assert list(losses(json_of(before.text), json_of(after.text), name)) == []
        else:
            labels = {re.sub("(^> - .*?:) .*", r"\1", line) for line in lines(after)}
            assert lines(before) - lines(after) - labels == set(), name


@pytest.mark.usefixtures("upgraded")
def test_the_server_chains_the_records_of_the_release(old):
    api = old.site.api
    count = len(api.get("/api/audit.csv").text.splitlines()) - 1
    wait_for(lambda: api.read("/api/audit/head")["position"] >= count > 20, "the chain")
    assert old.site.server.run("audit", "verify").returncode == 0


@pytest.mark.usefixtures("upgraded")
@pytest.mark.parametrize("key", keys.KEYS)
def test_a_key_still_works(old, key):
    next(old.second_halves[key], None)


@pytest.mark.usefixtures("upgraded")
@pytest.mark.parametrize("piece", work.AT_REST + work.IN_FLIGHT)
def test_waiting_work_can_be_finished_and_reaches_its_agent_once(old, piece):
    next(old.second_halves[piece], None)


@pytest.mark.usefixtures("upgraded")
def test_jobs_that_were_left_are_done(old):
    site = old.site
    if cluster.ENABLED:
        assert old.jobs.queued == set(old.jobs.names)

    def notified():
        """A restored store sends them too, with links to itself."""
        return [
            call.json for call in old.hook.calls if f"{site.server.url}/" in call.json["message"]
        ]

    def failures():
        """The two are gathered into one message if both are ready when the first leaves."""
        return sum(2 if each["title"].startswith("2 notifications") else 1 for each in notified())

    wait_for(lambda: site.page(page_of(old.jobs.task)).find("img", alt="Page 3"), "the PDF's pages")
    for path in site.files:
        digest = path.rpartition("/")[2]
        wait_for(
            (site.server.data_dir / "blobs" / digest[:2] / digest).exists, f"{path} in storage"
        )
    wait_for(lambda: not old.jobs.discarded.exists(), "the discarded file to go")
    wait_for(lambda: failures() >= 2, "both notifications")
    wait_for(lambda: not jobs.queued(site.server), "the queue to empty")
    assert (failures(), len({each["message"] for each in notified()})) == (2, len(notified()))
    assert "unregistered task" not in site.server.log
