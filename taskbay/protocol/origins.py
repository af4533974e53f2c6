"""Where outbound requests may go. These rules are pure; `transport` enforces them."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress

import httpx

OFF_LIMITS = "That is a link-local address, which Taskbay never calls."

# Clouds that serve instance metadata outside the link-local ranges.
_METADATA_ADDRESSES = frozenset(map(ipaddress.ip_address, ("fd00:ec2::254", "100.100.100.200")))


def origin_of(url: str) -> str:
    """Scheme, host and port, spelt one way; or nothing, if this is no plain HTTP(S) URL."""
    try:
        parsed = httpx.URL(url)
        host = parsed.host
    except (httpx.InvalidURL, ValueError):
        return ""
    if parsed.scheme not in ("http", "https") or not host or parsed.userinfo:
        return ""
    if parsed.port is not None and not 0 < parsed.port < 2**16:
        return ""
    # httpx drops a default port only once the scheme is in lower case.
    return f"{parsed.scheme}://{parsed.copy_with(port=parsed.port).netloc.decode()}"


def at_origin(url: str, origin: str) -> str:
    """The path and query of `url`, at another origin."""
    try:
        return f"{origin}/{httpx.URL(url).raw_path.decode().removeprefix('/')}"
    except (httpx.InvalidURL, ValueError):
        return origin + "/"


def is_forbidden_address(address: str) -> bool:
    """Link-local and metadata addresses hand out a machine's own credentials."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_link_local or ip.is_multicast or ip in _METADATA_ADDRESSES


def is_off_limits(hosts: Iterable[str]) -> bool:
    """Names pass here. They are checked by their addresses, at each delivery."""
    for host in hosts:
        with suppress(ValueError):
            if is_forbidden_address(str(ipaddress.ip_address(host))):
                return True
    return False


def names_own_machine(url: str) -> bool:
    """Whether the URL means "here", which differs for the agent and for us."""
    host = httpx.URL(url).host if origin_of(url) else ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return ip.is_loopback or ip.is_unspecified
