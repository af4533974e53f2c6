import json

from django.http import HttpRequest
from django.urls import reverse

from taskbay.web.links import absolute_url


def mcp_snippet(request: HttpRequest, token: str = "WEBHOOK_TOKEN") -> str:
    """Settings in the shape that most MCP clients read."""
    server = {
        "type": "http",
        "url": absolute_url(request, reverse("mcp")),
        "headers": {"Authorization": f"Bearer {token}"},
    }
    return json.dumps({"mcpServers": {"taskbay": server}}, indent=2)
