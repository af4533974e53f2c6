"""Forms that answer with a secret cannot redirect, so a key keeps a reload from repeating them."""

from django.http import HttpRequest

from taskbay.accounts.models import FormKey
from taskbay.accounts.tokens import hash_secret

REPEATED = (
    "That form was already sent, so no other token was made. "
    "A token is shown only once: if you have no copy, replace it."
)


def is_repeat(request: HttpRequest) -> bool:
    """Use up the form's key, if it has one. Call it in the transaction that acts on the form."""
    return was_used(request.user.pk, request.POST.get("key", ""))


def was_used(user_id: int | None, key: str) -> bool:
    """Likewise, for a key that came another way."""
    if not key:
        return False
    _, is_new = FormKey.objects.get_or_create(digest=hash_secret(f"{user_id}:{key}"))
    return not is_new
