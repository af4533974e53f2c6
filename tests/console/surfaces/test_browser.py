import asyncio
import queue
import re

import pytest
from a2a.types import Part
from playwright.sync_api import expect

from taskbay.demo.agents import canary_rollout, sandbox_builder
from taskbay.demo.sample import Script
from taskbay.demo.sample import part as sdk_part
from taskbay.protocol.extensions import A2UI
from tests.a2ui.messages import (
    at,
    button,
    c,
    call,
    column,
    components,
    create,
    data,
    node,
    patch,
    text,
)
from tests.support.browser import sign_in

ADVERTISED = {"capabilities": {"streaming": True, "extensions": [{"uri": A2UI[0]}]}}


def start(server, page, remote):
    task = server.api.start(server.api.connect(remote.url), "Go")
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    return task


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_typing_survives_an_update_and_reaches_the_agent(server, sdk_agent, page, version):
    name = c("name", "TextField", label="Name", value=at("/name"))
    sizes = [{"label": each, "value": each.lower()} for each in ("Small", "Large")]
    form = column(
        text("echo", at("/name")),
        name,
        c("size", "ChoicePicker", label="Size", options=sizes, value=at("/size")),
        c("token", "TextField", label="Token", variant="obscured", value=at("/token")),
        *button("go", "Create", {"all": at("/")}),
    )
    wrapped = components(
        c("root", "Column", children=["news", "card", "size", "token", "go"]),
        c("card", "Card", child="inner"),
        c("inner", "Column", children=["echo", "name"]),
        text("news", "Quota checked"),
    )
    typing = queue.Queue()

    async def respond(turn):
        def says(*messages):
            return turn.new_agent_message([sdk_part(data=list(messages), metadata=described)])

        described = {"mimeType": "application/a2ui+json"}
        if turn.request.current_task:
            return await turn.complete(turn.new_agent_message([Part(text="Created")]))
        await turn.start_work(says(create(sendDataModel=True), form))
        await asyncio.to_thread(typing.get, timeout=120)
        await turn.requires_input(says(wrapped, data({"name": "theirs", "size": ["small"]})))

    remote = sdk_agent(Script(respond), version=version, **ADVERTISED)
    task = start(server, page, remote)
    page.get_by_label("Large").check()
    page.get_by_label("Token").fill("hunter2")
    page.locator("[data-surface]").get_by_label("Name").press_sequentially("check")
    typing.put(None)
    expect(page.locator(".surface.open")).to_contain_text("Quota checked")
    page.keyboard.type("out")
    page.keyboard.press("Enter")
    expect(page.locator("[data-surface]").get_by_text("checkout")).to_be_visible()
    expect(page.get_by_label("Large")).to_be_checked()
    assert len(remote.messages) == 1

    page.get_by_role("button", name="Create").click()
    expect(page.locator("#timeline")).to_contain_text("Completed")
    expect(page.get_by_role("button", name="Create")).to_be_disabled()
    expect(page.locator("[data-surface]").get_by_label("Name")).to_have_value("checkout")
    opening, reply = remote.messages
    entered = {"name": "checkout", "size": ["large"], "token": "hunter2"}
    (sent,) = reply["parts"]
    assert (reply["taskId"], sent["data"][0]["action"]["context"]) == (
        task["remoteId"],
        {"all": entered},
    )
    assert reply["metadata"]["a2uiClientDataModel"]["surfaces"] == {"s": entered}
    assert "a2uiClientCapabilities" in opening["metadata"]
    assert "hunter2" not in page.content() + server.api.get(f"/api/tasks/{task['id']}").text


