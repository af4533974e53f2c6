from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm

from taskbay.accounts.models import User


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
