"""Changing a row with the checks of its page in Django admin, and the words of its records."""

from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.forms import modelform_factory
from pydantic.alias_generators import to_camel

from taskbay.errors import Conflict, Invalid


def edit(row: Model, **fields: Any) -> dict[str, str]:
    """Store those that differ, and no other column. Returns their labels by name.

    Raises `Refusal`, after which `row` may hold values that were not stored.
    """
    form = modelform_factory(row._meta.model, fields=list(fields))(fields, instance=row)
    if not form.is_valid():
        raise refusal_of(ValidationError(form.errors.as_data()))
    try:
        with transaction.atomic():
            row.save(update_fields=None if row._state.adding else form.changed_data)
    except IntegrityError:
        raise Conflict("Someone else has just taken that name.") from None
    return {name: str(form[name].label) for name in form.changed_data}


def refusal_of(error: ValidationError) -> Invalid:
    """Its messages, each after the API's name for its field if it has one."""
    return Invalid(
        " ".join(
            message if name == NON_FIELD_ERRORS else f"{to_camel(name)}: {message}"
            for name, errors in error.update_error_dict({}).items()
            for message in ValidationError(errors).messages
        )
    )
