import json

import pytest
from playwright.sync_api import expect

from taskbay.demo import documents, media
from tests.console.rendering.fragments import file
from tests.support.browser import sign_in
from tests.tasks.events import artifact, call, status, thought

# If this were ever parsed, it would set a flag or ask the server for /noticed.
MARKUP = (
    "\"'></textarea></title></script></template><script>top.ran=1</script>"
    '<img src="/noticed" onerror="top.ran=1"><svg onload="top.ran=1"></svg>'
    '<form action="/noticed" method="post" data-noticed><input autofocus onfocus="form.submit()">'
    '</form><p hx-post="/noticed" hx-trigger="load" style="background:url(/noticed)">words</p>'
    '<iframe src="/noticed"></iframe><style>@import "/noticed";</style>'
)


def watch(server, page, *events, path="conversations/{conversationId}"):
    agent = server.api.connect(name="Script")
    task = server.api.webhook(agent, list(events))["tasks"][0]
    sign_in(page, server).goto(f"{server.url}/{path.format(**task)}")
    return agent


def marked_events():
    quoted, short = MARKUP.replace('"', '""'), MARKUP[46:150]
    table = f'"{quoted}",b\n1,"{quoted}"'
    linked = f"# {MARKUP}\n\n[{MARKUP}](javascript:top.ran=1) ![{short}](/noticed)"
    parts = [
        {"text": MARKUP, "mediaType": MARKUP},
        {"text": f"{linked}\n\n|a|\n|-|\n|{MARKUP}|\n\n```{MARKUP}\n{MARKUP}\n```"},
        {"text": f"<html>{MARKUP}", "mediaType": "text/html"},
        {"text": table, "mediaType": "text/csv"},
        {"data": {MARKUP: [MARKUP]}, "metadata": {MARKUP: MARKUP}},
        file(table.encode(), f"{MARKUP}.csv"),
        file(media.png(), MARKUP, MARKUP),
        file(MARKUP.encode(), MARKUP, "image/svg+xml"),
        {"text": f"\x1b[31m{MARKUP}\x1b[{MARKUP}m", "filename": f"{short}.log"},
        f'```mermaid\ngraph LR; A["{short}"]\n```\n```mermaid\n{MARKUP}\n```\n```js\n{MARKUP}',
        f"<think>{MARKUP}</think>\n\n> [!NOTE]\n> {MARKUP}[^a]\n\n[^a]: {MARKUP}",
        rf"\(\text{{{short}}}\) \(\href{{/noticed}}{{a}}\) $${MARKUP}$$",
        {"data": [{MARKUP: MARKUP}] * 2},
        file(f"é{MARKUP}".encode("cp1252"), f"{short}.py", f"text/plain; charset={MARKUP}"),
        file(documents.xlsx({"<img src=x onerror=top.ran=1>": [[MARKUP, MARKUP]] * 2}), "a.xlsx"),
        file(documents.docx(MARKUP, MARKUP), "a.docx"),
        file(media.pcm(1), MARKUP, f"audio/L16;rate={MARKUP}"),
        {"url": f"javascript:{MARKUP}", "filename": MARKUP},
        {"raw": MARKUP, "filename": MARKUP},
        {MARKUP: MARKUP},
    ]
    events = [status("working", thought(MARKUP), call(MARKUP), id=short, task=short)]
    for number, part in enumerate(parts):
        events.append(event := artifact(part, id=f"{number}{short}", task=short, lastChunk=True))
        event["artifactUpdate"]["artifact"] |= {"name": MARKUP, "description": MARKUP}
    streaming = artifact(f"**a** {MARKUP}\n\n{MARKUP}", id="s", task=short, append=True)
    return [*events, streaming, streaming], status("failed", f"Error: {MARKUP}", task=short)


@pytest.mark.parametrize("csp", ["with the CSP", "without it"])
def test_markup_in_every_field_stays_text_in_every_view(server, new_page, csp):
    page = new_page(bypass_csp=csp == "without it", viewport={"width": 1280, "height": 1400})
    (first, *live), failure = marked_events()
    agent = watch(server, page, first)
    requests = []
    page.context.on("request", lambda request: requests.append((request.method, request.url)))

    def assert_inert():
        for frame in page.frames:
            assert frame.locator("[data-noticed], [onerror], [onload], [onfocus]").count() == 0
        assert page.evaluate("window.ran") is None

    for event in live:
        server.api.webhook(agent, event)
    expect(page.locator("[data-blocks] strong")).to_have_count(2)
    assert_inert()
    [task] = server.api.webhook(agent, failure)["tasks"]
    expect(page.locator("#timeline")).to_contain_text(f"Error: {MARKUP}")
    assert_inert()

    page.goto(f"{server.url}/tasks/{task['id']}")
    page.locator(".activity > summary").click()
    expect(page.get_by_role("tab")).to_have_text("<img src=x onerror=top.ran=1>")
    expect(page.locator(".document")).to_contain_text(MARKUP)
    expect(page.locator(".part [hx-get]")).to_have_count(0)
    seen = set()
    for part in page.locator(".part").all():
        seen.add(part.get_attribute("data-view"))
        for button in part.locator(".menu [data-shows]:not([data-shows=auto])").all():
            view = button.get_attribute("data-shows")
            button.dispatch_event("click")
            expect(part).to_have_attribute("data-shown", view)
            seen.add(part.get_attribute("data-view"))
            assert_inert()
        for button in part.locator("[data-dialog]").all():
            button.dispatch_event("click")
            expect(page.get_by_role("dialog")).to_be_visible()
            if page.locator("iframe").count():
                expect(page.frame_locator("iframe").locator("body")).to_contain_text("words")
                seen.add("preview")
            assert_inert()
            page.get_by_role("button", name="Close").dispatch_event("click")
            expect(page.locator(".part-dialog")).to_have_count(0)
    assert seen >= {"text", "markdown", "json", "csv", "html", "image", "file", "url", "preview"}
    assert seen >= {"table", "document", "audio"}
    assert [each for each in requests if each[0] != "GET" or "/noticed" in each[1]] == []