def test_a_tab_and_a_modal_stay_open_and_errors_stand_beside_their_fields(script, page):
    tabs = [{"title": "Summary", "child": "news"}, {"title": "Contact", "child": "modal"}]
    needed = [{"condition": call("required", value=at("/mail")), "message": "We need an address"}]
    layout = components(
        c("root", "Tabs", tabs=tabs),
        text("news", at("/news")),
        c("modal", "Modal", trigger="open", content="inside"),
        *button("open", "Edit"),
        c("inside", "Column", children=["news", "mail", "save"]),
        c("mail", "TextField", label="Mail", value=at("/mail"), checks=needed),
        *button("save", "Save", {"mail": at("/mail")}),
    )
    script.open([create(), layout])
    page.get_by_role("tab", name="Summary").press("ArrowRight")
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("button", name="Save").click()
    dialog = page.locator("dialog:modal")
    expect(dialog.get_by_role("alert")).to_have_text("We need an address")
    page.keyboard.type("a@")

    moved = components(c("root", "Card", child="tabs"), c("tabs", "Tabs", tabs=tabs))
    for news, more in ("One", []), ("Two", [moved]):
        script.send([data(news, "/news"), *more])
        expect(dialog).to_contain_text(news)
    page.keyboard.type("example.com")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".sent")).to_contain_text("pressed “Save”")
    expect(page.get_by_role("tab", name="Contact")).to_have_attribute("aria-selected", "true")
    assert [each[0]["action"]["context"] for each in script.received()] == [
        {"mail": "a@example.com"}
    ]

    script.send(data("theirs", "/mail"))
    expect(page.get_by_label("Mail")).to_have_value("theirs")


def test_a_patch_touches_only_its_node_and_a_reload_shows_the_same(script, page):
    bar = node("progress", value=1, label="Copying")
    script.open(node("card", node("text", content="Plan"), node("container", bar)))
    # The first may come while the socket joins. Only after the second are nodes left off the wire.
    for value in 2, 3:
        script.send(patch("children[1].children[0].value", value))
        expect(page.locator(".ui progress")).to_have_attribute("value", str(value))
    page.evaluate("""() => {
      window.touched = new Set();
      new MutationObserver((records) => {
        for (const { target, attributeName } of records) {
          const element = target.closest ? target : target.parentNode;
          if (attributeName !== "data-same") touched.add(element.closest(".ui").className);
        }
      }).observe(document.querySelector(".surface-body"),
        { subtree: true, childList: true, attributes: true, characterData: true });
    }""")
    script.send(patch("children[1].children[0]", bar | {"value": 75}))
    expect(page.locator(".ui progress")).to_have_attribute("value", "75")
    assert page.evaluate("[...touched]") == ["ui ui-is-progress"]
    live = page.locator(".surface-body").inner_html()
    page.reload()
    assert page.locator(".surface-body").inner_html() == live
    expect(page.locator("#timeline > .entry")).to_have_count(1)


def acting(label, **action):
    return node("button", label=label, action=action)


