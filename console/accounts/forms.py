"""Signing in, and what people set for themselves."""

from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm, PasswordChangeForm

from taskbay.accounts.models import User

THEMES = {"": "As the system", "light": "Light", "dark": "Dark"}


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match."
    }


class FirstAdminForm(BaseUserCreationForm[User]):
    password1 = forms.CharField(
        label="Password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters, and not a common password.",
    )
    password2 = forms.CharField(
        label="Password again",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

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
    old_password = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    new_password1 = forms.CharField(
        label="New password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters, and not a common password.",
    )
    new_password2 = forms.CharField(
        label="New password again",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100)
