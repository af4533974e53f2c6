"""The way back to the page that a form is on."""

from urllib.parse import urlsplit, urlunsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import is_valid_path
from django.utils.http import url_has_allowed_host_and_scheme


def referring_page(request: HttpRequest) -> str:
    """The path and query of our own page that made the request, or "" if there is none."""
    url = request.headers.get("Referer", "")
    hosts = {request.get_host(), urlsplit(settings.TASKBAY_PUBLIC_URL).netloc}
    if not url_has_allowed_host_and_scheme(url, hosts):
        return ""
    page = urlunsplit(urlsplit(url)._replace(scheme="", netloc="", fragment=""))
    return page if url_has_allowed_host_and_scheme(page, None) else ""


def page_of(request: HttpRequest) -> str:
    """The page that a request asks for or, if it is a POST, comes from."""
    return (request.method == "POST" and referring_page(request)) or request.get_full_path()


def page_above(path: str) -> str:
    """The nearest address above a path: `/settings` for `/settings/profile`."""
    while path := path.rstrip("/").rpartition("/")[0]:
        if is_valid_path(path):
            return path
    return "/"
