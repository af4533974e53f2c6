"""Which addresses a `navigate` action may name."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit, urlunsplit

from a2ui.nodes import Navigate

_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:]+")


def link_to(url: str, hosts: Collection[str]) -> Navigate | None:
    """HTTPS anywhere, or HTTP to one of `hosts`.

    The link is rebuilt around the host that is shown, so a browser cannot read another one in it.
    """
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return None
    if not _HOST.fullmatch(host) or "@" in parts.netloc or not url.isprintable():
        return None
    host = f"[{host}]" if ":" in host else host
    authority = f"{host}:{port}" if port else host
    is_listed = not {host, authority}.isdisjoint(each.strip().lower() for each in hosts)
    if parts.scheme == "https" or (parts.scheme == "http" and is_listed):
        return Navigate(urlunsplit(parts._replace(netloc=authority)), authority)
    return None
