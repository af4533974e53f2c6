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
    if not (key := request.POST.get("key")):
        return False
    _, is_new = FormKey.objects.get_or_create(digest=hash_secret(f"{request.user.pk}:{key}"))
    return not is_new
