from functools import wraps

from django.http import HttpResponse, HttpResponseBase

from console.guards import P, SignedInRequest, View, post_only, signed_in
from taskbay.errors import Refusal
from taskbay.protocol.text import printable


def action(view: View[P]) -> View[P]:
    """A POST by a signed-in user. A refusal is answered in plain text, which the page shows."""

    @wraps(view)
    def explained(
        request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs
    ) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            text = printable(str(refusal))
            return HttpResponse(text, "text/plain; charset=utf-8", refusal.status)

    return signed_in(post_only(explained))
