"""Forms in which a person types a time as their own clock shows it."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone

from taskbay.stale_forms import KeepsUntouched


class LocalTimeInput(forms.DateTimeInput):
    """Only the browser knows its zone, so static/js/local-time.js fills a stored time in."""

    input_type = "datetime-local"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        if isinstance(value, str) and value.endswith("+00:00"):  # Filled in by KeepsUntouched.
            with suppress(ValueError):
                value = datetime.fromisoformat(value)
        if isinstance(value, datetime):
            moment = value if timezone.is_aware(value) else timezone.make_aware(value)
            value, attrs = None, {**(attrs or {}), "data-moment": moment.isoformat()}
        return super().get_context(name, value, attrs)


class LocalTimeForm(KeepsUntouched, forms.Form):
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-zone": True}))

    def full_clean(self) -> None:
        with timezone.override(self._zone()):
            super().full_clean()

    def clean_zone(self) -> str:
        if not (zone := self._zone()):
            raise forms.ValidationError("Taskbay does not know your browser's time zone.")
        return zone.key

    def _zone(self) -> ZoneInfo | None:
        try:
            return ZoneInfo(self.data.get("zone") or "UTC")
        except (LookupError, ValueError, OSError):
            return None
