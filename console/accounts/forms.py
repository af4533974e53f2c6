"""Signing in, and what people set for themselves."""

from django import forms
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm, PasswordChangeForm

from taskbay.accounts import passwords
from taskbay.accounts.models import RequiredOf, User
from taskbay.errors import RateLimited
from taskbay.stale_forms import KeepsUntouched

THEMES = {"": "As the system", "light": "Light", "dark": "Dark"}

PASSWORD_RULE = "At least 8 characters, and not a common password."


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match."
    }


def password_field(
    label: str, autocomplete: str = "new-password", hint: str = ""
) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=hint)


class FirstAdminForm(BaseUserCreationForm[User]):
    password1 = password_field("Password", hint=PASSWORD_RULE)
    password2 = password_field("Password again")

    class Meta(BaseUserCreationForm.Meta):
        model = User


class ProfileForm(KeepsUntouched, forms.ModelForm[User]):
    current_password = password_field(
        "Confirm it is you", "off", "Your password is needed only to change your email."
    )
    current_password.required = False

    class Meta:
        model = User
        fields = ["name", "email"]
        help_texts = {"email": "Where notifications go, if a mail server is set up."}

    def clean_current_password(self) -> bool:
        """Whether it was given."""
        user, given = self.instance, self.cleaned_data["current_password"]
        is_new_email = "email" in self.changed_data
        # A browser may fill it in unasked.
        if not (user.has_usable_password() and (is_new_email or (given and user.unproven_email))):
            return False
        if not given:
            raise forms.ValidationError("Give your password to change your email.")
        try:
            passwords.spend_try(user)
        except RateLimited as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if not user.check_password(given):
            raise forms.ValidationError("That is not your password.")
        return True


class BrowserForm(forms.Form):
    """Kept in cookies of the same names, since a phone and a desktop may want different things."""

    theme = forms.ChoiceField(choices=THEMES, required=False)
    no_shortcuts = forms.BooleanField(label="Turn off single-key shortcuts", required=False)


class PasswordForm(PasswordChangeForm):
    old_password = password_field("Current password", "current-password")
    new_password1 = password_field("New password", hint=PASSWORD_RULE)
    new_password2 = password_field("New password again")


class ConfirmForm(forms.Form):
    password = password_field("Password", "current-password")


def _code(label: str, hint: str = "") -> forms.CharField:
    attrs = {"autocomplete": "one-time-code", "inputmode": "numeric", "data-private": True}
    return forms.CharField(
        label=label, max_length=40, widget=forms.TextInput(attrs), help_text=hint
    )


class CodeForm(forms.Form):
    code = _code("Code", "From your authenticator app, or one of your recovery codes.")


class RecoveryCodeForm(forms.Form):
    code = _code("Recovery code")


class AppForm(forms.Form):
    code = _code("The code that the app shows")


class PasskeyForm(forms.Form):
    """The field is hidden, so what is wrong with it is told as the whole form's refusal."""

    credential = forms.CharField(required=False)


class NewPasskeyForm(PasskeyForm):
    name = forms.CharField(max_length=100, required=False, help_text="Such as “Work laptop”.")


class SignInPolicyForm(KeepsUntouched, forms.Form):
    second_factor = forms.TypedChoiceField(
        label="Who must have one?", choices=RequiredOf.choices, coerce=RequiredOf
    )
