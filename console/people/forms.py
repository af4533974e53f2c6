"""Each form makes one change, so that a stale tab cannot undo another."""

from typing import Any

from django import forms
from django.contrib.auth.forms import SetPasswordForm, UsernameField
from django.contrib.auth.password_validation import validate_password

from console.accounts.forms import PASSWORD_RULE, password_field
from taskbay.accounts.models import Role, Team, User
from taskbay.agents.models import Agent, Level
from taskbay.stale_forms import KeepsUntouched

_ROLES = "A viewer reads, and an operator also acts, as far as their grants go. An admin does all."


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=254)
    removed = forms.BooleanField(required=False)


class RoleForm(KeepsUntouched, forms.Form):
    role = forms.ChoiceField(choices=Role.choices, help_text=_ROLES)


class TeamForm(KeepsUntouched, forms.Form):
    name = forms.CharField(max_length=150)


class MembershipForm(forms.Form):
    team = forms.ModelChoiceField(
        Team.objects.all(), error_messages={"invalid_choice": "That team has been deleted."}
    )
    user = forms.ModelChoiceField(
        User.objects.all(), error_messages={"invalid_choice": "That person has been deleted."}
    )
    leave = forms.BooleanField(required=False)


class GrantForm(forms.Form):
    agent = forms.ModelChoiceField(Agent.objects.listed().only("name"), empty_label="Choose…")
    level = forms.ChoiceField(choices=Level.choices, initial=Level.OPERATE)


class InvitationForm(forms.Form):
    email = forms.EmailField(required=False, max_length=254, help_text="Optional for a link.")
    role = forms.ChoiceField(choices=Role.choices, initial=Role.OPERATOR)
    teams = forms.ModelMultipleChoiceField(
        Team.objects.all(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "One of those teams has been deleted."},
    )
    send = forms.BooleanField(required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("send") and self.cleaned_data.get("email") == "":
            self.add_error("email", "Give an address to send it to, or make a link.")


class JoinForm(forms.Form):
    username = UsernameField(
        max_length=150,
        widget=forms.TextInput({"autofocus": True}),
        help_text="You sign in with it. Letters, digits and @ . + - _",
    )
    name = forms.CharField(
        max_length=150, required=False, widget=forms.TextInput({"autocomplete": "name"})
    )
    password1 = password_field("Password", hint=PASSWORD_RULE)
    password2 = password_field("Password again")

    def clean_password1(self) -> Any:
        validate_password(self.cleaned_data["password1"])
        return self.cleaned_data["password1"]

    def clean_password2(self) -> None:
        if self.cleaned_data["password2"] != self.data.get("password1"):
            raise forms.ValidationError("The two passwords differ.")


class ForgotForm(forms.Form):
    account = forms.CharField(
        label="Username or email",
        max_length=254,
        widget=forms.TextInput(
            {"autofocus": True, "autocomplete": "username", "autocapitalize": "none"}
        ),
    )


class ResetForm(SetPasswordForm):  # type: ignore[type-arg]
    new_password1 = password_field("New password", hint=PASSWORD_RULE)
    new_password2 = password_field("New password again")