def test_a_table_sorts_and_leaves_as_csv_whose_cells_stay_text(server, new_page):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    filler = "".join(f"tea {n};{n},5;01.01.2020\n" for n in range(10, 110))
    table = f'item;cost;day\n=1+1;1.200,00;02.01.2026\n{filler}"a""b";-2,50;01.02.2026\n@x;;\n'
    sheets = {"One": [["a"], [1]], "Two": [["b"], [2]]}
    parts = file(table.encode(), "costs.csv"), file(documents.xlsx(sheets), "book.xlsx")
    watch(server, page, artifact(*parts, lastChunk=True), status("completed"))
    costs, book = page.locator(".part").all()

    def after_sorting(column):
        costs.get_by_role("button", name=column, exact=True).click()
        items = costs.locator("td:first-child").all_text_contents()
        assert costs.locator("tbody tr:visible").count() == 100
        return [*items[:2], *items[-3:]]

    assert after_sorting("cost") == ['a"b', "tea 10", "tea 109", "=1+1", "@x"]
    assert after_sorting("cost") == ["=1+1", "tea 109", "tea 10", 'a"b', "@x"]
    assert after_sorting("day") == ["tea 10", "tea 11", "=1+1", 'a"b', "@x"]
    after_sorting("day")
    assert after_sorting("day") == ["=1+1", "tea 10", "tea 109", 'a"b', "@x"]

    costs.get_by_role("button", name="Copy CSV").click()
    expect(page.locator("#announcer")).to_have_text("Copied")
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert [lines[1], *lines[-2:]] == [
        '\'=1+1,"1.200,00",02.01.2026',
        '"a""b","-2,50",01.02.2026',
        "'@x,,",
    ]

    book.get_by_role("tab", name="One").press("ArrowRight")
    with page.expect_download() as saved:
        book.get_by_role("button", name="Download CSV").click()
    assert saved.value.suggested_filename == "book-Two.csv"
    assert saved.value.path().read_bytes() == "b\r\n2\r\n".encode("utf-8-sig")


def test_numbers_and_dates_sort_by_value_however_they_are_written(server, page):
    columns = {
        "seconds": ["0.125 s", "0.25 s", "0.5 s", "1 s"],
        "accounts": ["$(10.00)", "$(5.00)", "$1.00", "$1,000.00"],
        "codes": ["-10.00 USD", "-5.00 USD", "30.00 USD", "1,200.00 USD"],
        "reais": ["R$ -1,00", "R$ 5,50", "R$ 90,00", "R$ 1.200,00"],
        "thousands": ["950", "1.200", "12.000", "1.200.000"],
        "clock": ["12/1/2025 9:00 AM", "12/1/2025 1:00 PM", "1/5/2027 1:00 PM", "2/1/2027 1:00 PM"],
        "seconds too": ["02.02.2025 10:00:00", "02.02.2025 10:00:09", "01.12.2026", "01.01.2027"],
        "names": ["A2", "A10", "b1", "C"],
    }
    lines = [columns, ["-"] * len(columns), *reversed([*zip(*columns.values(), strict=True)])]
    watch(
        server, page, artifact("".join(f"|{'|'.join(line)}|\n" for line in lines), lastChunk=True)
    )
    for number, (name, cells) in enumerate(columns.items(), 1):
        page.get_by_role("button", name=name, exact=True).click()
        assert page.locator(f"td:nth-child({number})").all_text_contents() == cells


