from django import forms

from taskbay.outgoing.endpoints import URL_LENGTH
from taskbay.outgoing.models import EventType
from taskbay.stale_forms import KeepsUntouched


class EndpointForm(KeepsUntouched, forms.Form):
    url = forms.CharField(
        label="URL",
        max_length=URL_LENGTH,
        widget=forms.TextInput(
            {"autocomplete": "off", "spellcheck": "false", "inputmode": "url", "data-private": True}
        ),
        help_text="It is stored encrypted. Whatever follows a question mark is not shown again.",
    )
    events = forms.MultipleChoiceField(
        label="Send an event when",
        choices=[(each.value, f"{each.label} ({each.value})") for each in EventType],
        initial=EventType.values,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )
