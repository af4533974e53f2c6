"""The four services that we let Apprise speak to, and the options that their URLs may have.

Apprise knows many more, some of which reach the desktop or the system's log, and has options that
read files or follow redirects. It is imported on first use, since that is slow.
"""

import socket
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit
from weakref import WeakValueDictionary

from taskbay.errors import Invalid
from taskbay.internals.others import apprise_plugin
from taskbay.protocol.origins import OFF_LIMITS, is_off_limits

SEND_SECONDS = 30

# By URL, each for as long as its thread runs.
_left_behind = WeakValueDictionary[str, Future[None]]()


class Undelivered(Exception):
    """Its message holds nothing of the URL but the host."""


@dataclass(frozen=True, slots=True)
class _Service:
    name: str
    plugin: str
    schemes: tuple[str, ...]
    options: tuple[str, ...]

    def load(self) -> Any:
        return apprise_plugin(self.plugin)


SLACK = _Service("Slack", "slack.NotifySlack", ("slack",), ("to", "mode", "image", "footer"))
TEAMS = _Service(
    "Teams",
    "workflows.NotifyWorkflows",
    ("workflow", "workflows"),
    ("api-version", "ver", "sp", "sv", "sig", "pa", "route", "image", "tenantid"),
)
EMAIL = _Service(
    "Email",
    "email.NotifyEmail",
    ("mailto", "mailtos"),
    ("to", "from", "name", "reply", "user", "pass", "smtp", "mode", "verify"),
)
WEBHOOK = _Service("Webhook", "custom_json.NotifyJSON", ("json", "jsons"), ("method", "verify"))
_BY_SCHEME = {scheme: each for each in (SLACK, TEAMS, EMAIL, WEBHOOK) for scheme in each.schemes}

# These begin the name of a webhook's own header, query parameter or body field.
_PASSED_ON = ("+", " ", "-", ":")


@dataclass(frozen=True, slots=True)
class Destination:
    service: str
    host: str
    plugin: Any = field(repr=False)

    @property
    def address(self) -> str:
        """A Teams URL, unlike Slack's, may name any port, so that is part of where it leads."""
        if self.service != TEAMS.name:
            return self.host
        port = self.plugin.port or (443 if self.plugin.secure else 80)
        return self.host if port == 443 else f"{self.host}:{port}"

    def send(self, title: str, link: str, lines: Sequence[str] = ()) -> None:
        """Apprise limits each read and not the whole, so a send that drags on is left behind."""
        if (earlier := _left_behind.get(key := self.plugin.url())) and not earlier.done():
            raise Undelivered(f"{self.host} has not finished answering an earlier message.")
        sending = Future[None]()

        def run() -> None:
            try:
                self._send(title, "\n".join([*lines, link]))
            except Exception as error:
                sending.set_exception(error)
            else:
                sending.set_result(None)

        # An executor's thread would keep the process from ending.
        threading.Thread(target=run, name="notification", daemon=True).start()
        try:
            sending.result(SEND_SECONDS)
        except TimeoutError:
            _left_behind[key] = sending
            raise Undelivered(
                f"{self.host} did not answer within {SEND_SECONDS} seconds."
            ) from None

    def _send(self, title: str, body: str) -> None:
        try:
            found = socket.getaddrinfo(self.host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Undelivered(f"The host {self.host} was not found.") from None
        if is_off_limits(str(each[4][0]) for each in found):
            raise Undelivered(f"{self.host} is a link-local address, which Taskbay never calls.")
        if not self.plugin.notify(title=title, body=body, body_format="text"):
            raise Undelivered(f"{self.host} could not be reached, or refused the message.")


def read_url(url: str, to: str = "") -> Destination:
    """Raises `Invalid`, and connects to nothing. `to` replaces an email's recipients."""
    from apprise import AppriseAsset
    from apprise.exception import AppriseException

    asset = AppriseAsset(app_id="Taskbay", app_desc="Taskbay", http_redirects=False)
    asset.image_url_mask = asset.image_url_logo = ""
    try:
        service, arguments = _parse(url)
        if not arguments:
            raise ValueError
        _check_options(service, arguments["qsd"])
        if to:
            arguments["targets"] = [to]
        plugin = service.load()(**arguments, asset=asset)
    except (AppriseException, TypeError, ValueError):
        raise Invalid("That URL is incomplete, or has a mistake. Copy it again.") from None
    host = "slack.com" if service is SLACK else getattr(plugin, "smtp_host", plugin.host)
    host = host.strip("[]").lower()
    if is_off_limits([host]):
        raise Invalid(OFF_LIMITS)
    return Destination(service.name, host, plugin)


def _parse(url: str) -> tuple[_Service, dict[str, Any] | None]:
    parts = urlsplit(url)
    if service := _BY_SCHEME.get(parts.scheme):
        return service, service.load().parse_url(url)
    if parts.scheme not in ("http", "https"):
        schemes = ", ".join(f"{scheme}://" for scheme in _BY_SCHEME)
        raise Invalid(f"Give a webhook's https:// URL, or one that begins with {schemes}.")
    for service in SLACK, TEAMS:
        if arguments := service.load().parse_native_url(url):
            return service, arguments
    # Apprise would read the query as its own options, and keeps one value for a name.
    bare = parts._replace(scheme=parts.scheme.replace("http", "json"), query="")
    arguments = WEBHOOK.load().parse_url(bare.geturl())
    return WEBHOOK, arguments and arguments | {"params": parse_qs(parts.query, True)}


def _check_options(service: _Service, options: Iterable[str]) -> None:
    for option in options:
        if option not in service.options and not (service is WEBHOOK and option[:1] in _PASSED_ON):
            allowed = ", ".join(service.options)
            raise Invalid(f"That URL has an option that is not allowed. These are: {allowed}.")
