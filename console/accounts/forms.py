"""Signing in, and what people set for themselves."""

from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm, PasswordChangeForm

from taskbay.accounts.models import User

THEMES = {"": "As the system", "light": "Light", "dark": "Dark"}

_PASSWORD_RULE = "At least 8 characters, and not a common password."


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match."
    }


def _password(label: str, autocomplete: str = "new-password", hint: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=hint)


class FirstAdminForm(BaseUserCreationForm[User]):
    password1 = _password("Password", hint=_PASSWORD_RULE)
    password2 = _password("Password again")

    class Meta(BaseUserCreationForm.Meta):
        model = User


class ProfileForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["name", "email"]
        help_texts = {"email": "Where notifications go, if a mail server is set up."}


class BrowserForm(forms.Form):
    """Kept in cookies of the same names, since a phone and a desktop may want different things."""

    theme = forms.ChoiceField(choices=THEMES, required=False)
    no_shortcuts = forms.BooleanField(label="Turn off single-key shortcuts", required=False)


class PasswordForm(PasswordChangeForm):
    old_password = _password("Current password", "current-password")
    new_password1 = _password("New password", hint=_PASSWORD_RULE)
    new_password2 = _password("New password again")
