import base64

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.waiting import wait_for

DELIVER = """(box, kind) => {
  const data = new DataTransfer();
  data.items.add(new File([kind], `${kind}.png`, { type: "image/png" }));
  const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(kind === "drop" ? new DragEvent(kind, init) : new ClipboardEvent(kind, init));
}"""


@pytest.fixture
def compose(server, scripted_agent, new_page):
    """Open a conversation with an agent that accepts `modes`. `page.sent()` is what it got next."""

    def begin(*modes, **options):
        answer = {"message": {"contextId": "c", "parts": [{"text": "Noted"}]}}
        remote = scripted_agent(lambda call: call.result(answer), defaultInputModes=modes)
        command = server.api.command(server.api.connect(remote.url), text="Hello")
        server.api.settled(command)
        page = sign_in(new_page(**options), server)
        page.goto(f"{server.url}/conversations/{command['conversationId']}")
        page.box = page.get_by_label("Message", exact=True)

        def sent(count=1):
            wait_for(lambda: len(remote.calls) > count)
            return [call.json["params"]["message"]["parts"] for call in remote.calls[1:]]

        page.sent = sent
        return page

    return begin


def attach(page, name, media_type, content=b"bytes"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach files").click()
    chooser.value.set_files({"name": name, "mimeType": media_type, "buffer": content})


def test_files_go_by_picker_drop_and_paste(compose):
    page = compose("text/plain", "text/csv", "image/*")
    attach(page, "Übersicht 报告.csv", "application/vnd.ms-excel", b"a,b\n1,2")
    for kind in "drop", "paste":
        page.box.evaluate(DELIVER, kind)
    page.locator("progress").evaluate(
        "bar => new MutationObserver(() => (window.showed ||= !bar.hidden))"
        ".observe(bar, { attributes: true })"
    )
    page.box.press("Enter")
    expect(page.locator(".attachments li")).to_have_count(0)
    assert [
        (p["filename"], p["mediaType"], base64.b64decode(p["raw"])) for p in page.sent()[0]
    ] == [
        ("Übersicht 报告.csv", "text/csv", b"a,b\n1,2"),
        ("drop.png", "image/png", b"drop"),
        ("paste.png", "image/png", b"paste"),
    ]
    assert page.evaluate("[window.showed, document.querySelector('progress').value]") == [True, 1]
    expect(page.locator(".sent [data-view=csv]")).to_be_visible()


def test_a_refusal_names_what_is_accepted_and_keeps_the_draft(compose):
    page = compose("text/plain", "image/*")
    attach(page, "a.zip", "application/zip")
    page.box.fill("See this")
    page.box.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_have_text(
        "Scripted does not accept a.zip (application/zip). It accepts text/plain, image/*."
    )
    page.get_by_role("button", name="Remove a.zip").click()
    page.keyboard.press("Enter")
    assert page.sent() == [[{"text": "See this"}]]


def test_a_file_past_the_limit_is_refused_before_it_is_uploaded(compose):
    page = compose()
    page.box.evaluate(DELIVER.replace("[kind]", "[new Uint8Array(2 ** 26)]"), "drop")
    expect(page.locator("#composer [role=alert]")).to_contain_text("under 64 MiB")
    expect(page.locator(".attachments li")).to_have_count(0)


def test_markdown_and_json_go_as_their_types(compose):
    page = compose()
    for format, text in ("Markdown", "**a**"), ("JSON", '{"invoice": 1234567890123456789}'):
        page.get_by_label("Format").select_option(label=format)
        page.box.fill(text)
        page.box.press("Enter")
        expect(page.locator(f".sent [data-view={format.lower()}]")).to_be_visible()
        expect(page.box).to_have_value("")
    page.box.fill("{oops")
    page.box.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("line 1 column 2")
    assert page.sent(2) == [
        [{"text": "**a**", "mediaType": "text/markdown"}],
        [{"data": {"invoice": 1234567890123456789}, "mediaType": "application/json"}],
    ]


def test_a_double_click_sends_once_and_a_composing_enter_not_at_all(compose):
    page = compose()
    page.box.fill("にほん")
    page.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.box.fill("日本")
    page.get_by_role("button", name="Send").dblclick()
    expect(page.box).to_have_value("")
    page.box.fill("Last")
    page.box.press("Enter")
    assert page.sent(2) == [[{"text": "日本"}], [{"text": "Last"}]]


def test_on_a_touch_screen_enter_breaks_the_line(compose):
    page = compose(has_touch=True, is_mobile=True, viewport={"width": 390, "height": 800})
    page.box.press_sequentially("a\nb")
    page.get_by_role("button", name="Send").tap()
    assert page.sent() == [[{"text": "a\nb"}]]


def test_a_files_name_reaches_the_agent_as_it_is(compose):
    page, names = compose(), ['The "final" one.txt', "a%22b.txt", "R&amp;D\\plan.txt"]
    for name in names:
        attach(page, name, "text/plain")
    page.box.press("Enter")
    assert [part["filename"] for part in page.sent()[0]] == names


def test_renaming_always_starts_from_the_title_as_it_is(compose):
    page = compose()
    field = page.get_by_label("Title", exact=True)

    def begin(expected):
        page.get_by_label("More about this conversation").click()
        page.locator("[data-opens=renaming]").click()
        expect(field).to_have_value(expected)

    begin("Hello")
    field.fill("Abandoned")
    field.press("Escape")
    begin("Hello")
    field.fill("Kept")
    field.press("Enter")
    expect(page.locator("h1")).to_have_text("Kept")
    begin("Kept")
    field.fill("Abandoned")
    page.get_by_role("button", name="Keep the title").click()
    begin("Kept")
