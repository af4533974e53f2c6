from typing import Any, cast

from django import forms

from taskbay.accounts.models import Team, User
from taskbay.errors import Invalid
from taskbay.tasks import privacy
from taskbay.tasks.models import Conversation
from taskbay.tasks.models.shares import PURPOSE_LENGTH


class ShareForm(forms.Form):
    holder = forms.ChoiceField(
        label="Person or team", help_text="Only those who have a grant on the agent are listed."
    )

    def __init__(self, conversation: Conversation, data: Any = None) -> None:
        super().__init__(data)
        teams = privacy.teams_to_share_with(conversation)
        people = privacy.people_to_share_with(conversation)
        if data is None:
            teams = teams.exclude(shares__conversation=conversation)
            people = people.exclude(shares__conversation=conversation)
        groups: dict[str, dict[str, User | Team]] = {
            "Teams": {f"team:{team.pk}": team for team in teams},
            "People": {f"user:{user.pk}": user for user in people},
        }
        self.holders = groups["Teams"] | groups["People"]
        choices = [
            (name, [(key, str(each)) for key, each in group.items()])
            for name, group in groups.items()
            if group
        ]
        cast(forms.ChoiceField, self.fields["holder"]).choices = [("", "Choose…"), *choices]

    def chosen(self) -> User | Team:
        """Raises `Invalid`."""
        if not self.is_valid():
            raise Invalid("Choose a person or a team that has a grant on the agent.")
        return self.holders[self.cleaned_data["holder"]]


class OpeningForm(forms.Form):
    purpose = forms.CharField(
        label="Why you are opening it",
        max_length=PURPOSE_LENGTH,
        widget=forms.TextInput({"autofocus": True}),
    )
