from django.http import HttpRequest


def console_url(request: HttpRequest) -> str:
    """Where the caller reached us, for links that are read outside Taskbay."""
    return f"{request.scheme}://{request.get_host()}"
