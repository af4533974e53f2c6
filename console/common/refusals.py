"""Showing a refusal: on the next page, or in the form that met it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest

from taskbay.errors import Refusal


@contextmanager
def explaining(request: HttpRequest) -> Iterator[None]:
    """A refusal ends the block, and is shown on the next page."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


def carry_out(form: BaseForm, act: Callable[..., object]) -> bool:
    """Act on a valid form's fields, and say whether it worked. A refusal becomes its error."""
    if form.is_valid():
        try:
            act(**form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return form.is_valid()
