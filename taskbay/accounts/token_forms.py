"""What the console and Django admin both ask about a new token."""

from typing import Any

from django import forms
from django.http import QueryDict

from taskbay.accounts.models import Scope, User
from taskbay.accounts.tokens import days_from_now, issue_token

_LIFETIMES = {"7": "7 days", "30": "30 days", "90": "90 days", "365": "A year", "never": "Never"}


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100)
    scopes = forms.MultipleChoiceField(
        label="What may it do?",
        choices=Scope,
        initial=[Scope.READ, Scope.SEND],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
        help_text="With Decide, a program approves in its user's name, with no second factor."
        " Treat Admin as all rights.",
    )
    expires = forms.ChoiceField(label="Expires after", choices=_LIFETIMES, initial="90")

    def __init__(self, data: QueryDict | None = None, **options: Any) -> None:
        """A script that posts neither field gets what the page would have offered."""
        if data is not None and "expires" not in data:
            data = data.copy()
            data["expires"] = self.base_fields["expires"].initial
            data.setlistdefault("scopes", list(self.base_fields["scopes"].initial))
        super().__init__(data, **options)

    def issue(self, user: User, *, by: User) -> str:
        given = self.cleaned_data
        expires_at = days_from_now(None if given["expires"] == "never" else int(given["expires"]))
        return issue_token(
            user, given["label"], by=by, scopes=given["scopes"], expires_at=expires_at
        )
