from django import forms

from taskbay.errors import Invalid
from taskbay.slack.installation import channel_id
from taskbay.stale_forms import KeepsUntouched


def _token(prefix: str, label: str, help_text: str) -> forms.RegexField:
    return forms.RegexField(
        rf"\A{prefix}[!-~]+\Z",
        strip=True,
        max_length=500,
        label=label,
        help_text=help_text,
        error_messages={"invalid": f"This token begins with {prefix} and has no spaces."},
        widget=forms.PasswordInput({"autocomplete": "off"}),
    )


class TokensForm(forms.Form):
    bot_token = _token("xoxb-", "Bot token", "From OAuth & Permissions. It begins with xoxb-.")
    app_token = _token("xapp-", "App-level token", "From Basic Information. It begins with xapp-.")


class RouteForm(KeepsUntouched, forms.Form):
    channel = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="Its ID, such as C0123456789, or its link. Type /invite @Taskbay there first."
        " Leave this empty to send nothing.",
    )
    shows_content = forms.BooleanField(
        label="Show the content of requests, with buttons",
        required=False,
        help_text="Everyone in the channel can then read them, with or without a grant, and Slack"
        " stores them. Otherwise the channel gets only a headline and a link.",
    )

    def clean_channel(self) -> str:
        try:
            return channel_id(self.cleaned_data["channel"])
        except Invalid as refusal:
            raise forms.ValidationError(str(refusal)) from None
