from django.http import HttpRequest


def frame(request: HttpRequest) -> dict[str, object]:
    """What the frame around every page needs."""
    return {"route": request.resolver_match and request.resolver_match.url_name}
