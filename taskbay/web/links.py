"""Addresses that are given out, to be opened from elsewhere."""

from django.conf import settings
from django.http import HttpRequest


def absolute_url(request: HttpRequest, path: str) -> str:
    return (settings.TASKBAY_PUBLIC_URL or console_url(request)) + path


def console_url(request: HttpRequest) -> str:
    """Where this caller reached us."""
    return f"{request.scheme}://{request.get_host()}"
