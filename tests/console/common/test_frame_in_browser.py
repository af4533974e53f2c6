import uuid

from playwright.sync_api import expect

from tests.support.browser import sign_in


def test_a_secret_typed_once_lasts_from_the_card_to_connecting(page, server, scripted_agent):
    def guarded(call):
        allowed = call.headers["Authorization"] == "Bearer hush-hush"
        call.reply(served.card if allowed else {}, 200 if allowed else 401)

    served = scripted_agent(guarded, card_path=None, name=f"Guarded {uuid.uuid4()}")
    sign_in(page, server).goto(f"{server.url}/agents/connect")
    page.get_by_label("Agent URL").fill(served.url)
    page.get_by_role("button", name="Read the card").click()
    expect(page.locator(".field-error")).to_contain_text("wants valid credentials")
    page.get_by_label("Credentials").select_option("bearer")
    page.get_by_label("Token, key or client secret").fill("hush-hush")
    page.get_by_role("button", name="Read the card").click()
    page.get_by_role("button", name="Connect", exact=True).click()
    token = page.locator("#webhook-token").inner_text()

    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(served.card["name"])
    assert token not in page.content()

    page.get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Replace the token").click()
    page.get_by_role("button", name="Replace", exact=True).click()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#announcer")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert token != copied == page.locator("#webhook-token").inner_text()


def test_a_failed_request_says_so_and_keeps_what_was_typed(page, server):
    sign_in(page, server).goto(f"{server.url}/agents/register")
    page.get_by_label("Name").fill("Half typed")
    page.context.set_offline(True)
    page.get_by_role("button", name="Create its token").click()
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Name")).to_have_value("Half typed")


def test_a_filter_applies_itself_and_keeps_the_focus(page, server):
    sign_in(page, server).goto(f"{server.url}/tasks")
    page.get_by_label("Started by me").check()
    page.wait_for_url("**mine=on")
    expect(page.get_by_label("Started by me")).to_be_focused()


def test_pages_fit_a_phone_and_obey_the_csp(new_page, server, scripted_agent):
    word = "w" * 150
    skills = [{"id": word, "description": word, "tags": [word], "examples": [word]}]
    served = scripted_agent(name=word, description=word, version=word, skills=skills)
    page = sign_in(new_page(viewport={"width": 390, "height": 800}), server)

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= 390

    page.goto(f"{server.url}/agents/connect")
    page.get_by_label("Agent URL").fill(served.url)
    page.get_by_role("button", name="Read the card").click()
    expect(page.locator("#card-name")).to_be_focused()
    assert fits()
    page.get_by_role("button", name="Connect", exact=True).click()
    own = page.get_by_role("link", name="Open the agent").get_attribute("href")
    assert fits()
    for path in ("/inbox", "/tasks", "/agents", own, f"{own}/access", f"{own}/settings"):
        page.goto(server.url + path)
        assert fits(), path
    for path in ("", "accounts/user/", "accounts/user/add/", "accounts/team/add/", "tasks/task/"):
        assert page.goto(f"{server.url}/admin/{path}").ok
