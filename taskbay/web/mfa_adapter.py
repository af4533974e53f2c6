"""What allauth asks of Taskbay about second factors: its key, and its name to a browser."""

from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest

from taskbay.accounts.models import User
from taskbay.agents.encryption import cipher


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return cipher().decrypt(encrypted_text).decode()

    def get_totp_label(self, user: User) -> str:
        return user.username

    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return {"id": _origin(context.request).hostname or "", "name": "Taskbay"}

    def get_public_key_credential_user_entity(self, user: User) -> dict[str, object]:
        entity = super().get_public_key_credential_user_entity(user)
        return {**entity, "name": user.username, "display_name": str(user)}


def passkeys_work(request: HttpRequest) -> bool:
    """Browsers offer them over HTTPS and on localhost, and never to an IP address."""
    origin = _origin(request)
    host = origin.hostname or ""
    try:
        ip_address(host)
    except ValueError:
        return origin.scheme == "https" or host.rpartition(".")[2] == "localhost"
    return False


def _origin(request: HttpRequest) -> SplitResult:
    """A proxy may call us by another name than the browser's."""
    return urlsplit(settings.TASKBAY_PUBLIC_URL or request.build_absolute_uri("/"))