def test_a_diagram_a_charset_and_samples_work_live_and_after_a_reload(server, page):
    agent = watch(server, page, status("working"))
    parts = [
        "```mermaid\ngraph LR; Order --> Ship\n```",
        file("чай,3\nщи,4".encode("cp1251"), "a.csv"),
        file(media.pcm(2), media_type="audio/L16;rate=8000"),
        file(b"word " * 30_000, "large.txt"),
    ]
    server.api.webhook(agent, [artifact(*parts, lastChunk=True), status("completed")])
    for _ in "live", "reloaded":
        image, source = page.locator(".diagram img"), page.get_by_text("Order --> Ship")
        expect(image).not_to_have_js_property("naturalWidth", 0)
        expect(source).to_be_hidden()
        page.get_by_role("button", name="Source").click()
        expect(source).to_be_visible()
        page.get_by_label("Encoding").select_option("windows-1251")
        expect(page.get_by_role("cell", name="щи")).to_be_visible()
        page.locator("[data-view=csv] [data-toggle]").click()
        expect(page.get_by_text("щи,4")).to_be_visible()
        expect(page.locator("audio")).to_have_js_property("duration", 2)
        page.get_by_text("large.txt").evaluate("name => name.scrollIntoView()")
        expect(page.get_by_text("Show all 150,000 characters")).to_be_attached()
        page.reload()


def test_media_plays_and_seeks_and_a_pdf_gets_its_pages(server, page):
    agent = watch(server, page, status("working", "Drawing"))
    files = map(file, (media.png(), media.wav(), media.webm(), media.pdf(3), media.png()[:20]))
    server.api.webhook(agent, artifact(*files))
    expect(page.locator("[data-view=image] img").first).to_have_js_property("naturalWidth", 640)
    expect(page.locator("[data-unplayable]:visible")).to_have_count(1)
    for player in page.locator("audio"), page.locator("video"):
        expect(player).to_have_js_property("duration", 3)
        player.evaluate("p => new Promise(done => { p.onseeked = done; p.currentTime = 2 })")
        expect(player).to_have_js_property("currentTime", 2)
        player.evaluate("player => { player.muted = true; return player.play() }")
        expect(player).to_have_js_property("ended", True)
    assert page.locator("video").evaluate("v => v.getVideoPlaybackQuality().totalVideoFrames")
    expect(page.get_by_alt_text("Page 1")).to_have_js_property("naturalHeight", 1600)
    expect(page.get_by_text("3 pages")).to_be_visible()


def test_a_chosen_view_and_an_open_fold_outlast_updates_but_not_a_reload(server, page):
    lines = "**bold**\n" * 30
    agent = watch(server, page, artifact(lines, lastChunk=True))
    part = page.locator(".part")
    part.get_by_role("button", name="Plain text").click()
    expect(part.get_by_role("button", name="Format as Markdown")).to_be_focused()
    part.get_by_role("button", name="Show all 30 lines").click()
    server.api.webhook(agent, artifact(f"{lines}**new**", lastChunk=True))
    expect(part).to_contain_text("**new**")
    expect(part.get_by_role("button", name="Show less")).to_be_visible()
    page.reload()
    expect(part).to_have_attribute("data-view", "markdown")


def test_what_was_watched_arriving_is_not_folded_away(server, page):
    agent = watch(server, page, artifact("line\n" * 40, append=True))
    server.api.webhook(agent, status("completed"))
    expect(page.get_by_role("button", name="Show less")).to_be_visible()


def test_copy_and_show_more(server, new_page):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    table = {"text": "".join(f"a,row {n}\n" for n in range(202)), "mediaType": "text/csv"}
    tree = {"text": json.dumps([f"item {n}" for n in range(101)]), "mediaType": "application/json"}
    code, url = "```\na < b\n```", "https://example.com/a"
    watch(server, page, artifact(code, {"url": url}, table, tree), status("completed"))
    buttons = page.get_by_role("button", name="Copy", exact=True).all()
    for button, text in zip(buttons, ("a < b\n", url), strict=True):
        button.click()
        expect(button).to_have_attribute("data-copied", "")
        assert page.evaluate("navigator.clipboard.readText()") == text
    page.get_by_label("View options").last.click()
    page.get_by_role("button", name="Copy text").click()
    page.wait_for_function(
        "async text => await navigator.clipboard.readText() === text", arg=tree["text"]
    )
    for hidden in "row 101", "row 201", "item 100":
        expect(page.get_by_text(hidden)).to_be_hidden()
        page.get_by_role("button", name="Show more").first.click()
        expect(page.get_by_text(hidden)).to_be_visible()
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)


def test_on_a_phone_nothing_scrolls_sideways_and_the_preview_is_a_sheet(server, new_page):
    page = new_page(viewport={"width": 390, "height": 800})
    word = "wide" * 100
    parts = [
        {"text": f"<p style='color: red'>{word}</p>", "mediaType": "text/html"},
        {"text": f"|{word}|\n|-|\n\n```\n{word}\n```", "mediaType": "text/markdown"},
        {"data": {word: word}},
        {"url": word, "filename": word, "mediaType": word},
        file(f"{word},a\nb,c".encode(), f"{word}.csv"),
        word,
    ]
    watch(server, page, artifact(*parts), status("completed"), path="tasks/{id}")
    for summary in page.get_by_label("View options").all():
        summary.click()
        expect(page.locator(".menu[open] .menu-items")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.keyboard.press("Escape")
    page.get_by_role("button", name="Preview HTML").click()
    expect(page.frame_locator("iframe").locator("p")).to_have_css("color", "rgb(255, 0, 0)")
    box = page.get_by_role("dialog").bounding_box()
    assert (box["width"], round(box["y"] + box["height"])) == (390, 800)