def test_navigate_copy_and_dismiss_work_on_a_finished_task(script, page, server):
    tree = node(
        "card",
        acting("Dashboard", type="navigate", url="https://example.com/d"),
        acting("Script", type="navigate", url="javascript:alert(1)"),
        acting("Copy query", type="copy", text='rate(errors{app="a"}[5m])\n<b>'),
        node("card", acting("Got it", type="dismiss"), title="Heads up"),
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.context.route("https://example.com/**", lambda route: route.fulfill(body="Dashboard"))
    script.open(tree, "completed")

    page.get_by_role("button", name="Copy query").click()
    expect(page.locator("[data-copied]")).to_be_attached()
    assert page.evaluate("navigator.clipboard.readText()") == 'rate(errors{app="a"}[5m])\n<b>'

    page.get_by_role("button", name="Got it").click()
    expect(page.get_by_text("Heads up")).to_be_hidden()
    page.get_by_role("button", name="Show what you dismissed").click()
    expect(page.get_by_text("Heads up")).to_be_visible()

    expect(page.locator("[data-surface] a")).to_have_text(re.compile(r"Dashboard\s*example.com"))
    assert page.watch.off_origin_requests == []
    with page.context.expect_page() as opened:
        page.locator("[data-surface] a").click()
    expect(opened.value).to_have_url("https://example.com/d")
    assert opened.value.evaluate("[window.opener, document.referrer]") == [None, ""]
    page.watch.off_origin_requests.clear()
    assert script.received() == []


def test_a_dismissed_card_stays_hidden_until_another_takes_its_place(script, page):
    dismiss = acting("Got it", type="dismiss")
    notice = node("card", node("progress", value=10), dismiss, title="Heads up")
    script.open(node("container", notice), "working")
    page.get_by_role("button", name="Got it").click()
    script.send(patch("children[0].children[0]", node("progress", value=75)))
    expect(page.locator(".ui progress")).to_have_attribute("value", "75")
    expect(page.get_by_text("Heads up")).to_be_hidden()

    script.send(patch("children[0]", node("card", dismiss, title="Disk full")))
    expect(page.get_by_text("Disk full")).to_be_visible()
    expect(page.get_by_role("button", name="Show what you dismissed")).to_be_hidden()


def test_submit_sends_a_form_and_confirm_asks_first(script, page):
    region = node("select", name="region", label="Region", options=["US East", "EU West"])
    why = node("input", name="why", label="Why", required=True)
    submit = acting("Deploy", type="submit", endpoint="resume", params={"to": "live"})
    script.open(node("form", region, why, submit), "input-required")
    page.get_by_label("Region").select_option(label="EU West")
    page.get_by_role("button", name="Deploy").click()
    expect(page.get_by_text("This field is required.")).to_be_visible()
    page.keyboard.type("Latency")
    page.get_by_role("button", name="Deploy").click()
    expect(page.locator("[data-surface]")).to_contain_text("Answered by admin")
    expect(page.get_by_label("Why")).to_have_value("Latency")

    script.send(acting("Drop", type="confirm", message="Drop staging?", endpoint="staging"))
    dialog, drop = page.locator("dialog:modal"), page.get_by_role("button", name="Drop")
    drop.click()
    dialog.get_by_role("button", name="Cancel").click()
    drop.click()
    expect(dialog).to_contain_text("Drop staging?")
    script.send(acting("Drop", type="confirm", message="Drop live?", endpoint="live"))
    expect(dialog).to_have_count(0)
    drop.click()
    dialog.get_by_role("button", name="Confirm").click()
    expect(page.locator(".sent")).to_have_count(2)
    assert [(each["action"], each["params"], each["values"]) for each in script.received()] == [
        ("resume", {"to": "live"}, {"region": "EU West", "why": "Latency"}),
        ("live", {}, {}),
    ]


@pytest.mark.parametrize(
    ("label", "ending", "percent"),
    [("Approve & Apply", "now serves all traffic", "100"), ("Reject", "was rejected", "75")],
)
def test_the_langgraph_rollout_resumes_with_the_choice(
    server, sdk_agent, page, label, ending, percent
):
    remote = sdk_agent(canary_rollout.SAMPLE.executor, **ADVERTISED)
    task = start(server, page, remote)
    expect(page.locator(".surface.open")).to_contain_text("Deployment Approval Required")
    expect(page.locator(".ui progress")).to_have_attribute("value", "75")
    page.get_by_role("button", name=label).click()
    expect(page.locator("#timeline")).to_contain_text(ending)
    expect(page.locator(".ui progress")).to_have_attribute("value", percent)
    expect(page.locator("[data-surface]")).to_have_count(2)
    expect(page.locator("[data-surface] button:enabled:visible")).to_have_count(0)
    server.api.wait_for_state(task, "completed")
    reply = remote.messages[-1]
    thread = {"configurable": {"thread_id": reply["parts"][0]["data"]["threadId"]}}
    assert canary_rollout.GRAPH.get_state(thread).values == {"choice": label.split()[0].lower()}


def test_a_later_turn_updates_the_surface_in_place(server, sdk_agent, page):
    start(server, page, sdk_agent(sandbox_builder.SAMPLE.executor, **ADVERTISED))
    page.locator("[data-surface]").get_by_label("Name").fill("search-review")
    page.get_by_label("Redis").check()
    page.get_by_label("Days to keep it").press("ArrowRight")
    page.get_by_role("button", name="Create sandbox").click()
    expect(page.locator("[data-surface]")).to_contain_text(
        re.compile(r"Sandbox ready\s+search-review\s+Services\s+PostgreSQL, Redis\s+Days\s+8")
    )
    expect(page.get_by_role("button", name="Create sandbox")).to_have_count(0)


def test_a_grid_keeps_its_columns_on_a_phone(script, page):
    rows = {"head": ["Asset", "Price", "Change", "Cap"], "row": ["Gold", "$1", "2%", f"{10**12:,}"]}
    cells = [c(each, "Text", text=each, weight=1) for row in rows.values() for each in row]
    lines = [c(name, "Row", children=row) for name, row in rows.items()]
    page.set_viewport_size({"width": 390, "height": 800})
    script.open([create(), components(c("root", "Column", children=list(rows)), *lines, *cells)])
    head, row = ([page.get_by_text(t, exact=True).bounding_box() for t in r] for r in rows.values())
    assert [box["x"] for box in head] == [box["x"] for box in row]
    assert len({(box["y"], box["height"]) for box in row}) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 390
