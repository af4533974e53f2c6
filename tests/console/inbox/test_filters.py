"""The inbox's filters, in the console, on its socket and in the API."""

import pytest

from console.inbox import counts_socket, rows
from taskbay.inbox import assignments, filters
from tests.approvals.requests import calls, program
from tests.console.pages import main_of
from tests.tasks.events import report, status


@pytest.fixture
def tasks(admin, agent):
    deployer = program()

    def propose(name, tool, risk):
        return report(deployer, status("input-required", calls((tool, {}), risk=risk), task=name))

    made = {
        "a": propose("a", "refund", "high"),
        "b": propose("b", "refund", "low"),
        "c": propose("c", "drop: all & more", "high"),
        "d": report(agent, status("input-required", "Well?")),
    }
    assignments.claim(admin, made["b"])
    return made


def listed(page, tasks):
    names = {f"row-{task.pk}": name for name, task in tasks.items()}
    return "".join(sorted(names[row["id"]] for row in page.select(".inbox-row")))


@pytest.mark.parametrize("few", [1, 500])
@pytest.mark.parametrize("view", ["", "active"])
def test_the_page_its_socket_and_the_api_agree(admin_client, admin, tasks, monkeypatch, view, few):
    monkeypatch.setattr(filters, "_FEW", few)
    for query, expected in [
        ({}, "abcd"),
        ({"agent": tasks["d"].agent_id}, "d"),
        ({"tool": "refund"}, "ab"),
        ({"tool": "drop: all & more"}, "c"),
        ({"tool": "unheard of"}, ""),
        ({"risk": "high"}, "ac"),
        ({"risk": "high", "tool": "refund"}, "a"),
        ({"assignee": "admin"}, "b"),
        ({"assignee": ":none"}, "acd"),
    ]:
        page = main_of(admin_client.get("/inbox", {"view": view, **query}))
        assert listed(page, tasks) == expected, query
        watched = page.select_one("#rows")
        assert " " not in watched["data-watch"]
        assert counts_socket._stamp(admin, watched["data-watch"]) == watched["data-stamp"]
        named = {name.replace("agent", "agentId"): value for name, value in query.items()}
        items = admin_client.get("/api/inbox", {"view": view, **named}).json()["items"]
        assert {(each["taskId"], each["conversationId"]) for each in items} == {
            (str(tasks[name].pk), str(tasks[name].conversation_id)) for name in expected
        }


def test_filters_last_across_pages_and_views(admin_client, tasks, monkeypatch):
    monkeypatch.setattr(rows, "PAGE_SIZE", 1)
    first = main_of(admin_client.get("/inbox?risk=high"))
    second = main_of(admin_client.get("/inbox" + first.select_one("[rel=next]")["href"]))
    assert (listed(first, tasks), listed(second, tasks)) == ("c", "a")
    assert [tab["href"] for tab in second.select(".tabs a")][:2] == [
        "/inbox?risk=high",
        "/inbox?view=mine&risk=high",
    ]


def test_the_api_pages(admin_client, tasks):
    first = admin_client.get("/api/inbox?view=needs-you&limit=3").json()
    second = admin_client.get("/api/inbox", {"cursor": first["next"]}).json()
    assert (len(first["items"]), len(second["items"]), second["next"]) == (3, 1, None)


def test_the_choices_wait_until_they_are_wanted_and_hold_what_one_may_read(
    admin_client, client, operator, tasks
):
    plain = main_of(admin_client.get("/inbox"))
    assert not plain.select("select")
    address = "/inbox" + plain.select_one("#filter")["href"]
    tools = main_of(admin_client.get(address)).select("[name=tool] option")
    assert [each["value"] for each in tools] == ["", "drop: all & more", "refund"]
    client.force_login(operator)
    offered = {each["value"] for each in main_of(client.get(address)).select("option")}
    assert offered == {"", ":none", "operator", "low", "medium", "high"}


@pytest.mark.parametrize(
    "query", ["risk=grave", "view=all", "agent=1&agentId=1", "after=1&cursor=1"]
)
def test_a_filter_that_cannot_be_read_is_refused(admin_client, query):
    for path in "/inbox", "/api/inbox":
        assert admin_client.get(f"{path}?{query}").status_code == 400
