from dataclasses import dataclass

from django import forms
from django.db import transaction
from django.http import QueryDict

from console.common.local_time import LocalTimeForm
from taskbay.accounts.models import User
from taskbay.notifications import gathering
from taskbay.notifications.models import Preference, Topic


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
        # Nobody can turn off hearing that an admin has read their private work.
        fixed = {Topic.OPENING} if user.is_admin else {Topic.OPENING, Topic.UNANSWERABLE}
        self.topics = [each for each in Topic if each not in fixed]
        self.preference = Preference.objects.filter(user=user).first() or Preference(user=user)
        self.initial["digest_at"] = self.preference.digest_at

    @property
    def wishes(self) -> list[Wish]:
        unlisted, unsent = self.preference.unlisted, self.preference.unsent
        return [Wish(each, each not in unlisted, each not in unsent) for each in self.topics]

    @transaction.atomic
    def save(self) -> None:
        listed, sent = self.cleaned_data["listed"], self.cleaned_data["sent"]
        self.preference.unlisted = [each for each in self.topics if each not in listed]
        self.preference.unsent = [each for each in self.topics if each not in sent]
        self.preference.digest_at = self.cleaned_data["digest_at"]
        self.preference.zone = self.cleaned_data["zone"]
        self.preference.save()
        gathering.reschedule(self.preference)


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
