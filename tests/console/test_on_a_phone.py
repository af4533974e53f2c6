"""What a narrow, short screen would otherwise hide."""

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import APPROVAL, FORM, FORM_TYPE
from tests.approvals.requests import REFUND, REFUND_FORM, approval_of, asking, request
from tests.support.browser import sign_in
from tests.support.waiting import wait_for
from tests.tasks.events import artifact, status


@pytest.fixture
def phone(server, new_page):
    return sign_in(new_page(viewport={"width": 390, "height": 500}), server)


def show(server, page, *events):
    agent = server.api.connect(name="Clerk", extensions=[APPROVAL, FORM])
    (task,) = server.api.webhook(agent, list(events))["tasks"]
    page.goto(f"{server.url}/conversations/{task['conversationId']}")
    return task


def test_the_composer_stays_below_an_open_form(server, phone):
    show(server, phone, asking({"data": REFUND_FORM, "mediaType": FORM_TYPE}))
    phone.evaluate("scrollTo(0, 0)")
    submit = phone.get_by_role("button", name="Submit").bounding_box()
    assert phone.locator(".dock").bounding_box()["y"] > submit["y"] + submit["height"]


def test_a_refused_decision_shows_its_field_and_an_edit_is_marked(server, phone):
    task = show(server, phone, asking(request(REFUND)))
    phone.goto(f"{server.url}/approvals/{approval_of(server.api, task)['id']}")
    mark = phone.locator(".approval-header").get_by_text("Edited")
    expect(mark).to_have_count(0)

    phone.get_by_role("button", name="Reject").click()
    expect(phone.get_by_text("Give a reason")).to_be_in_viewport(ratio=1)
    expect(phone.get_by_label("Reason")).to_be_focused()

    phone.get_by_text("Edit first").click()
    phone.get_by_label("Invoice").fill("")
    phone.get_by_role("button", name="Approve with these edits").click()
    expect(phone.get_by_text("This field is required.")).to_be_in_viewport(ratio=1)

    phone.get_by_label("Invoice").fill("99")
    phone.get_by_role("button", name="Approve with these edits").click()
    expect(mark).to_be_visible()


def test_a_column_out_of_sight_does_not_stretch_a_tables_rows(server, phone):
    header = "service,department,previous,current,remark"
    table = f"{header}\nWarehouse,Analytics,9200,14870,a new job now runs on the hour all day"
    show(server, phone, artifact({"text": table, "mediaType": "text/csv"}), status("completed"))
    header, row = (phone.locator("tr").nth(number).bounding_box() for number in (0, 1))
    assert row["height"] < 2 * header["height"]


def test_a_search_shows_its_match(server, phone):
    table = "service,department,previous,current\nGranary,Analytics,9200,14870"
    part = {"text": table, "mediaType": "text/csv", "filename": "costs-of-the-cloud-by-month.csv"}
    show(server, phone, artifact(part), status("completed"))
    wait_for(lambda: server.api.read("/api/search", q="granary")["items"])
    phone.goto(f"{server.url}/search?q=granary")
    expect(phone.locator("mark")).to_be_in_viewport(ratio=1)
