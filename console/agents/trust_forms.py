"""The fields of an agent's Trust tab, which the form that connects it has too."""

import re
from typing import Any

from django import forms

from taskbay.agents.certificates import MAX_PEM_LENGTH

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(PRIVATE KEY-----|\Z)", re.DOTALL)
_SECRET_JWK = re.compile(r'"[dk]"\s*:')


class PemTextarea(forms.Textarea):
    """A private key is not sent back: a certificate's file often has one, and so may a JWK."""

    def format_value(self, value: Any) -> str:
        text = value or ""
        return "" if _SECRET_JWK.search(text) else _PRIVATE_KEY.sub("", text)


class SecretTextarea(forms.Textarea):
    """What was typed is never sent back."""

    def format_value(self, value: Any) -> None:
        return None


def _pem(label: str, help_text: str, widget: type[forms.Textarea] = PemTextarea) -> forms.CharField:
    attributes = {"rows": 3, "class": "pem", "spellcheck": "false", "autocomplete": "off"}
    return forms.CharField(
        label=label,
        required=False,
        max_length=MAX_PEM_LENGTH,
        widget=widget(attributes),
        help_text=help_text,
    )


class CaForm(forms.Form):
    ca = _pem("Private CA", "Its certificate, in PEM. Taskbay then trusts no other for this agent.")


class ClientCertificateForm(forms.Form):
    client_certificate = _pem("Client certificate", "In PEM, followed by any intermediate ones.")
    client_key = _pem(
        "Its private key", "Without a passphrase. Stored encrypted, never shown.", SecretTextarea
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # When the form comes back, the browser keeps this field itself.
        self.fields["client_key"].widget.attrs["hx-preserve"] = self.is_bound

    @property
    def client(self) -> tuple[str, str]:
        return self.cleaned_data["client_certificate"], self.cleaned_data["client_key"]


class CardKeysForm(forms.Form):
    card_keys = _pem(
        "Key that signs its card",
        "A public key in PEM, a JWK, or a JWK set. Get it from its owner.",
    )
