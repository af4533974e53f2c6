import shutil
import time
from contextlib import suppress

from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE

# The shell is the same engine without a window, whose toolbars cost more than most tests.
CHROMIUMS = "chromium-headless-shell", "chromium"

_REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`));
"""


def chromium():
    return next(filter(None, map(shutil.which, CHROMIUMS)), None)


class Watch:
    """What went wrong in a browser context, in any of its pages."""

    def __init__(self, context):
        self.console_errors = []
        self.script_errors = []
        self.csp_violations = []
        self.off_origin_requests = []
        self._origin = None
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("console", self._on_console)
        context.on("weberror", lambda error: self.script_errors.append(str(error.error)))
        context.on("request", self._on_request)

    @property
    def faults(self):
        """Console errors are left out, since Chromium logs one for each 4xx answer."""
        return self.script_errors + self.csp_violations + self.off_origin_requests

    def _on_console(self, message):
        if message.type == "error":
            violation = message.text.startswith("CSP violation")
            (self.csp_violations if violation else self.console_errors).append(message.text)

    def _on_request(self, request):
        if request.url.startswith("http"):
            origin = request.url.split("/")[:3]
            self._origin = self._origin or origin
            if origin != self._origin:
                self.off_origin_requests.append(request.url)


def once_loaded(action):
    """Playwright acts on an element as soon as it is parsed, before the page's scripts have run.

    It is also quicker than any person, so each action is marked as one of its own. For a double
    click, use `double_click`.
    """
    from playwright.sync_api import Error

    def act(locator, *arguments, **options):
        locator.wait_for(state="attached")
        locator.page.wait_for_load_state("domcontentloaded")
        with suppress(Error):  # The page may be giving way to the next.
            locator.page.evaluate("dispatchEvent(new Event('input'))")
        return action(locator, *arguments, **options)

    return act


def double_click(locator, between=lambda: None, gap=0.3):
    """Click twice at one spot, `gap` seconds apart by the events' own clock, however long
    `between` waits for the first click to change the page."""
    page = locator.page
    page.wait_for_load_state()
    locator.hover()
    box = locator.bounding_box()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
    devtools, start = page.context.new_cdp_session(page), time.time()

    def click(count, at):
        for kind in "mousePressed", "mouseReleased":
            event = spot | {"type": kind, "clickCount": count, "timestamp": at}
            devtools.send("Input.dispatchMouseEvent", event)

    click(1, start)
    between()
    click(2, start + gap)


def sign_in(page, server, username="admin", password=PASSWORD):
    page.goto(f"{server.url}/login")
    page.fill("[name=username]", username)
    page.fill("[name=password]", password)
    page.press("[name=password]", "Enter")
    page.wait_for_url(lambda url: "/login" not in url)
    return page
