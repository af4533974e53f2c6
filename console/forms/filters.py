from typing import TypeVar, cast

from django import forms
from django.db.models import Model, QuerySet
from django.http import QueryDict

from console.states import LOOKS
from taskbay.accounts.models import User
from taskbay.agents.models import Agent

M = TypeVar("M", bound=Model)


class Filters(forms.Form):
    """Narrows a list of anything that has `agent`, `state` and `started_by`."""

    agent = forms.ChoiceField(
        required=False,
        widget=forms.Select({"aria-label": "Agent"}),
        error_messages={"invalid_choice": "There is no such agent."},
    )
    state = forms.ChoiceField(
        required=False,
        choices=[("", "Any state"), *((str(state), look.label) for state, look in LOOKS.items())],
        widget=forms.Select({"aria-label": "State"}),
        error_messages={"invalid_choice": "There is no such state."},
    )
    mine = forms.BooleanField(required=False, label="Started by me")

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__(query)
        self.user = user
        self.agents = list(Agent.objects.readable_by(user).values_list("pk", "name"))
        choices = [("", "All agents"), *self.agents]
        cast(forms.ChoiceField, self.fields["agent"]).choices = choices

    def narrow(self, rows: QuerySet[M]) -> QuerySet[M]:
        if not self.is_valid():
            return rows.none()
        wanted = {
            "agent": self.cleaned_data["agent"],
            "state": self.cleaned_data["state"],
            "started_by": self.cleaned_data["mine"] and self.user,
        }
        return rows.filter(**{name: value for name, value in wanted.items() if value})
