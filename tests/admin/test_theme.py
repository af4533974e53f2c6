import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in


@pytest.mark.parametrize(("system", "chosen"), [("light", "dark"), ("dark", "light")])
def test_django_admin_follows_the_theme_setting(server, new_page, system, chosen):
    page = sign_in(new_page(color_scheme=system), server)
    page.context.add_cookies([{"name": "theme", "value": chosen, "url": server.url}])
    page.goto(f"{server.url}/admin/")
    colour = {"dark": "rgb(18, 18, 18)", "light": "rgb(255, 255, 255)"}[chosen]
    expect(page.locator("body")).to_have_css("background-color", colour)
