"""What a surface shows while the agent and other people change it, and what it then sends."""

from playwright.sync_api import expect

from tests.a2ui.messages import at, button, c, column, components, create, data, node, patch, text
from tests.support.browser import sign_in

CLEARED = "Some of your input was cleared"


def contexts(script):
    return [each[0]["action"]["context"] for each in script.received()]


def expect_values(fields, values):
    expect(fields).to_have_count(len(values))
    for index, value in enumerate(values):
        expect(fields.nth(index)).to_have_value(value)


def test_typing_follows_its_row_or_is_cleared_with_a_notice(script, page):
    layout = components(
        c("root", "Column", children=["rows", "go"]),
        c("rows", "List", children={"componentId": "row", "path": "/rows"}),
        c("row", "Row", children=["echo", "amount"]),
        text("echo", at("amount")),
        c("amount", "TextField", label=at("name"), value=at("amount")),
        *button("go", "Pay", {"rows": at("/rows")}),
    )

    def rows(*names):
        return [data([{"name": name, "amount": "0"} for name in names], "/rows")]

    script.open([create(), layout, *rows("Ann", "Bob")])
    fields = page.locator(".surface").get_by_role("textbox")
    page.get_by_label("Ann").fill("7")
    page.get_by_label("Bob").fill("5")
    script.send(rows("Cy", "Ann", "Bob"))
    expect_values(fields, ["0", "7", "5"])
    page.keyboard.type("0")
    script.send(rows("Bob", "Ann"))
    expect_values(fields, ["50", "7"])
    page.keyboard.type("0")
    expect(page.locator("[data-follows]")).to_have_text(["500", "7"])
    expect(page.get_by_text(CLEARED)).to_be_hidden()

    script.send(rows("Ann", "Ann", "Bob"))
    expect_values(fields, ["0", "0", "500"])
    expect(page.get_by_text(CLEARED)).to_be_visible()
    page.get_by_role("button", name="Pay").click()
    expect(page.locator(".sent")).to_be_visible()
    expect(page.get_by_text(CLEARED)).to_be_hidden()
    assert [row["amount"] for row in contexts(script)[0]["rows"]] == ["0", "0", "500"]


def test_a_surface_sends_what_it_shows_and_nothing_that_cannot_be_read(script, page):
    options = [{"label": each, "value": each} for each in ("Red", "Blue")]
    layout = column(
        c("1", "TextField", label="Postcode", variant="number", value=at("/postcode")),
        c("2", "DateTimeInput", label="Opens", enableTime=True, value=at("/opens")),
        c("3", "Slider", label="Share", max=100, value=at("/share")),
        c("4", "TextField", label="Address", value=at("/address")),
        c("5", "DateTimeInput", label="Due", enableDate=True, value=at("/due")),
        c("6", "ChoicePicker", options=options, filterable=True, value=at("/colour")),
        *button("go", "Apply", {"all": at("/")}),
    )
    held = {"postcode": "", "share": 150, "address": "a\nb", "colour": ["Red"]}
    script.open([create(), layout, data(held | {"due": "2026-03-02T23:30:00Z"})])
    page.get_by_label("Postcode").press_sequentially("10-12")
    page.get_by_label("Opens").press_sequentially("09")
    page.get_by_role("button", name="Apply").click()
    errors = page.locator(".surface .field-error:visible")
    expect(errors).to_have_text(["Enter a number.", "Enter a valid date or time."])
    expect(page.get_by_label("Postcode")).to_be_focused()
    assert script.received() == []

    page.get_by_label("Postcode").fill("01234")
    page.get_by_label("Opens").fill("09:30")
    expect(page.get_by_text("In full: 2026-03-02T23:30:00Z")).to_be_visible()
    page.get_by_label("Due").fill("2026-04-01")
    expect(page.get_by_text("In full")).to_be_hidden()
    page.get_by_label("Filter the options").fill("Blue")
    expect(page.get_by_label("Red")).to_be_visible()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".sent")).to_be_visible()
    entered = {"postcode": "01234", "opens": "09:30:00", "share": 100, "due": "2026-04-01"}
    assert contexts(script) == [{"all": held | entered}]


def test_a_tree_refuses_a_half_typed_date_and_can_be_declined(script, page):
    form = node(
        "form",
        node("input", name="day", label="Day", inputType="date"),
        node("input", name="why", label="Why", required=True),
        node("select", name="size", label="Size", options=["S", "M", "L"]),
        node("button", label="Decline", action="decline"),
        action="approve",
    )
    script.open(form)
    page.get_by_label("Size").select_option("M")
    script.send(patch("children[2].options", ["S", "L"]), "input-required")
    expect(page.get_by_text(CLEARED)).to_be_visible()
    expect(page.get_by_label("Size")).to_have_value("S")

    page.get_by_label("Day").press_sequentially("03")
    page.get_by_role("button", name="Decline").click()
    errors = page.locator(".surface .field-error:visible")
    expect(errors).to_have_text(["Enter a valid date or time."])
    page.get_by_label("Day").fill("2026-03-02")
    page.get_by_role("button", name="Decline").click()
    expect(page.locator(".sent")).to_be_visible()
    (sent,) = script.received()
    assert sent["values"] == {"day": "2026-03-02", "why": "", "size": "S"}


def test_unsent_typing_shows_in_neither_the_next_question_nor_the_receipt(
    script, server, page, new_page
):
    field = c("name", "TextField", label="Name", value=at("/name"))
    layout = column(text("echo", at("/name")), field, *button("go", "Apply", {"name": at("/name")}))
    script.open([create(), layout, data("first", "/name")], "input-required")
    other = sign_in(new_page(), server)
    other.goto(page.url)
    name, echo = other.locator(".surface").get_by_label("Name"), other.locator("[data-follows]")

    name.fill("unsent")
    page.get_by_role("button", name="Apply").click()
    expect(other.locator(".sent")).to_be_visible()
    expect(name).to_have_value("first")

    script.send(data("second", "/name"), "input-required")
    expect(name).to_have_value("second")
    name.fill("unsent")
    script.send(data("working", "/status"))
    script.send(data("third", "/name"), "input-required")
    expect(name).to_have_value("third")

    name.fill("unsent")
    expect(echo).to_have_text("unsent")
    script.send(components(c("root", "Column", children=["echo"])), "completed")
    expect(name).to_have_count(0)
    expect(echo).to_have_text("third")
    expect(other.get_by_text(CLEARED)).to_be_hidden()
