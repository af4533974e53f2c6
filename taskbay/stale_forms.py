"""Saving a form that was drawn before someone else changed what it edits."""

import json
from contextlib import suppress
from datetime import UTC
from typing import Any

from django import forms
from django.utils.text import normalize_newlines
from pydantic import TypeAdapter, ValidationError

# A field's values, as a browser posts them.
Posted = list[str]

_SHOWN = TypeAdapter(dict[str, Posted])


class KeepsUntouched(forms.BaseForm):
    """A field that the person left alone gets its present value, and not the one that they saw.

    `initial` must hold the present values, and the template must include ui/shown.html.
    A post without that input is taken as it is.
    """

    @property
    def shown(self) -> str:
        return json.dumps({each.name: _present(each) for each in self._editable()})

    def full_clean(self) -> None:
        conflicts = self._merge() if self.is_bound else []
        super().full_clean()
        for name in conflicts:
            self.add_error(name, _conflict(self[name]))

    def _editable(self) -> list[forms.BoundField]:
        return [each for each in self if not (each.field.disabled or each.is_hidden)]

    def _merge(self) -> list[str]:
        """Returns the fields that both have changed, each in their own way."""
        shown, conflicts = {}, []
        with suppress(ValidationError):
            shown = _SHOWN.validate_json(self.data.get("shown", ""))
        for each in self._editable():
            present, given = _present(each), _as_posted(each, each.data)
            # A field that their page did not have is one that they left alone.
            is_undrawn = shown and each.html_name not in self.data
            if (seen := shown.get(each.name, given if is_undrawn else present)) == present:
                continue
            if isinstance(each.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
                added, removed = {*given} - {*seen}, {*seen} - {*given}
                self._replace(each, sorted({*present} - removed | added))
            elif given == seen:
                self._replace(each, present)
            elif given != present:
                conflicts.append(each.name)
        return conflicts

    def _replace(self, field: forms.BoundField, values: Posted) -> None:
        data: Any = self.data
        self.data = data = data.copy()
        data.setlist(field.html_name, values)


def _conflict(field: forms.BoundField) -> str:
    labels = {str(value): label for value, label in getattr(field.field, "choices", ())}
    now = ", ".join(f"“{labels.get(each, each)}”" for each in _present(field) if each)
    return (
        f"This was changed after you opened the page. It is now {now or 'empty'}."
        " Save again to replace that change."
    )


def _present(field: forms.BoundField) -> Posted:
    return _as_posted(field, field.field.prepare_value(field.initial))


def _as_posted(field: forms.BoundField, value: Any) -> Posted:
    widget = field.field.widget
    if isinstance(widget, forms.CheckboxInput):
        return ["true" if value else "false"]
    if isinstance(field.field, forms.DateTimeField):  # The browser shows it in its own zone.
        with suppress(forms.ValidationError, OverflowError):
            if moment := field.field.to_python(value):
                return [moment.astimezone(UTC).isoformat(timespec="minutes")]
    # Django admin wraps the widget of a relation.
    inner: Any = getattr(widget, "widget", widget)
    written = inner.format_value(value)
    if isinstance(written, list):
        return sorted(written)
    # A browser posts each line break as CRLF, however it was stored.
    return [normalize_newlines(written or "")]
