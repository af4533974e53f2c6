"""What a deployment adds around each request. Either drops out of the stack when not configured.

They run on the event loop, since each synchronous middleware costs a request two thread switches.
"""

import logging
import time
from collections.abc import Awaitable, Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from asgiref.sync import markcoroutinefunction
from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

logger = logging.getLogger("taskbay.requests")

# Probes and scrapers call a process by its own address.
_ANY_HOST = ("/healthz", "/metrics")


class ProxyMiddleware:
    """Makes a request look as it did to the proxy in front of us."""

    sync_capable, async_capable = False, True

    def __init__(self, get_response: Handler) -> None:
        if not (settings.TASKBAY_PUBLIC_URL or settings.TASKBAY_TRUSTED_PROXIES):
            raise MiddlewareNotUsed
        self._get_response = get_response
        markcoroutinefunction(self)

    async def __call__(self, request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if settings.SECURE_PROXY_SSL_HEADER:
            # A proxy that does not name the scheme must not send browsers round in redirects.
            meta.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        if forwarded := meta.get("HTTP_X_FORWARDED_FOR"):
            meta["REMOTE_ADDR"] = client_address(meta["REMOTE_ADDR"], forwarded)
        if request.path not in _ANY_HOST:
            request.get_host()
        return await self._get_response(request)


class RequestLogMiddleware:
    """Logs the route and not the URL, whose query may hold a token or words searched for."""

    sync_capable, async_capable = False, True

    def __init__(self, get_response: Handler) -> None:
        if not settings.TASKBAY_LOG_REQUESTS:
            raise MiddlewareNotUsed
        self._get_response = get_response
        markcoroutinefunction(self)

    async def __call__(self, request: HttpRequest) -> HttpResponseBase:
        start = time.monotonic()
        response = await self._get_response(request)
        facts = {
            "method": request.method,
            "route": f"/{request.resolver_match.route}" if request.resolver_match else "",
            "status": response.status_code,
            "ms": round((time.monotonic() - start) * 1000),
            "address": request.META.get("REMOTE_ADDR"),
        }
        logger.info("%(method)s %(route)s %(status)s", facts, extra={"facts": facts})
        return response


def client_address(peer: str, forwarded_for: str) -> str:
    """The nearest address that is no trusted proxy. What lies beyond it, the client wrote."""
    address = ip_address(peer)
    for hop in reversed(forwarded_for.split(",")):
        if not _is_trusted(address):
            break
        try:
            address = ip_address(hop.strip().partition("%")[0])
        except ValueError:
            break
    return str(address)


def _is_trusted(address: IPv4Address | IPv6Address) -> bool:
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in settings.TASKBAY_TRUSTED_PROXIES)
