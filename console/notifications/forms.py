from dataclasses import dataclass

from django import forms
from django.http import QueryDict

from console.common.local_time import LocalTimeForm
from taskbay.accounts.models import User
from taskbay.notifications.models import Topic
from taskbay.notifications.preferences import change_preference, preference_of, topics_for


@dataclass(frozen=True, slots=True)
class Wish:
    topic: Topic
    listed: bool
    sent: bool


class PreferencesForm(LocalTimeForm):
    """Drawn by console/notifications/preferences.html, which any page may include."""

    listed = forms.MultipleChoiceField(choices=Topic.choices, required=False)
    sent = forms.MultipleChoiceField(choices=Topic.choices, required=False)
    digest_at = forms.TimeField(
        label="Daily digest at",
        required=False,
        widget=forms.TimeInput({"type": "time"}, format="%H:%M"),
        help_text="Your local time. Email and your channels then get one message a day."
        " Leave it empty to hear of things as they happen.",
    )

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.topics, self.preference = topics_for(user), preference_of(user)
        self.initial = {
            "listed": [each.topic for each in self.wishes if each.listed],
            "sent": [each.topic for each in self.wishes if each.sent],
            "digest_at": self.preference.digest_at,
        }

    @property
    def wishes(self) -> list[Wish]:
        unlisted, unsent = self.preference.unlisted, self.preference.unsent
        return [Wish(each, each not in unlisted, each not in unsent) for each in self.topics]

    def save(self) -> None:
        chosen = self.cleaned_data
        self.preference = change_preference(
            self.preference.user,
            unlisted=[each for each in self.topics if each not in chosen["listed"]],
            unsent=[each for each in self.topics if each not in chosen["sent"]],
            digest_at=chosen["digest_at"],
            zone=chosen["zone"],
        )


class ChannelForm(forms.Form):
    url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.TextInput(
            {"autocomplete": "off", "spellcheck": "false", "data-private": True}
        ),
        help_text="A Slack or Teams webhook's URL, any other https:// URL to post JSON to, or"
        " mailtos://USER:PASSWORD@HOST?to=ADDRESS. It is stored encrypted and never shown again.",
    )
